package dev.muster.control;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.admin.RunInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskQuery;
import dev.muster.job.Job;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import dev.muster.job.TaskSource;
import dev.muster.job.TaskSpec;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What must stay true where claims, completions and counts go in batches and resume at a cursor.
 */
@Tag("ci")
class BusyQueueTest extends OnCluster {
  /** The most tasks that the database has had running at any commit, in all and in one database. */
  private static final String RECORD_PEAKS =
      """
      CREATE TABLE peaks (tasks bigint, in_one_database bigint);
      CREATE FUNCTION record_peak() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
      BEGIN
        INSERT INTO peaks SELECT sum(n), max(n) FROM (
          SELECT count(*) AS n FROM muster_tasks WHERE state = 'running' AND kind = 'work' GROUP BY database_name) c;
        RETURN NULL;
      END $$;
      CREATE TRIGGER record_peak AFTER UPDATE OF token ON muster_tasks EXECUTE FUNCTION record_peak()""";

  @Test
  void eachTasksOnlyReportIsStoredWithItsSuccess() {
    start(
        "a",
        Job.named("job")
            .tasks(tasks(2_000))
            .retry(RetryPolicy.attempts(2).withBackoff(Duration.ZERO, Duration.ZERO))
            .handler(
                task -> {
                  long number = Long.parseLong(task.name().substring(1));
                  if (number % 100 == 1 && task.attempt() == 1) {
                    task.progress(0, 1);
                    throw new IllegalStateException("once");
                  }
                  if (number % 3 != 0) {
                    task.progress(number, 2 * number);
                  }
                }));

    Run run = admin.trigger("job");

    assertThat(result(run).succeededTasks()).isEqualTo(2_000);
    assertThat(admin.tasks(TaskQuery.ofRun(run.id()).limit(10_000)))
        .filteredOn(task -> task.kind() == TaskInfo.Kind.WORK)
        .hasSize(2_000)
        .allSatisfy(
            task -> {
              long number = Long.parseLong(task.name().substring(1));
              assertThat(task.done()).isEqualTo(number % 3 == 0 ? 0 : number);
              assertThat(number % 3 == 0 || task.total() == 2 * number).isTrue();
            });
  }

  @Test
  void looseLimitIsNeverPassedByClaimsMadeAheadOnTwoNodes() throws SQLException {
    assertThat(peak("tasks", job -> job.maxRunning(40), 1_000)).isBetween(9L, 40L);
  }

