package dev.muster.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.within;

import dev.muster.fixture.TestDatabase;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** One run's progress, tasks, failures and timeline. */
class RunReadsTest {
  private static TestDatabase database;
  private static DataSource pool;

  private final StagedCluster cluster =
      new StagedCluster(database, pool, TestDatabase.uniqueName("scheduler"));
  private final Admin admin = cluster.admin();
  private long run;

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
  void startARun() {
    cluster.job("invoices");
    cluster.member("web-1", "working", 1, "0s", "invoices");
    run = cluster.run("invoices", "1000s");
  }

  @Test
  void countsLeaveOutPlanningAndTheRateIsOfRecentWork() {
    cluster.task(run, "old", "succeeded", "web-1", 0, 1);
    cluster.task(run, "recent", "succeeded", "web-1", 990, 999);
    cluster.failed(run, "broken", "web-1", 990, 999, "boom");
    cluster.task(run, "busy", "running", "web-1", 999, 0);
    cluster.waiting(run, "next");

    RunProgress progress = admin.progress(run).orElseThrow();

    assertThat(counts(progress)).containsExactly(5L, 1L, 1L, 2L, 1L, 0L);
    assertThat(progress.fraction()).isEqualTo(0.4);
    assertThat(progress.tasksPerSecond())
        .as("two tasks in the ten seconds since work resumed")
        .isBetween(0.15, 0.2);
    assertThat(progress.timeLeft().orElseThrow().toSeconds()).isBetween(10L, 13L);
    admin.pauseRun(run);
    assertThat(admin.progress(run).orElseThrow().timeLeft()).isEmpty();
    assertThat(admin.progress(run).orElseThrow().tasksPerSecond()).isZero();
  }

  @Test
  void aClosedRunAnswersFromItsStoredCounts() {
    cluster.close(run, "failed", "10s");
    cluster.execute(
        "UPDATE muster_runs SET succeeded_tasks = 30, failed_tasks = 10, cancelled_tasks = 20 WHERE id = ?",
        run);

    RunProgress progress = admin.progress(run).orElseThrow();

    assertThat(counts(progress)).containsExactly(60L, 0L, 0L, 30L, 10L, 20L);
    assertThat(progress.tasksPerSecond()).isEqualTo(4);
    assertThat(progress.fraction()).isEqualTo(0.5);
    assertThat(progress.timeLeft()).isEmpty();
  }

  @Test
  void aRunWithNoTasksIsDoneOnlyOnceItSucceeds() {
    assertThat(admin.progress(run).orElseThrow().fraction()).isZero();
    cluster.close(run, "succeeded", "0s");
    assertThat(admin.progress(run).orElseThrow().fraction()).isEqualTo(1);
  }

  @Test
  void rowsAddUpByTableAndAFinishedTaskCorrectsItsEstimate() {
    cluster.swept(
        run,
        cluster.task(run, "a", "succeeded", "web-1", 0, 100),
        "public",
        "orders",
        1_000,
        5_000,
        10);

    long busy = cluster.task(run, "b", "running", "web-1", 500, 0);
    cluster.swept(run, busy, "public", "orders", 2_000, 4_000, 20);
    cluster.swept(
        run,
        cluster.task(run, "c", "succeeded", "web-1", 40, 50),
        "audit",
        "events",
        1_000,
        900,
        0);
    cluster.execute(
        "UPDATE muster_reports SET reported_at = now() - interval '900s' WHERE run_id = ? AND task_id <> ?",
        run,
        busy);
    cluster.swept(run, cluster.waiting(run, "d"), "public", "refunds", 0, 2_000, 0);
    cluster.execute("INSERT INTO muster_bad_rows VALUES (?, ?, '7', 'too long')", run, busy);

    RunProgress progress = admin.progress(run).orElseThrow();

    assertThat(
            List.of(
                progress.rowsVisited(),
                progress.rowsChanged(),
                progress.rowsEstimated(),
                progress.badRows()))
        .containsExactly(4_000L, 30L, 8_000L, 1L);
    assertThat(progress.fraction()).isEqualTo(0.5);
    assertThat(progress.rowsPerSecond()).isCloseTo(4, within(0.2));
    assertThat(progress.timeLeft().orElseThrow().toSeconds()).isBetween(1_000L, 1_060L);
    assertThat(admin.tables(run, 10))
        .extracting(
            TableProgress::table,
            Progress::totalTasks,
            Progress::rowsVisited,
            Progress::rowsEstimated,
            Progress::badRows,
            Progress::fraction)
        .containsExactly(
            tuple("shop.orders", 2L, 3_000L, 5_000L, 1L, 0.6),
            tuple("shop.refunds", 1L, 0L, 2_000L, 0L, 0.0),
            tuple("shop.audit.events", 1L, 1_000L, 1_000L, 0L, 1.0));
    assertThat(admin.tables(run, 10).get(2).rowsPerSecond()).isEqualTo(100);
    assertThat(admin.badRows(run, 10))
        .extracting(BadRowInfo::task, BadRowInfo::key, BadRowInfo::error)
        .containsExactly(tuple("b", "7", "too long"));
  }

