package dev.muster.control;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.ClusterLock;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.RunInfo;
import dev.muster.admin.TaskState;
import dev.muster.admin.TriggerRequest;
import dev.muster.fixture.TestCluster;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.RangeStore;
import dev.muster.job.Job;
import dev.muster.job.MisfirePolicy;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** Stages the rows that the database's clock leaves by having been ahead. */
class ClockJumpTest extends OnCluster {
  private static final Duration DAY = Duration.ofDays(1);

  @Test
  void aScheduleComesBackAndItsEarlyRunBarsNoFiring() {
    Job.Builder job = idle("job").schedule(daily()).misfire(MisfirePolicy.CATCH_UP);
    Instant next = deployAndStop(job);
    Instant early = next.plus(DAY);
    firedEarly(early, "'succeeded', 1, now()");
    firedEarly(early.plus(DAY), "'waiting', NULL, NULL");
    database.execute(
        "UPDATE muster_jobs SET next_fire_at = next_fire_at + '720h', last_number = 1, pruned_through = next_fire_at");

    start("b", job);
    await("the true next firing", () -> awaitNextFiring("job").equals(next));

    assertThat(runs("job")).extracting(RunInfo::fireTime).containsExactly(early);
    assertThat(database.queryLong("SELECT count(firing) FROM muster_runs")).isZero();
    assertThat(database.queryBoolean("SELECT pruned_through <= now() FROM muster_jobs")).isTrue();
  }

  @Test
  void firingsThatTheSilenceSwallowedFollowTheMisfirePolicy() {
    Job.Builder job = idle("job").schedule(daily()).misfire(MisfirePolicy.CATCH_UP);
    Instant next = deployAndStop(job);
    firedEarly(next.minus(DAY.multipliedBy(3)), "'succeeded', 1, now()");
    firedEarly(next.plus(DAY), "'skipped', NULL, now()");
    database.execute(
        "UPDATE muster_jobs SET next_fire_at = next_fire_at + '48h', last_number = 1, scheduled_at = now() - interval '9 days'");

    start("b", job);

    assertThat(awaitRuns("job", RunState.SUCCEEDED, 3))
        .extracting(run -> Duration.between(run.fireTime(), next).toDays())
        .containsExactly(3L, 2L, 1L);
  }

  @Test
  void aSmallStepBackDoublesNoFiring() {
    Job.Builder job = idle("job").schedule(Schedule.fixedRate(Duration.ofMinutes(10)));
    Instant ran = deployAndStop(job).plus(Duration.ofMinutes(40));
    firedEarly(ran, "'succeeded', 100, now()");
    database.execute(
        "UPDATE muster_jobs SET next_fire_at = ?::timestamptz + '10 min'", ran.toString());

    start("b", job, idle("probe"));
    probe();

    assertThat(awaitNextFiring("job")).isEqualTo(ran.plus(Duration.ofMinutes(10)));
    assertThat(database.queryLong("SELECT count(firing) FROM muster_runs WHERE number = 100"))
        .isOne();
  }

  @Test
  void aFixedDelayCountsFromNow() {
    Job.Builder job = idle("job").schedule(Schedule.fixedDelay(Duration.ofSeconds(1)));
    deployAndStop(job);
    database.execute(
        """
        DELETE FROM muster_runs; DELETE FROM muster_tasks;
        UPDATE muster_jobs SET last_finish_at = now() + '720h', next_fire_at = now() + '720h 1s'""");
    start("b", job);
    awaitRuns("job", RunState.SUCCEEDED, 1);
  }

  @Test
  void aTriggerIsDueAgainButOneForLaterIsNot() {
    deployAndStop(idle("job").schedule(daily()));
    Run now = admin.trigger("job");
    database.execute(
        "UPDATE muster_runs SET due_at = due_at + '720h', created_at = created_at + '720h'");
    Run later = admin.trigger(TriggerRequest.of("job").at(Instant.now().plus(DAY)));

    start("b", idle("job"));

    assertThat(result(now).succeeded()).isTrue();
    assertThat(later.state()).isEqualTo(RunState.WAITING);
  }