  @Test
  void limitForEachDatabaseIsNeverPassedOnTwoNodes() throws SQLException {
    assertThat(peak("in_one_database", job -> job.maxRunningPerDatabase(2), 300)).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void taskThatCommitsBehindTheCursorRuns(boolean byDatabase) throws SQLException {
    List<String> ran = new CopyOnWriteArrayList<>();
    Job.Builder job =
        Job.named("job")
            .tasks(TaskSource.of("first"))
            .handler(
                task -> {
                  ran.add(task.name());
                  if (task.name().equals("first")) {
                    gate.handle(task);
                  }
                });
    start("a", byDatabase ? job.maxRunningPerDatabase(1) : job);
    Run run = admin.trigger("job");
    gate.awaitEntered(1);
    String add =
        "INSERT INTO muster_tasks (run_id, name, database_name) VALUES ("
            + run.id()
            + ", '%s', 'shop')";

    try (Connection late = holding(add.formatted("late"))) {
      for (String name : List.of("second", "third")) {
        database.execute(add.formatted(name));
        await(name, () -> ran.contains(name));
      }
      late.commit();
    }

    await("the late task", () -> ran.contains("late"));
    gate.open();
    assertThat(result(run).succeededTasks()).isEqualTo(4);
    assertThat(ran).containsExactly("first", "second", "third", "late");
  }

  @Test
  void runOfSeveralStretchesIsCountedRightlyBeforeAndAfterARetry() {
    start("a", gated("job"), idle("probe"));
    Run run = admin.trigger("job");
    gate.awaitEntered(1);
    database.execute(
        """
        INSERT INTO muster_tasks (run_id, name, state, due_at)
        SELECT ?, i, CASE WHEN i = 45000 THEN 'waiting' WHEN i % 7000 = 0 THEN 'failed' WHEN i % 9001 = 0 THEN 'cancelled' ELSE 'succeeded' END,
               CASE WHEN i = 45000 THEN now() + interval '30 minutes' END
        FROM generate_series(1, 100000) i""",
        run.id());
    gate.open();
    probe();
    probe();
    assertThat(run.state()).isEqualTo(RunState.RUNNING);

    database.execute(
        "UPDATE muster_tasks SET due_at = now(), arrived = DEFAULT WHERE state = 'waiting'");

    assertThat(result(run))
        .extracting(RunResult::succeededTasks, RunResult::failedTasks, RunResult::cancelledTasks)
        .containsExactly(100_001L - 14 - 11, 14L, 11L);
    admin.retry(run.id());
    assertThat(result(run))
        .extracting(
            RunResult::state,
            RunResult::succeededTasks,
            RunResult::failedTasks,
            RunResult::cancelledTasks)
        .containsExactly(RunState.SUCCEEDED, 100_001L, 0L, 0L);
  }

  @Test
  void pruningInSeveralBatchesLeavesNothingOfOldRunsAndAllOfTheRest() {
    start("a", idle("job")).close();
    database.execute(
        """
        INSERT INTO muster_runs (scheduler, job, number, state, cause, finished_at)
        SELECT scheduler, name, i, 'succeeded', 'trigger', now() - CASE WHEN i = 600 THEN 0 ELSE 100000 - i END * interval '1 minute'
        FROM muster_jobs, generate_series(1, 1200) i;
        UPDATE muster_jobs SET last_number = 1200;
        INSERT INTO muster_tasks (run_id, name, state)
        SELECT id, i, 'succeeded' FROM muster_runs, generate_series(1, CASE WHEN number IN (7, 600) THEN 11000 ELSE 12 END) i;
        INSERT INTO muster_reports (run_id, task_id, token) SELECT run_id, id, 1 FROM muster_tasks;
        INSERT INTO muster_attempts (run_id, task_id, token, node, outcome, started_at)
        SELECT run_id, id, token, 'a', 'failed', now() FROM (SELECT run_id, id FROM muster_tasks) t, generate_series(1, 3) token""");

    start("b", node -> node.retention(Duration.ofDays(1), 2), idle("job"));

    await("pruning", () -> database.queryLong("SELECT count(*) FROM muster_runs") <= 3);
    assertThat(runs("job"))
        .extracting(RunInfo::number)
        .containsExactlyInAnyOrder(600L, 1199L, 1200L);
    assertThat(List.of("tasks", "reports", "attempts"))
        .map(table -> database.queryLong("SELECT count(*) FROM muster_" + table))
        .containsExactly(11_024L, 11_024L, 3 * 11_024L);
  }

  /** Two runs of empty tasks in three databases, on two nodes, under an old snapshot. */
  private long peak(String column, UnaryOperator<Job.Builder> limit, int tasks)
      throws SQLException {
    Set<String> nodes = ConcurrentHashMap.newKeySet();
    Job.Builder job =
        limit.apply(
            Job.named("job")
                .overlap(OverlapPolicy.ALLOW)
                .tasks(
                    plan ->
                        IntStream.range(0, tasks)
                            .forEach(
                                i -> plan.add(TaskSpec.named("t" + i).withDatabase("d" + i % 3))))
                .handler(
                    task -> {
                      nodes.add(task.node());
                      if (nodes.size() < 2) {
                        await("both nodes at work", () -> nodes.size() == 2);
                      }
                    }));
    database.execute(RECORD_PEAKS);
    try (Connection snapshot = holding("SELECT pg_current_xact_id()")) {
      start("a", job);
      start("b", job);
      for (Run run : List.of(admin.trigger("job"), admin.trigger("job"))) {
        assertThat(result(run).succeededTasks()).isEqualTo(tasks);
      }
      snapshot.rollback();
      return database.queryLong("SELECT max(" + column + ") FROM peaks");
    } finally {
      database.execute("DROP FUNCTION record_peak CASCADE; DROP TABLE peaks");
    }
  }
}
