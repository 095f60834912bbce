package dev.muster.internal.execute;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.store.task.ClaimKey;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.Outcome;
import dev.muster.internal.store.task.TaskKind;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which rule decides an attempt's outcome, when several could. */
class AttemptEndTest {
  private static final Job JOB =
      Job.named("j")
          .handler(task -> {})
          .retry(RetryPolicy.attempts(2))
          .taskTimeout(Duration.ofSeconds(1))
          .build();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      returned                            | Succeeded SUCCEEDED
      returned cancelling                 | Succeeded SUCCEEDED
      suspended                           | Suspended RELEASED
      threw suspended                     | Failed RETRYING
      threw last-attempt                  | Failed FAILED
      refused                             | Failed FAILED
      deadlock                            | Failed RETRYING
      deadlock at-commit                  | Released RELEASED
      deadlock at-commit many-claims      | Failed RETRYING
      saw-stop                            | Released RELEASED
      saw-stop threw                      | Released RELEASED
      saw-stop suspended                  | Suspended RELEASED
      saw-stop suspended cancelling       | Cancelled CANCELLED
      lost                                | Lost REQUEUED
      lost saw-stop threw                 | Lost REQUEUED
      lost often-lost                     | Lost FAILED
      interrupted lost                    | Released RELEASED
      timed-out lost saw-stop cancelling  | Failed RETRYING
      """)
  void decides(String words, String expected) {
    Set<String> facts = Set.of(words.split(" "));
    Throwable thrown =
        facts.contains("threw")
            ? new IOException("no luck")
            : facts.contains("refused")
                ? new DoNotRetryException("no")
                : facts.contains("deadlock") ? new SQLException("deadlock", "40P01") : null;
    var end =
        new AttemptEnd(
            facts.contains("timed-out")
                ? Claim.Interruption.TIMEOUT
                : facts.contains("interrupted") ? Claim.Interruption.STOP : null,
            facts.contains("lost") ? new SQLException("gone") : null,
            facts.contains("saw-stop"),
            thrown,
            facts.contains("at-commit"),
            facts.contains("suspended")
                ? new Outcome.Suspended(Optional.empty(), Duration.ZERO)
                : null,
            facts.contains("often-lost") ? 4 : 0);
    var task =
        new ClaimStore.Claimed(
            new ClaimKey(1, 1, facts.contains("many-claims") ? 21 : 1),
            facts.contains("last-attempt") ? 1 : 0,
            0,
            true,
            TaskKind.WORK,
            "t",
            null,
            null,
            null,
            null,
            null,
            false,
            null);

    Outcome outcome = end.outcome(JOB, task, facts.contains("cancelling"));
    assertThat(outcome.getClass().getSimpleName() + " " + outcome.event()).isEqualTo(expected);
  }
}