  @Test
  void progressGoesByTasksWhileSomeHaveNoEstimate() {
    cluster.swept(
        run, cluster.task(run, "a", "running", "web-1", 0, 0), "public", "orders", 90, 100, 0);
    cluster.waiting(run, "b");

    assertThat(admin.progress(run).orElseThrow().fraction()).isEqualTo(0.45);
  }

  @Test
  void absurdReportsDoNotBreakARead() {
    cluster.swept(
        run,
        cluster.task(run, "a", "running", "web-1", 0, 0),
        "public",
        "a",
        Long.MAX_VALUE,
        Long.MAX_VALUE,
        0);
    cluster.swept(
        run, cluster.task(run, "b", "running", "web-1", 0, 0), "public", "b", Long.MAX_VALUE, 0, 0);

    assertThat(admin.progress(run).orElseThrow().fraction()).isBetween(0.0, 0.999);
    assertThat(admin.tables(run, 10)).hasSize(2);
  }

  @Test
  void tasksAreFilteredAndPagedInQueueOrderWithoutPayloads() {
    long first = cluster.waiting(run, "Ärger_1");
    cluster.execute(
        "UPDATE muster_tasks SET due_at = '2100-01-01Z' WHERE id = ?",
        cluster.waiting(run, "Later"));
    long done = cluster.task(run, "ärgerx1", "succeeded", "web-1", 1, 3);
    cluster.waiting(run, "last");
    TaskQuery all = TaskQuery.ofRun(run);

    assertThat(names(all)).containsExactly("(plan)", "Ärger_1", "Later", "ärgerx1", "last");
    assertThat(names(all.state(TaskState.WAITING))).containsExactly("Ärger_1", "Later", "last");
    assertThat(names(all.state(TaskState.WAITING).after(first).limit(1))).containsExactly("Later");
    assertThat(names(all.nameContains("R_1"))).containsExactly("Ärger_1");
    assertThat(names(all.nameContains("ärger").state(TaskState.SUCCEEDED)))
        .containsExactly("ärgerx1");
    assertThat(admin.findTask(run, done).orElseThrow().duration()).contains(Duration.ofSeconds(2));
    assertThat(admin.findTask(run, 0)).isEmpty();
    assertThat(admin.tasks(all).toString()).contains("Later").doesNotContain("secret");
  }

  @Test
  void attemptsComeNewestFirstAndAFinalFailureOnce() {
    long task = cluster.task(run, "a", "succeeded", "web-3", 20, 25);
    cluster.attempt(run, task, "failed", "web-1", 0, 2, "boom");
    cluster.attempt(run, task, "lost", "web-2", 5, 15, null);

    List<AttemptInfo> attempts = admin.attempts(run, task);

    assertThat(attempts)
        .extracting(
            AttemptInfo::node, AttemptInfo::outcome, attempt -> attempt.duration().toSeconds())
        .containsExactly(
            tuple("web-3", AttemptInfo.Outcome.SUCCEEDED, 5L),
            tuple("web-2", AttemptInfo.Outcome.LOST, 10L),
            tuple("web-1", AttemptInfo.Outcome.FAILED, 2L));
    assertThat(attempts.get(2).stackTrace().orElseThrow()).contains("Invoices.java:42");
    assertThat(admin.attempts(run, cluster.failed(run, "b", "web-1", 30, 31, "boom"))).hasSize(1);
    assertThat(admin.timeline(run).attempts())
        .extracting(AttemptInfo::node)
        .containsExactly("web-1", "web-2", "web-3", "web-1");
    assertThat(admin.timeline(run).complete()).isTrue();
  }

