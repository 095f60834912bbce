package dev.muster.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("ci")
@Isolated
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class ChaosTest {
  @Test
  void everyInvariantHoldsThroughOneOfEachFault() {
    Verdict verdict = new ChaosRun(1).everyFault();

    assertThat(verdict.violations()).withFailMessage(verdict::report).isEmpty();
    assertThat(verdict.faults()).contains(Fault.values());
    // Only faults fill these parts of the ledger, so THE_LEDGER_IS_KEPT cannot ask for them.
    assertThat(verdict.work().get("lock takeovers")).isPositive();
    assertThat(verdict.work().get("requeuings")).isPositive();
  }

  @ParameterizedTest
  @CsvSource({
    "TASK_FENCE, LATE_OUTCOME, ONE_OUTCOME_PER_TASK",
    "TERM_FENCE, LATE_FIRING, NO_WRITE_FROM_AN_OLD_TERM",
    "CHECKPOINT_ATOMICITY, LOSE_CHECKPOINT_REPLY, ROWS_SWEPT_ONCE",
    "LATE_COMMITS, DELAY, NO_ENQUEUED_TASK_PASSED_OVER",
    "NAMESAKE_CHECK, LATE_OUTCOME, NEEDS_MET_FIRST",
    "TABLE_CHECK, CHANGE_COLLATION, NO_FALSE_SUCCESS"
  })
  void aRemovedDefenceIsCaught(Mutation mutation, Fault fault, Invariant broken) {
    Verdict verdict = new ChaosRun(1).repeating(fault, 15, mutation, broken);

    assertThat(verdict.timeline())
        .withFailMessage("No statement matches %s any more. Update its pattern.", mutation)
        .anyMatch(line -> line.endsWith(Mutation.APPLIED));
    assertThat(verdict.violations())
        .withFailMessage(verdict::report)
        .anyMatch(found -> found.startsWith(broken + ": "));
  }
}
