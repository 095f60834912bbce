package dev.muster.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.TestDatabase;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.ClaimKey;
import dev.muster.internal.store.task.ReportStore;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rates, durations and estimates leave out the time in which a run could not work. */
class IdleTimeTest {
  private static TestDatabase database;
  private static DataSource pool;

  private final StagedCluster cluster =
      new StagedCluster(database, pool, TestDatabase.uniqueName("scheduler"));
  private final Admin admin = cluster.admin();

  @BeforeAll
  static void open() {
    database = TestDatabase.create();
    pool = database.pool(2);
  }

  @AfterAll
  static void close() {
    database.close();
  }

  @BeforeEach
  void define() {
    cluster.job("backfill");
    cluster.member("web-1", "working", 1, "0s", "backfill");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aResumedSweepHasTheRateOfItsRecentWork(boolean wholeJob) {
    long run = cluster.run("backfill", "30s");
    long task = cluster.task(run, "orders", "running", "web-1", 0, 0);
    cluster.swept(run, task, "public", "orders", 150_000, 595_000, 0);
    assertThat(progress(run).rowsPerSecond()).isBetween(4_500.0, 5_000.0);

    if (wholeJob) {
      admin.pauseJob("backfill");
    } else {
      admin.pauseRun(run);
    }
    letPass(run, "100s");
    assertThat(progress(run).rowsPerSecond()).isZero();
    assertThat(progress(run).timeLeft()).isEmpty();

    admin.resumeJob("backfill");
    admin.resumeRun(run);
    cluster.execute("UPDATE muster_tasks SET token = 10, claimed_at = now() WHERE id = ?", task);
    letPass(run, "5s");
    new ReportStore(new Sql(pool, "public"))
        .save(List.of(new ReportStore.Report(new ClaimKey(run, task, 10), 175_000, 595_000, 0)));

    RunProgress resumed = progress(run);
    assertThat(resumed.rowsPerSecond()).isBetween(4_000.0, 5_000.0);
    assertThat(resumed.timeLeft().orElseThrow().toSeconds()).isBetween(84L, 105L);
    assertThat(resumed.run().duration().toSeconds()).isBetween(35L, 39L);
    assertThat(admin.tables(run, 1).get(0).rowsPerSecond()).isBetween(4_000.0, 5_000.0);
  }

  @Test
  void tasksWithMarksOfDifferentAgesAddUpToTheirPace() {
    long run = cluster.run("backfill", "100s");
    for (int age : new int[] {10, 20}) {
      long task = cluster.task(run, "range" + age, "running", "web-1", 0, 0);
      cluster.swept(run, task, "public", "orders", 90_000, 595_000, 0);
      cluster.execute(
          "INSERT INTO muster_marks VALUES (?, ?, 9, now() - ? * interval '1s', ?, now(), 90000)",
          run,
          task,
          age,
          90_000 - 500 * age);
    }

    assertThat(progress(run).rowsPerSecond()).isBetween(850.0, 1_000.0);
  }

  @Test
  void theNightBeforeARetryIsNeitherDurationNorPace() {
    long run = cluster.run("backfill", "14h");
    IntStream.range(0, 4).forEach(i -> cluster.task(run, "ok" + i, "succeeded", "web-1", i, i + 1));
    cluster.failed(run, "broken", "web-1", 4, 5, "boom");
    cluster.close(run, "failed", "5s");

    admin.retry(run);
    cluster.execute("UPDATE muster_runs SET state = 'running' WHERE id = ?", run);

    assertThat(progress(run).run().duration().toSeconds()).isBetween(5L, 9L);
    assertThat(progress(run).timeLeft().orElseThrow()).isLessThan(Duration.ofSeconds(3));
  }

  @Test
  void theFirstTaskUnderARateLimitGivesNoTimeLeft() {
    long run = cluster.run("backfill", "20s");
    cluster.task(run, "first", "succeeded", "web-1", 0, 1);
    cluster.waiting(run, "second");
    cluster.execute(
        "INSERT INTO muster_rates (scheduler, job, group_name, free_at) VALUES (?, 'backfill', '', extract(epoch FROM now()) + 280)",
        admin.scheduler());

    assertThat(progress(run).run().waitReason().orElseThrow().kind())
        .isEqualTo(WaitReason.Kind.LIMIT);
    assertThat(progress(run).timeLeft()).isEmpty();
  }

  @Test
  void aBackOffOrALongSuspensionGivesNoTimeLeft() {
    long run = cluster.run("backfill", "20s");
    IntStream.range(0, 3).forEach(i -> cluster.task(run, "ok" + i, "succeeded", "web-1", i, i + 1));
    long task = cluster.waiting(run, "last");
    assertThat(progress(run).timeLeft()).isPresent();

    cluster.execute("UPDATE muster_tasks SET due_at = now() + interval '15min' WHERE id = ?", task);
    assertThat(progress(run).timeLeft()).isEmpty();

    cluster.attempt(run, task, "failed", "web-1", 3, 4, "boom");
    assertThat(progress(run).run().waitReason().orElseThrow().kind())
        .isEqualTo(WaitReason.Kind.BACK_OFF);
    assertThat(progress(run).timeLeft()).isEmpty();
    assertThat(progress(run).tasksPerSecond()).isZero();
  }

  @Test
  void onlyASweepsFiguresAreRows() {
    long run = cluster.run("backfill", "30s");
    long task = cluster.task(run, "export", "running", "web-1", 0, 0);
    cluster.execute("INSERT INTO muster_reports VALUES (?, ?, 9, now(), 3, 10, NULL)", run, task);
    assertThat(progress(run).isSweep()).isFalse();

    cluster.swept(run, cluster.waiting(run, "orders"), "public", "orders", 0, 10, 0);
    assertThat(progress(run).isSweep()).isTrue();
  }

  private RunProgress progress(long run) {
    return admin.progress(run).orElseThrow();
  }

  private void letPass(long run, String time) {
    for (String change :
        List.of(
            "muster_runs SET started_at = started_at - d FROM ago WHERE id",
            "muster_tasks SET claimed_at = claimed_at - d FROM ago WHERE run_id",
            "muster_reports SET reported_at = reported_at - d FROM ago WHERE run_id",
            "muster_rests SET idle_since = idle_since - d, resumed_at = resumed_at - d FROM ago WHERE run_id")) {
      cluster.execute("WITH ago AS (SELECT ?::interval AS d) UPDATE " + change + " = ?", time, run);
    }
  }
}