  @Test
  void errorsThatDifferInAnIdAreOneGroupAndThoseThatDifferInACodeAreNot() {
    cluster.failed(run, "a", "web-1", 0, 1, "HTTP 404");
    IntStream.range(0, 3).forEach(i -> cluster.failed(run, "b" + i, "web-1", 0, 1, "HTTP 503"));
    IntStream.range(0, 20)
        .forEach(
            i ->
                cluster.failed(
                    run, "c" + i, "web-1", 0, 1, "no customer " + (17 + i * 99) + " in shard 2"));

    List<FailureGroup> groups = admin.failures(run);

    assertThat(groups)
        .extracting(
            FailureGroup::pattern,
            FailureGroup::error,
            FailureGroup::count,
            FailureGroup::firstTask)
        .containsExactly(
            tuple("no customer … in shard 2", "no customer 17 in shard 2", 20L, "c0"),
            tuple("HTTP 503", "HTTP 503", 3L, "b0"),
            tuple("HTTP 404", "HTTP 404", 1L, "a"));
    assertThat(admin.tasks(TaskQuery.ofRun(run).failedLike(groups.get(1).firstTaskId())))
        .extracting(TaskInfo::name)
        .containsExactly("b0", "b1", "b2");
  }

  @Test
  void aTablesTasksAreNotThoseOfTablesWithLongerNames() {
    for (String table : List.of("t_1", "t_10", "t_11")) {
      cluster.swept(run, cluster.waiting(run, "shop." + table), "public", table, 0, 1, 0);
    }

    assertThat(admin.tasks(TaskQuery.ofRun(run).table("shop.t_1")))
        .extracting(TaskInfo::name)
        .containsExactly("shop.t_1");
  }

  @Test
  void aLargeTimelineIsASampleThatKeepsStragglersAndTakeovers() {
    cluster.execute(
        """
        INSERT INTO muster_tasks (run_id, name, state, node, token, claimed_at, finished_at)
        SELECT ?, 't' || i, 'succeeded', 'web-1', 9, now() - i * interval '1s',
               now() - i * interval '1s' + CASE WHEN i = 3331 THEN interval '1min' WHEN i = 7777 THEN '1ms' ELSE '1s' END
        FROM generate_series(1, 10000) i""",
        run);
    long takenOver = admin.tasks(TaskQuery.ofRun(run).nameContains("t7777")).get(0).id();
    cluster.attempt(run, takenOver, "lost", "web-2", 0, 1, null);

    RunTimeline timeline = admin.timeline(run);

    assertThat(timeline.complete()).isFalse();
    assertThat(timeline.attempts())
        .hasSizeBetween(500, 602)
        .extracting(AttemptInfo::task, AttemptInfo::node)
        .contains(
            tuple("t3331", "web-1"),
            tuple("t7777", "web-2"),
            tuple("t7777", "web-1"),
            tuple("t10000", "web-1"));
  }

  @Test
  void aLargeRunIsCountedAndSearchedToItsEnd() {
    cluster.execute(
        """
        INSERT INTO muster_tasks (run_id, name, state)
        SELECT ?, 't' || i, CASE WHEN i IN (2, 59999) THEN 'cancelled' ELSE 'succeeded' END
        FROM generate_series(1, 60000) i""",
        run);

    assertThat(counts(admin.progress(run).orElseThrow()))
        .containsExactly(60_000L, 0L, 0L, 59_998L, 0L, 2L);
    assertThat(names(TaskQuery.ofRun(run).state(TaskState.CANCELLED)))
        .containsExactly("t2", "t59999");
    assertThat(names(TaskQuery.ofRun(run).nameContains("T60000"))).containsExactly("t60000");
  }

  private List<String> names(TaskQuery query) {
    return admin.tasks(query).stream().map(TaskInfo::name).toList();
  }

  private static List<Long> counts(Progress of) {
    return List.of(
        of.totalTasks(),
        of.waitingTasks(),
        of.runningTasks(),
        of.succeededTasks(),
        of.failedTasks(),
        of.cancelledTasks());
  }
}
