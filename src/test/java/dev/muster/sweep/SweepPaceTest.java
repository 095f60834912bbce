package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.result;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Progress;
import dev.muster.fixture.TestCluster;
import dev.muster.job.DailyWindow;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Spreading a sweep over threads, and holding it back. */
class SweepPaceTest extends SweepCase {
  @Test
  void plansEvenRangesOverSkewedKeys() {
    String table = rig.table(2_000);
    rig.database.execute("UPDATE " + table + " SET id = id * 1000000 WHERE id > 1990");
    RunResult result =
        succeeded(rig.run(2, rig.sweep(table).batchSize(50).job("job", INCREMENT).maxRunning(1)));
    assertThat(
            rig.database.queryStrings(
                "SELECT name FROM muster.muster_tasks WHERE run_id = ? AND kind = 'work' ORDER BY 1",
                result.runId()))
        .containsExactly(
            "db." + table, "db." + table + "#2", "db." + table + "#3", "db." + table + "#4");
    assertThat(
            rig.database.queryStrings(
                "SELECT done FROM muster.muster_reports WHERE run_id = ? AND done > 0",
                result.runId()))
        .containsExactly("500", "500", "500", "500");
    assertThat(rig.counts(table)).isEqualTo("1=2000");
  }

  @Test
  void splitsARunningRangeForANodeThatJoins() {
    String table = rig.table(400);
    AtomicInteger running = new AtomicInteger();
    CountDownLatch started = new CountDownLatch(1);
    CountDownLatch shared = new CountDownLatch(1);
    Job.Builder job =
        rig.sweep(table)
            .job(
                "job",
                batch -> {
                  started.countDown();
                  if (running.incrementAndGet() == 3) {
                    shared.countDown();
                  }
                  shared.await(300, TimeUnit.MILLISECONDS);
                  running.decrementAndGet();
                  batch.execute(INCREMENT);
                });
    Run run = rig.trigger(1, job);
    await().until(() -> started.getCount() == 0);
    rig.start(2, job);
    RunResult result = succeeded(result(run));
    assertThat(shared.getCount()).isZero();
    assertThat(rig.counts(table)).isEqualTo("1=400");
    Progress progress = rig.admin().progress(result.runId()).orElseThrow();
    assertThat(List.of(progress.rowsVisited(), progress.rowsChanged(), progress.rowsEstimated()))
        .containsOnly(400L);
  }

  @Test
  void runsAsManyBatchesAsItsLimitAndNoMoreAcrossNodes() {
    String table = rig.table(600);
    AtomicInteger running = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    Job.Builder job =
        rig.sweep(table)
            .maxConcurrentBatches(2)
            .job(
                "job",
                batch -> {
                  most.accumulateAndGet(running.incrementAndGet(), Math::max);
                  TestCluster.await("a second batch beside the first", () -> most.get() >= 2);
                  batch.execute(INCREMENT + " AND (SELECT pg_sleep(0.02)) IS NOT NULL");
                  running.decrementAndGet();
                })
            .retry(RetryPolicy.NONE);
    rig.start(3, job);
    succeeded(rig.run(3, job));
    assertThat(most.get()).isEqualTo(2);
    assertThat(rig.counts(table)).isEqualTo("1=600");
  }

  /** A trigger records each turn that a task books, so the test need not time anything. */
  @Test
  void everyBatchWaitsForATurnThatFitsTheRateAcrossNodes() {
    rig.database.execute(
        """
        CREATE TABLE muster.turns (id serial, during tstzrange);
        CREATE FUNCTION muster.note_turn() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          INSERT INTO muster.turns (during) VALUES (tstzrange(greatest(OLD.free_at, now()), NEW.free_at));
          RETURN NULL;
        END $$;
        CREATE TRIGGER note_turn AFTER INSERT OR UPDATE ON muster.muster_throttles
        FOR EACH ROW EXECUTE FUNCTION muster.note_turn()""");
    String table = rig.table(400);
    AtomicInteger begun = new AtomicInteger();
    Job.Builder job =
        rig.sweep(table)
            .maxRowsPerSecond(200)
            .job(
                "job",
                batch -> {
                  int batches = begun.incrementAndGet();
                  assertThat(
                          rig.database.queryLong(
                              "SELECT count(*) FROM muster.turns WHERE lower(during) <= now()"))
                      .as("turns that have come")
                      .isGreaterThanOrEqualTo(batches);
                  batch.execute(INCREMENT);
                })
            .retry(RetryPolicy.NONE);
    rig.start(3, job);
    succeeded(rig.run(3, job));
    assertThat(
            rig.database.queryLong(
                "SELECT round(200 * extract(epoch FROM sum(upper(during) - lower(during)))) FROM muster.turns"))
        .as("rows that the turns allow")
        .isGreaterThanOrEqualTo(400);
    assertThat(
            rig.database.rows(
                "SELECT * FROM muster.turns a JOIN muster.turns b ON a.id < b.id AND a.during && b.during"))
        .as("turns that overlap")
        .isEmpty();
    assertThat(rig.counts(table)).isEqualTo("1=400");
  }

