package dev.muster.control;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.JobInfo;
import dev.muster.admin.RunInfo;
import dev.muster.internal.cron.ScheduleText;
import dev.muster.job.MisfirePolicy;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("ci")
class OverrideTest extends OnCluster {
  private static final Schedule LEAP_DAY = Schedule.cron("0 3 29 2 *", ZoneOffset.UTC);

  @Test
  void anOverrideFiresOutlivesADeployAndIsResetToTheNewestCode() {
    TaskSchedulerManager old = start("a", idle("job").schedule(daily()));
    admin.overrideSchedule("job", EVERY_SECOND);
    awaitRuns("job", RunState.SUCCEEDED, 1);
    old.close();
    start("b", idle("job").schedule(LEAP_DAY));

    assertThat(job().schedule()).contains(EVERY_SECOND);
    assertThat(job().codeSchedule()).contains(LEAP_DAY);
    assertThat(job().overriddenAt()).isPresent();
    awaitRuns("job", RunState.SUCCEEDED, runs("job", RunState.SUCCEEDED).size() + 1);

    admin.resetSchedule("job");
    assertThat(job().schedule()).contains(LEAP_DAY);
    assertThat(job().overriddenAt()).isEmpty();
    await(
        "the leader to follow",
        () ->
            database.queryBoolean(
                "SELECT next_fire_at > now() + '1 minute' AND schedule = fired_schedule FROM muster_jobs"));
  }

  @Test
  void codeThatCatchesUpWithTheOverrideIsRemembered() {
    start("a", idle("job").schedule(daily())).close();
    admin.overrideSchedule("job", LEAP_DAY);
    assertThat(job().nextFiring())
        .as("with no leader")
        .isEqualTo(LEAP_DAY.next(admin.cluster().now()));
    start("b", idle("job").schedule(LEAP_DAY)).close();
    admin.resetSchedule("job");
    assertThat(job().schedule()).contains(LEAP_DAY);
  }

  @Test
  void theWriteOfANodeThatKnowsNoOverridesIsPutAside() {
    start("a", idle("job")).close();
    admin.overrideSchedule("job", EVERY_SECOND);
    admin.overrideSchedule("job", LEAP_DAY);
    String before =
        database.queryString("SELECT concat(scheduled_at, overridden_at) FROM muster_jobs");
    admin.overrideSchedule("job", LEAP_DAY);
    assertThat(job().codeSchedule()).isEmpty();

    database.execute(
        "UPDATE muster_jobs SET schedule = 'fixed rate PT1H', scheduled_at = clock_timestamp()");

    assertThat(job().schedule()).contains(LEAP_DAY);
    assertThat(job().codeSchedule()).contains(Schedule.fixedRate(Duration.ofHours(1)));
    assertThat(database.queryString("SELECT concat(scheduled_at, overridden_at) FROM muster_jobs"))
        .isEqualTo(before);
  }

  @Test
  void aRemovedJobComesBackWithoutItsOverride() {
    start("a", idle("job")).close();
    admin.overrideSchedule("job", EVERY_SECOND);
    admin.removeJob("job");
    assertThatThrownBy(() -> admin.overrideSchedule("job", LEAP_DAY))
        .hasMessageContaining("no job 'job'");
    start("a", idle("job").schedule(LEAP_DAY));
    assertThat(job().schedule()).contains(LEAP_DAY);
    assertThat(job().overriddenAt()).isEmpty();
  }

  @Test
  void rapidChangesNeitherLoseNorDoubleAFiring() {
    start(
        "a",
        idle("job")
            .schedule(EVERY_SECOND)
            .overlap(OverlapPolicy.QUEUE)
            .misfire(MisfirePolicy.CATCH_UP));
    List<Schedule> alike =
        List.of(
            Schedule.cron("* * * * * *", ZoneOffset.UTC), EVERY_SECOND.jitter(Duration.ofHours(1)));
    Random random = new Random(2);
    await(
        "four firings",
        () -> {
          if (random.nextInt(3) == 0) {
            admin.resetSchedule("job");
          } else {
            admin.overrideSchedule("job", alike.get(random.nextInt(2)));
          }
          return runs("job", RunState.SUCCEEDED).size() >= 4;
        });
    List<Instant> times = runs("job").stream().map(RunInfo::fireTime).toList();
    assertThat(times).isEqualTo(EVERY_SECOND.next(times.get(0).minusSeconds(1), times.size()));
    assertThat(runs("job", RunState.SKIPPED)).isEmpty();
  }

  @Test
  void aScheduleUnderTheShortestPeriodIsRefusedInPlainWords() {
    start("a", idle("job").shortestPeriod(Duration.ofMinutes(15)));
    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> admin.overrideSchedule("job", Schedule.cron("*/25 * * * *", ZoneOffset.UTC)))
        .withMessage(
            "This schedule has firings 10 minutes apart, and they must be at least 15 minutes apart.");
    assertThat(job().schedule()).isEmpty();
    admin.overrideSchedule("job", Schedule.cron("H/15 * * * *", ZoneOffset.UTC));
    assertThat(job().overriddenAt()).isPresent();
  }

  @Test
  void aJitteredRunBeginsLateAndSeesItsFireTime() {
    Schedule spread = EVERY_SECOND.jitter(Duration.ofSeconds(4));
    Duration offset = ScheduleText.parse(spread.toString()).hashedBy("job").offset();
    assertThat(offset).hasSeconds(2);
    start("a", idle("job").schedule(spread));
    RunInfo run = awaitRuns("job", RunState.SUCCEEDED, 1).get(0);
    assertThat(run.cause()).isEqualTo(RunInfo.Cause.SCHEDULE);
    assertThat(run.startedAt().orElseThrow()).isAfterOrEqualTo(run.fireTime().plus(offset));
  }

  private JobInfo job() {
    return admin.findJob("job").orElseThrow();
  }
}
