package dev.muster.growth;

import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.ManagerBuilder;
import dev.muster.admin.Admin;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.Limits;
import dev.muster.internal.store.task.SplitStore;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import dev.muster.job.TaskSpec;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * A node that leads, under an old snapshot, on a backlog, open runs, history and dead rows in
 * proportion to its size. The work that it is given is the same at every size.
 */
final class LoadedNode implements AutoCloseable {
  private static final int BACKLOG = 3_000;
  private static final int OPEN_RUNS = 150;
  private static final int HISTORY = 1_500;
  private static final int TASKS_AT_WORK = 60;
  private static final List<String> LARGE = List.of("plain", "limited", "by-database");

  private static final String STAGE =
      """
      UPDATE muster_jobs SET last_number = CASE WHEN name = 'small' THEN %3$s ELSE 1 END;
      INSERT INTO muster_runs (scheduler, job, number, state, cause, planned, started_at, finished_at)
      SELECT 'billing', 'small', i, 'succeeded', 'trigger', true, now(), now() FROM generate_series(1, %3$s) i;
      INSERT INTO muster_tasks (run_id, name, state) SELECT id, 'done', 'succeeded' FROM muster_runs;

      -- Each idle job has a run whose task backs off, and a run for tomorrow.
      INSERT INTO muster_runs (scheduler, job, number, state, cause, planned, started_at)
      SELECT scheduler, name, 1, 'running', 'trigger', true, now() FROM muster_jobs WHERE name LIKE 'idle%%';
      INSERT INTO muster_tasks (run_id, name, token, due_at)
      SELECT id, 'backs off', 1, now() + interval '50 minutes' FROM muster_runs WHERE job LIKE 'idle%%';
      INSERT INTO muster_runs (scheduler, job, cause, due_at)
      SELECT scheduler, name, 'trigger', now() + interval '1 day' FROM muster_jobs WHERE name LIKE 'idle%%';

      -- The first third of each large run has been through every state, and the last third backs off.
      INSERT INTO muster_runs (scheduler, job, number, state, cause, planned, paused, started_at)
      SELECT 'billing', unnest('{%1$s}'::text[]), 1, 'running', 'trigger', true, true, now();
      INSERT INTO muster_tasks (run_id, name, database_name, payload, due_at)
      SELECT r.id, i, 'd' || i %% 3, CASE WHEN i <= %2$s THEN 'past' END, CASE WHEN i > 2 * %2$s THEN now() + interval '50 minutes' END
      FROM muster_runs r, generate_series(1, 3 * %2$s) i WHERE r.paused ORDER BY r.id, i;
      UPDATE muster_tasks SET state = 'running', token = 1, claimed_at = now() - interval '10 minutes' WHERE payload = 'past';
      UPDATE muster_tasks SET state = 'succeeded' WHERE payload = 'past'""";

  private final TestCluster cluster;
  private final Admin admin;
  private final Connection snapshot;
  private final Map<String, AtomicInteger> started = new ConcurrentHashMap<>();
  private final Map<String, CountDownLatch> paused = new ConcurrentHashMap<>();
  private final Semaphore firings = new Semaphore(0);
  private final Map<String, Long> runs = new HashMap<>();

  LoadedNode(TestDatabase database, int size) throws SQLException {
    cluster = new TestCluster(database);
    admin = cluster.admin();
    database.execute("ALTER DATABASE " + database.name() + " SET search_path = muster, public");
    snapshot = database.dataSource().getConnection();
    snapshot.createStatement().execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");

    cluster.start("first", node -> withJobs(node, size)).close();
    database.execute(STAGE.formatted(String.join(",", LARGE), size * BACKLOG, size * HISTORY));
    Stream.concat(LARGE.stream(), Stream.of("idle-0"))
        .forEach(
            job ->
                runs.put(
                    job, database.queryLong("SELECT min(id) FROM muster_runs WHERE job = ?", job)));
    Job firing =
        Job.named("firing")
            .schedule(Schedule.fixedRate(Duration.ofSeconds(1)))
            .handler(task -> firings.release())
            .build();
    cluster.start("node", node -> withJobs(node, size).addJob(firing));
  }

  /**
   * Some tasks of each large run, small runs of each kind, a cancel, a sweep's question and two
   * firings.
   */
  void work() throws InterruptedException {
    firings.drainPermits();
    for (String job : LARGE) {
      started.put(job, new AtomicInteger());
      paused.put(job, new CountDownLatch(1));
      admin.resumeRun(runs.get(job));
    }
    for (int i = 0; i < 5; i++) {
      assertThat(result(admin.trigger("small")).succeededTasks()).isOne();
      assertThat(result(admin.trigger("planned")).succeededTasks()).isEqualTo(2);
    }
    Run cancelled = admin.trigger("suspended");
    admin.cancel(cancelled.id());
    assertThat(result(cancelled).state()).isEqualTo(RunState.CANCELLED);

    for (String job : LARGE) {
      assertThat(paused.get(job).await(1, TimeUnit.MINUTES)).as(job).isTrue();
    }
    assertThat(firings.tryAcquire(2, 1, TimeUnit.MINUTES)).isTrue();
    new SplitStore(
            new Sql(cluster.database().dataSource(), "muster").forScheduler(TestCluster.SCHEDULER))
        .hasRoom(
            runs.get("idle-0"),
            Limits.of(
                new JobDefinition(Job.named("idle-0").handler(task -> {}).build(), List.of())),
            "d0");
  }

  @Override
  public void close() throws SQLException {
    snapshot.close();
    cluster.close();
  }

  private ManagerBuilder withJobs(ManagerBuilder node, int size) {
    for (int i = 0; i < size * OPEN_RUNS; i++) {
      node.addJob(
          Job.named("idle-" + i)
              .schedule(Schedule.cron("0 0 0 1 1 ? 2099", ZoneOffset.UTC))
              .handler(task -> {})
              .build());
    }
    return node.threads(12)
        .addJob(large("plain").build())
        .addJob(large("limited").maxRunning(3).build())
        .addJob(large("by-database").maxRunningPerDatabase(1).build())
        .addJob(Job.named("small").handler(task -> {}).build())
        .addJob(
            Job.named("suspended").handler(task -> task.suspendFor(Duration.ofMinutes(30))).build())
        .addJob(
            Job.named("planned")
                .tasks(plan -> plan.add("parent"))
                .handler(
                    task -> {
                      if (task.name().equals("parent")) {
                        task.addTask(TaskSpec.named("child"));
                      }
                    })
                .onFinish((task, result) -> {})
                .build());
  }

  /** Its tasks are too slow to be claimed ahead, so that about as many run at each size. */
  private Job.Builder large(String job) {
    return Job.named(job)
        .retry(RetryPolicy.attempts(100).withBackoff(Duration.ofMillis(20), Duration.ofMillis(20)))
        .handler(
            task -> {
              Thread.sleep(30);
              task.progress(1, 1);
              int count = started.get(job).incrementAndGet();
              if (count == TASKS_AT_WORK) {
                admin.pauseRun(task.runId());
                paused.get(job).countDown();
              } else if (count % 20 == 5) {
                throw new IllegalStateException("one in twenty is retried");
              }
            });
  }
}