  @Test
  void backsOffWhileTheConditionHolds() {
    String table = rig.table(30);
    AtomicInteger asked = new AtomicInteger();
    AtomicBoolean busy = new AtomicBoolean(true);
    Run run =
        rig.trigger(
            1,
            rig.sweep(table)
                .backOffWhile(database -> asked.incrementAndGet() > 1 && busy.get())
                .job("job", INCREMENT));
    await().until(() -> asked.get() > 3);
    assertThat(rig.counts(table)).isEqualTo("0=20 1=10");
    busy.set(false);
    succeeded(result(run));
    assertThat(rig.counts(table)).isEqualTo("1=30");
  }

  @Test
  void pauseShutdownAndCancelActBetweenBatches() {
    String table = rig.table(5_000);
    Job.Builder job = slow(table);
    TaskSchedulerManager first = rig.start(1, job);
    Run run = first.trigger("job");
    awaitMoreThan(0, table);
    rig.admin().pauseRun(run.id());
    long paused = awaitRest(run, table);

    rig.admin().resumeRun(run.id());
    awaitMoreThan(paused, table);
    first.close();
    long closed = done(table);
    rig.start(1, job);
    awaitMoreThan(closed, table);

    rig.admin().cancel(run.id());
    assertThat(result(rig.admin().run(run.id())).state()).isEqualTo(RunState.CANCELLED);
    long cancelled = awaitRest(run, table);
    assertThat(rig.counts(table)).isEqualTo("0=" + (5_000 - cancelled) + " 1=" + cancelled);
    assertThat(rig.database.queryLong("SELECT max(id) FROM " + table + " WHERE n = 1"))
        .isEqualTo(cancelled);
  }

  @Test
  void givesWayToAnotherJob() {
    String table = rig.table(5_000);
    TaskSchedulerManager node = rig.start(1, slow(table), Job.named("urgent").handler(task -> {}));
    node.trigger("job");
    awaitMoreThan(0, table);
    succeeded(result(node.trigger("urgent")));
    long done = done(table);
    assertThat(done).isLessThan(5_000);
    awaitMoreThan(done, table);
  }

  @Test
  @Tag("ci")
  void restsBetweenBatchesWhenItsWindowEnds() {
    String table = rig.table(5_000);
    LocalTime now = LocalTime.now(ZoneOffset.UTC);
    DailyWindow window = DailyWindow.of(now.minusHours(1), now.plusSeconds(10), ZoneOffset.UTC);
    Run run = rig.trigger(1, slow(table).window(window));
    await().atMost(Duration.ofSeconds(30)).until(() -> !window.contains(Instant.now()));
    long done = awaitRest(run, table);
    assertThat(done).isPositive();
    assertThat(rig.counts(table)).isEqualTo("0=" + (5_000 - done) + " 1=" + done);
    assertThat(run.state()).isEqualTo(RunState.RUNNING);
  }

  @Test
  void sharesOneConnectionAmongItsTasksUnderSerializable() {
    // Too short to be cut when planned, so each table is one task of 19 batches.
    String one = rig.table(95);
    String two = rig.table(95);
    DataSource pool =
        rig.database.pool(
            1,
            config -> {
              config.setAutoCommit(false);
              config.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
            });
    List<String> order = new CopyOnWriteArrayList<>();
    succeeded(
        rig.run(
            2,
            Sweep.over(Databases.of("db", pool))
                .tables(one, two)
                .batchSize(5)
                .job(
                    "job",
                    batch -> {
                      order.add(batch.table().name());
                      batch.execute(INCREMENT + " AND (SELECT pg_sleep(0.01)) IS NOT NULL");
                    })
                .retry(RetryPolicy.NONE)));
    assertThat(List.of(rig.counts(one), rig.counts(two))).containsOnly("1=95");
    assertThat(order.subList(0, 19)).contains(one, two);
  }

  private Job.Builder slow(String table) {
    return rig.sweep(table)
        .job("job", INCREMENT + " AND (SELECT pg_sleep(0.05)) IS NOT NULL")
        .retry(RetryPolicy.NONE);
  }

  private long awaitRest(Run run, String table) {
    await().until(() -> rig.admin().progress(run.id()).orElseThrow().runningTasks() == 0);
    long done = done(table);
    assertThat(done % 10).isZero();
    return done;
  }

  private void awaitMoreThan(long rows, String table) {
    await().atMost(Duration.ofSeconds(30)).until(() -> done(table) > rows);
  }

  private long done(String table) {
    return rig.database.queryLong("SELECT sum(n) FROM " + table);
  }
}
