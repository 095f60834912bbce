package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.result;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A deploy that changes where a node would look for a run's checkpoints. */
class SweepFenceTest extends SweepCase {
  private TestDatabase other;
  private Databases databases;

  @BeforeAll
  void createOther() {
    other = TestDatabase.create();
    other.execute("CREATE SCHEMA ops");
    databases = Databases.of("other", other.pool(4));
  }

  @AfterAll
  void dropOther() {
    other.close();
  }

  @ParameterizedTest
  @CsvSource({"public,ops", "ops,public", "public,none", "ops,at least once", "at least once,ops"})
  void aSweepGoesOnWhereItWas(String before, String after) {
    String table = SweepRig.table(other, 100);
    RunResult failed = rig.halfDone(sweep(fenced(before), table));
    succeeded(rig.resume(failed, sweep(fenced(after), table)));
    assertThat(SweepRig.counts(other, table)).isEqualTo("1=100");
  }

  @Test
  void aTaskThatNoNodeHasClaimedYetFollowsTheRunsProgressTableToo() {
    String first = SweepRig.table(other, 20);
    String second = SweepRig.table(other, 10);
    Sweep sweep =
        Sweep.over(databases.withProgressTable())
            .tables(first, second)
            .maxRowsPerSecond(1)
            .batchSize(1);
    Run run = rig.trigger(1, sweep.job("job", INCREMENT));
    await().until(() -> run.state() == RunState.RUNNING);
    rig.closeNodes();
    assertThat(
            rig.database.queryLong(
                "SELECT min(token) FROM muster.muster_tasks WHERE run_id = ?", run.id()))
        .isZero();
    rig.start(1, Sweep.over(databases).tables(first, second).job("job", INCREMENT));
    succeeded(result(run));
    assertThat(SweepRig.counts(other, second)).isEqualTo("1=10");
  }

  @ParameterizedTest
  @CsvSource({"public,ops", "ops,none", "at least once,public"})
  void aPlainTaskGoesOnWhereItWas(String before, String after) {
    String table = SweepRig.table(other, 1);
    RunResult failed = rig.run(1, counting(fenced(before), table, 5));
    assertThat(error(failed)).contains("half-way");
    rig.closeNodes();
    rig.start(1, counting(fenced(after), table, -1));
    succeeded(rig.retry(failed));
    assertThat(SweepRig.counts(other, table)).isEqualTo("10=1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"TRUNCATE", "DROP TABLE"})
  void refusesAProgressTableThatHasLostItsRows(String loss) {
    String table = SweepRig.table(other, 100);
    Sweep sweep = sweep(databases.withProgressTable(other.createSchema()), table);
    RunResult failed = rig.halfDone(sweep);
    other.execute(
        loss
            + " "
            + rig.database.queryString(
                "SELECT progress_schema FROM muster.muster_fences WHERE run_id = ?", failed.runId())
            + ".muster_progress");
    assertThat(error(rig.resume(failed, sweep))).contains("has lost this run's rows");
    assertThat(SweepRig.counts(other, table)).isEqualTo("0=50 1=50");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void refusesANameThatNowReachesAnotherDatabase(boolean beganInMustersOwn) {
    String table = rig.table(100);
    other.execute(
        "CREATE TABLE %1$s (id int PRIMARY KEY, n int DEFAULT 0); INSERT INTO %1$s SELECT generate_series(1, 100)"
            .formatted(table));
    Sweep here =
        sweep(Databases.of("other", rig.databases.dataSource("db")).withProgressTable(), table);
    Sweep there = sweep(databases.withProgressTable(), table);
    RunResult failed = rig.halfDone(beganInMustersOwn ? here : there);
    assertThat(error(rig.resume(failed, beganInMustersOwn ? there : here)))
        .contains("another database");
    assertThat(List.of(rig.counts(table), SweepRig.counts(other, table)))
        .containsExactlyInAnyOrder("0=100", "0=50 1=50");
  }

  @Test
  void refusesASecondNameOfOneDatabaseThatWasDownAtPlanning() {
    String table = rig.table(40);
    try (FaultProxy proxy = FaultProxy.to(rig.database.url())) {
      Databases twice =
          Databases.of(
              Map.of(
                  "a", rig.databases.dataSource("db"), "b", TestDatabase.dataSource(proxy.url())));
      proxy.refuse();
      Run run =
          rig.trigger(
              1,
              sweep(twice, table)
                  .job("job", INCREMENT)
                  .retry(
                      RetryPolicy.attempts(1_000)
                          .withBackoff(Duration.ofMillis(50), Duration.ofMillis(50))));
      await().until(() -> rig.counts(table).equals("1=40"));
      proxy.heal();
      assertThat(error(result(run))).contains("are one table");
    }
    assertThat(rig.counts(table)).isEqualTo("1=40");
  }

  private Databases fenced(String how) {
    return switch (how) {
      case "none" -> databases;
      case "at least once" -> databases.withAtLeastOnce();
      default -> databases.withProgressTable(how);
    };
  }

  private static Sweep sweep(Databases databases, String table) {
    return Sweep.over(databases).tables(table).batchSize(10);
  }

  private static Job.Builder counting(Databases databases, String table, int failAt) {
    return Job.named("job")
        .tasks(databases.eachDatabase())
        .handler(
            task -> {
              for (int i = Integer.parseInt(task.lastCheckpoint().orElse("0")); i < 10; i++) {
                if (i == failAt) {
                  throw new DoNotRetryException("half-way");
                }
                task.transaction().createStatement().execute("UPDATE " + table + " SET n = n + 1");
                task.checkpoint(Integer.toString(i + 1));
              }
            });
  }
}
