package dev.muster.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.fixture.TestDatabase;
import dev.muster.internal.admin.ClusterAdmin;
import dev.muster.internal.sql.Sql;
import dev.muster.job.MusterException;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Members, jobs, queues and runs. */
class ClusterReadsTest {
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

  @Test
  void anotherSchedulerSeesNothing() {
    cluster.job("invoices");
    cluster.member("web-1", "idle", 0, "0s", "invoices");
    long run = cluster.run("invoices", "1min");
    long task = cluster.failed(run, "a", "web-1", 0, 1, "boom");
    cluster.swept(run, task, "public", "orders", 1, 2, 1);
    cluster.execute("INSERT INTO muster_bad_rows VALUES (?, ?, '7', 'boom')", run, task);

    Admin other = new ClusterAdmin(new Sql(pool, "public"), "never started");

    assertThat(other.cluster().term()).isZero();
    assertThat(
            List.of(
                other.cluster().leader(),
                other.findJob("invoices"),
                other.findRun(run),
                other.progress(run),
                other.findTask(run, task)))
        .allMatch(Optional::isEmpty);
    assertThat(
            List.of(
                other.cluster().members(),
                other.jobs(JobQuery.all()),
                other.queues(),
                other.runs(RunQuery.all()),
                other.tables(run, 1),
                other.failures(run),
                other.badRows(run, 1),
                other.timeline(run).attempts(),
                other.tasks(TaskQuery.ofRun(run)),
                other.attempts(run, task)))
        .allMatch(List::isEmpty);
    assertThatThrownBy(() -> other.run(run))
        .isInstanceOf(MusterException.class)
        .hasMessageContaining("has no run " + run);
    assertThat(admin.run(run).job()).isEqualTo("invoices");
  }

  @Test
  void membersHaveLoadAndAgeAndADeadLeaderIsNone() {
    cluster.member("web-2", "working", 3, "2h");
    cluster.member("web-1", "draining", 1, "30s");
    cluster.elect("web-1", 4);

    ClusterInfo info = admin.cluster();

    assertThat(info.members())
        .extracting(
            MemberInfo::name,
            MemberInfo::state,
            MemberInfo::running,
            MemberInfo::threads,
            MemberInfo::live)
        .containsExactly(
            tuple("web-1", MemberInfo.State.DRAINING, 1, 8, true),
            tuple("web-2", MemberInfo.State.WORKING, 3, 8, false));
    assertThat(info.members().get(0).heartbeatAge())
        .isBetween(Duration.ofSeconds(30), Duration.ofMinutes(5));
    assertThat(info.leader().map(MemberInfo::name)).contains("web-1");
    assertThat(info.term()).isEqualTo(4);
    cluster.elect("web-2", 5);
    assertThat(admin.cluster().leader()).isEmpty();
  }

  @Test
  void aJobHasItsScheduleItsLiveNodesAndItsLastTenRuns() {
    cluster.job("invoices");
    cluster.setJob(
        "invoices",
        "schedule = 'fixed rate PT5M', next_fire_at = '2100-01-01Z', last_success_at = '2020-01-01Z'");
    cluster.member("live", "idle", 0, "0s", "invoices");
    cluster.member("dead", "idle", 0, "2h", "invoices");
    cluster.member("leaving", "draining", 0, "0s", "invoices");
    cluster.member("other", "idle", 0, "0s");
    for (int i = 1; i <= 12; i++) {
      cluster.close(cluster.run("invoices", "1h"), "succeeded", i + "s");
    }

    JobInfo job = admin.findJob(" invoices ").orElseThrow();

    assertThat(job.schedule()).contains(Schedule.fixedRate(Duration.ofMinutes(5)));
    assertThat(job.nextFiring()).contains(Instant.parse("2100-01-01T00:00:00Z"));
    assertThat(job.lastSuccess()).contains(Instant.parse("2020-01-01T00:00:00Z"));
    assertThat(job.liveNodes()).isEqualTo(1);
    assertThat(job.recentRuns())
        .extracting(RunInfo::number)
        .containsExactly(12L, 11L, 10L, 9L, 8L, 7L, 6L, 5L, 4L, 3L);
    assertThat(job.recentRuns().get(0).duration()).hasSeconds(12);
  }

