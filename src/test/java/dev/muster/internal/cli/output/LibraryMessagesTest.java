package dev.muster.internal.cli.output;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Errors;
import dev.muster.job.MusterException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LibraryMessagesTest {
  private static final String REPLACED =
      "table t was replaced; " + ErrorCode.TABLE_REPLACED.advise("call Admin.acceptTables(runId)");

  @Test
  void theCodeChoosesTheAdviceWhateverTheLibrarySays() {
    assertThat(LibraryMessages.plain(Errors.summary(new MusterException(REPLACED))))
        .isEqualTo("table t was replaced; say so with --accept-tables, and retry the run");
  }

  @Test
  void anApplicationsErrorKeepsItsAdvice() {
    assertThat(LibraryMessages.plain(REPLACED, false)).isEqualTo(REPLACED);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "exclude the table, or use skippingKeylessTables()",
        "Cannot invoke Order.toKey()",
        "[OF_A_LATER_RELEASE: call that()]",
        "[NO_KEY: cut sh…"
      })
  void textWithoutAKnownCodeIsShownAsItWasStored(String stored) {
    assertThat(LibraryMessages.plain(stored)).isEqualTo(stored);
  }
}
