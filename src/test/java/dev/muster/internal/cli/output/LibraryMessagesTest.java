package dev.muster.internal.cli.output;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class LibraryMessagesTest {
  @Test
  void theLibrarysAdviceNamesOptionsAndOtherTextIsLeftAlone() {
    assertThat(LibraryMessages.plain("fromKey sorts after toKey; correct fromKey and toKey"))
        .isEqualTo("--from-key sorts after --to-key; correct --from-key and --to-key");
    assertThat(LibraryMessages.plain("say so with Admin.acceptTables(runId)"))
        .isEqualTo("say so with --accept-tables");
    assertThat(LibraryMessages.plain("Cannot invoke Order.toKey()"))
        .isEqualTo("Cannot invoke Order.toKey()");
  }
}