  @ParameterizedTest
  @ValueSource(strings = {"paused = true", "next_fire_at = 'infinity'", "next_fire_at = NULL"})
  void aJobThatWillNotFireHasNoNextFiring(String change) {
    cluster.job("invoices");
    cluster.setJob("invoices", "schedule = 'fixed rate PT5M', next_fire_at = now()");
    cluster.setJob("invoices", change);

    assertThat(admin.findJob("invoices").orElseThrow().nextFiring()).isEmpty();
  }

  @Test
  void jobsAreFilteredLiterallyAndPaged() {
    List.of("a100%", "b100x", "c100%", "removed").forEach(cluster::job);
    cluster.setJob("removed", "removed = true");

    assertThat(admin.jobs(JobQuery.all()))
        .extracting(JobInfo::name)
        .containsExactly("a100%", "b100x", "c100%");
    assertThat(admin.jobs(JobQuery.all().nameContains(" 100% ").after("a100%")))
        .extracting(JobInfo::name)
        .containsExactly("c100%");
    assertThat(admin.jobs(JobQuery.all().nameContains("B1")))
        .extracting(JobInfo::name)
        .containsExactly("b100x");
    assertThat(admin.jobs(JobQuery.all().limit(2))).hasSize(2);
    assertThatThrownBy(() -> JobQuery.all().limit(0))
        .hasMessage("limit is 0; use a number from 1 to 10000");
  }

  @Test
  void runsAreFilteredAndPagedNewestFirstWithoutThoseBeingPruned() {
    cluster.job("a");
    cluster.job("b");
    long failed = cluster.run("a", "1h");
    cluster.close(failed, "failed", "1s");
    long second = cluster.run("b", "1h");
    long third = cluster.run("a", "1h");
    cluster.execute("UPDATE muster_runs SET pruning = true WHERE id = ?", cluster.run("a", "1h"));

    assertThat(ids(RunQuery.all())).containsExactly(third, second, failed);
    assertThat(ids(RunQuery.all().job("a"))).containsExactly(third, failed);
    assertThat(ids(RunQuery.all().state(RunState.FAILED))).containsExactly(failed);
    assertThat(ids(RunQuery.all().state(RunState.RUNNING).before(third).limit(1)))
        .containsExactly(second);
  }

  @Test
  void aTriggeredRunShowsWhatWasAskedForAndKeepsItOutOfLogs() {
    cluster.job("invoices");
    Instant later = Instant.parse("2100-01-01T00:00:00Z");
    TriggerRequest request =
        TriggerRequest.of("invoices")
            .parameter("month", "may")
            .parameter("month", "june")
            .at(later)
            .idempotencyKey("k");

    RunInfo run = admin.findRun(admin.trigger(request).id()).orElseThrow();

    assertThat(admin.trigger(request).id()).isEqualTo(run.id());
    assertThat(run)
        .extracting(
            RunInfo::state,
            RunInfo::cause,
            RunInfo::fireTime,
            RunInfo::parameters,
            RunInfo::duration)
        .containsExactly(
            RunState.WAITING, RunInfo.Cause.TRIGGER, later, Map.of("month", "june"), Duration.ZERO);
    assertThat(run.toString()).doesNotContain("june");
    assertThat(admin.queues())
        .extracting(QueueInfo::waitingRuns, QueueInfo::oldestWait)
        .containsExactly(tuple(0L, Duration.ZERO));
  }

  @Test
  void theOldestWaitLeavesOutWhatIsPausedOrNotDue() {
    cluster.job("invoices");
    long paused = cluster.run("invoices", "9h");
    cluster.waiting(paused, "held");
    admin.pauseRun(paused);
    long backingOff = cluster.run("invoices", "5h");
    cluster.execute(
        "UPDATE muster_tasks SET due_at = now() + interval '1h' WHERE id = ?",
        cluster.waiting(backingOff, "later"));
    long busy = cluster.run("invoices", "2h");
    cluster.task(busy, "claimed", "running", "web-1", 0, 0);
    cluster.waiting(busy, "fresh");

    QueueInfo queue = admin.queues().get(0);

    assertThat(queue.waitingTasks()).isEqualTo(3);
    assertThat(queue.runningTasks()).isEqualTo(1);
    assertThat(queue.oldestWait().toHours()).isEqualTo(2);
    admin.pauseJob("invoices");
    assertThat(admin.queues().get(0).oldestWait()).isZero();
  }

  private List<Long> ids(RunQuery query) {
    return admin.runs(query).stream().map(RunInfo::id).toList();
  }
}
