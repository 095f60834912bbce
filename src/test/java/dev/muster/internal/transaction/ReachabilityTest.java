package dev.muster.internal.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.SQLException;
import org.junit.jupiter.api.Test;

class ReachabilityTest {
  private final Reachability reachability = new Reachability();

  @Test
  void oneTaskAtATimeWaitsForADatabaseThatIsDown() throws SQLException {
    fail("08001");
    String second =
        reachability.connect(
            () -> {
              assertThatThrownBy(() -> reachability.connect(() -> "third"))
                  .hasMessageContaining("already waiting")
                  .hasRootCauseMessage("refused");
              return "second";
            });
    assertThat(second).isEqualTo("second");
    assertThat(reachability.connect(() -> reachability.connect(() -> "both"))).isEqualTo("both");
  }

  @Test
  void aDatabaseThatAnswersWithAnErrorIsNotDown() throws SQLException {
    fail("53300");
    assertThat(reachability.connect(() -> reachability.connect(() -> "both"))).isEqualTo("both");
  }

  private void fail(String state) {
    assertThatThrownBy(
            () ->
                reachability.connect(
                    () -> {
                      throw new SQLException("refused", state);
                    }))
        .hasMessage("refused");
  }
}