  @Test
  void delaysAndDeadlinesKeepTheirLength() {
    AtomicBoolean suspend = new AtomicBoolean(true);
    Job.Builder job =
        Job.named("job")
            .tasks(tasks(3))
            .deadline(DAY)
            .handler(
                task -> {
                  if (suspend.get()) {
                    task.suspendFor(task.name().equals("t1") ? Duration.ofMillis(200) : DAY);
                  }
                });
    TaskSchedulerManager first = start("a", job);
    Run run = first.trigger("job");
    await(
        "three suspensions",
        () ->
            database.queryLong(
                    "SELECT count(DISTINCT task_id) FROM muster_attempts WHERE outcome = 'suspended'")
                == 3);
    first.close();
    suspend.set(false);
    database.execute(
        """
        UPDATE muster_runs SET started_at = started_at + '720h', deadline_at = deadline_at + '720h';
        UPDATE muster_tasks SET due_at = due_at + '720h' WHERE name IN ('t1', 't2');
        UPDATE muster_attempts SET ended_at = ended_at + '720h'
        WHERE task_id IN (SELECT id FROM muster_tasks WHERE name IN ('t1', 't2'))""");

    start("b", job);
    await("the short delay over", () -> count(run, TaskState.SUCCEEDED) == 1);

    String inADay = " BETWEEN now() + '23h' AND now() + '25h'";
    assertThat(database.queryStrings("SELECT name FROM muster_tasks WHERE due_at" + inADay))
        .containsExactlyInAnyOrder("t2", "t3");
    assertThat(database.queryBoolean("SELECT deadline_at" + inADay + " FROM muster_runs")).isTrue();
  }

  @Test
  void aLeaderThatDiedWhileTheClockWasAheadIsReplaced() {
    deadLeader("gone");
    TaskSchedulerManager node = start("a", idle("job"));
    await("a new leader", node::isLeader);
  }

  @Test
  void aNodeThatDiedWhileTheClockWasAheadCanRestart() {
    deadLeader("a");
    TaskSchedulerManager node = cluster.async(() -> start("a", idle("job"))).join();
    await("a new leader", node::isLeader);
  }

  @Test
  void aDeadHoldersLockLastsItsLeaseAndNoLess() {
    try (var feature = TestCluster.feature(cluster.distribute().dataSource())) {
      for (Duration lease : new Duration[] {Duration.ofMillis(300), DAY.multipliedBy(60)}) {
        try (ClusterLock lock = feature.tryLock("live", lease).orElseThrow()) {
          database.execute(
              "INSERT INTO muster_locks SELECT ?, token, holder, expires_at + '720h' FROM muster_locks WHERE name = ?",
              lease.toString(),
              lock.name());
        }
      }
      feature.tryLock("PT0.3S", DAY, Duration.ofSeconds(30)).orElseThrow().close();
      assertThat(feature.tryLock("PT1440H", Duration.ofSeconds(1))).isEmpty();
      assertThat(database.queryBoolean("SELECT expires_at > now() + '1439h' FROM muster_locks"))
          .isTrue();
    }
  }

  @Test
  void aThrottleStartsAfresh() {
    database.execute("INSERT INTO muster_throttles VALUES (1, 'db', now() + '720h')");
    RangeStore ranges = new RangeStore(new Sql(cluster.distribute().dataSource(), "muster"));
    assertThat(ranges.reserve(1, "db", Duration.ofSeconds(1))).isZero();
  }

  private Instant deployAndStop(Job.Builder job) {
    try (TaskSchedulerManager node = start("a", job)) {
      return awaitNextFiring("job");
    }
  }

  private void firedEarly(Instant firing, String stateNumberAndEnd) {
    database.execute(
        """
        INSERT INTO muster_runs (scheduler, job, cause, firing, due_at, state, number, finished_at)
        SELECT 'billing', 'job', 'catch_up', f, f, %s FROM (SELECT ?::timestamptz AS f) given"""
            .formatted(stateNumberAndEnd),
        firing.toString());
  }

  private void deadLeader(String name) {
    database.execute(
        """
        WITH dead AS (
          INSERT INTO muster_members (scheduler, name, threads, heartbeat, lease, joined_at, heartbeat_at)
          VALUES ('billing', ?, 1, '100 ms', '500 ms', now(), now() + '720h') RETURNING id)
        INSERT INTO muster_schedulers (name, leader_id, term) SELECT 'billing', id, 1 FROM dead""",
        name);
  }
}
