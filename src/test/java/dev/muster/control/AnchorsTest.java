package dev.muster.control;

import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.TaskSchedulerManager;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AnchorsTest extends OnCluster {
  @ParameterizedTest
  @ValueSource(strings = {"handler", "onFinish"})
  void aRunKeepsItsAnchorsForAsLongAsItCanBeRetried(String failing) {
    AtomicBoolean broken = new AtomicBoolean(true);
    Job.Builder job =
        Job.named("job")
            .retry(RetryPolicy.attempts(1))
            .handler(
                task -> {
                  database.execute(
                      "INSERT INTO muster_swept_tables (run_id, database_name, quoted_name, place, table_oid, key_columns, key_order, anchor) VALUES (?, 'db', 't', '', 0, '', '', 'muster_data') ON CONFLICT DO NOTHING",
                      task.runId());
                  failIf(broken.get() && failing.equals("handler"));
                })
            .onFinish((task, result) -> failIf(broken.get() && failing.equals("onFinish")));
    TaskSchedulerManager node = start("a", job);
    Run retried = node.trigger("job");
    Run left = node.trigger("job");
    assertThat(result(retried).state()).isEqualTo(RunState.FAILED);
    assertThat(result(left).state()).isEqualTo(RunState.FAILED);
    assertThat(isAnchored(retried)).isTrue();

    broken.set(false);
    admin.retry(retried.id());

    assertThat(result(retried).succeeded()).isTrue();
    assertThat(isAnchored(retried)).isFalse();
    assertThat(isAnchored(left)).isTrue();
  }

  private boolean isAnchored(Run run) {
    return database.queryBoolean(
        "SELECT anchor IS NOT NULL FROM muster_swept_tables WHERE run_id = ?", run.id());
  }

  private static void failIf(boolean broken) {
    if (broken) {
      throw new IllegalStateException("broken");
    }
  }
}
