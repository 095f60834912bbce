package dev.muster.control;

import static dev.muster.control.NightlyClose.states;
import static dev.muster.control.NightlyClose.step;
import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.BackfillRequest;
import dev.muster.admin.FiringInfo;
import dev.muster.admin.HistoryEntry;
import dev.muster.admin.HistoryQuery;
import dev.muster.admin.RerunRequest;
import dev.muster.admin.RunInfo;
import dev.muster.admin.TriggerRequest;
import dev.muster.internal.text.Wording;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import dev.muster.job.Task;
import dev.muster.workflow.Workflow;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A backfill runs the firings that are owed, and no others. */
@Tag("ci")
class BackfillTest extends OnCluster {
  private static final Instant FROM = Instant.parse("2024-03-01T00:00:00Z");
  private static final BackfillRequest WEEK =
      BackfillRequest.of("daily", FROM, FROM.plus(Duration.ofDays(7)));

  private final List<Integer> ran = new CopyOnWriteArrayList<>();
  private final Set<Integer> broken = ConcurrentHashMap.newKeySet();
  private final Schedule schedule = daily();

  @BeforeEach
  void forget() {
    ran.clear();
    broken.clear();
  }

  @Test
  void missingFiringsRunOldestFirstAndFailedOnesOnRequest() {
    broken.add(3);
    TaskSchedulerManager node = start("a", job());
    node.run("daily", firing(2));
    node.run("daily", firing(3));
    broken.clear();
    ran.clear();

    assertThat(words(admin.previewBackfill(WEEK)))
        .isEqualTo("missing* succeeded failed missing* missing* missing* missing*");
    assertThat(runs("daily")).hasSize(2);
    finish(admin.backfill(WEEK.withFailed()));
    assertThat(ran).containsExactly(1, 3, 4, 5, 6, 7);
    assertThat(admin.backfill(WEEK.withFailed())).hasSize(7).noneMatch(FiringInfo::chosen);
    assertThat(admin.history(HistoryQuery.all()))
        .extracting(HistoryEntry::action)
        .containsOnlyOnce("backfilled");
  }

  @Test
  void theLimitHoldsAndTheJobsOwnFiringGoesFirst() {
    start("a", gated("daily").schedule(schedule), idle("probe"));
    awaitNextFiring("daily");
    List<FiringInfo> firings = admin.backfill(WEEK.atOnce(2));
    awaitRuns("daily", RunState.RUNNING, 2);

    miss("daily", 1);
    await("tonight's firing", () -> runs("daily").size() == 8);
    probe();
    assertThat(runs("daily", RunState.RUNNING))
        .extracting(RunInfo::fireTime)
        .containsExactly(firing(1), firing(2));
    assertThat(runs("daily", RunState.WAITING)).hasSize(6);

    gate.open();
    finish(firings);
    assertThat(runs("daily"))
        .extracting(RunInfo::number)
        .containsExactly(1L, 2L, 4L, 5L, 6L, 7L, 8L, 3L);
  }

  @Test
  void whatSucceededIsKnownAfterPruningAndStepsGoWithTheirWorkflow() {
    broken.add(2);
    Job step = Job.named("step").handler(this::note).build();
    Workflow workflow = Workflow.named("daily").step(step);
    TaskSchedulerManager node =
        start(
            "a",
            builder -> builder.retention(Duration.ofSeconds(1), 1),
            workflow.job().schedule(schedule));
    finish(admin.backfill(BackfillRequest.of("daily", FROM, firing(5))));
    await("pruning", () -> database.queryLong("SELECT count(*) FROM muster_runs") == 2);
    assertThat(states(admin, runs("daily").get(0).id())).isEqualTo("step succeeded");
    node.close();
    start("b", workflow.job().schedule(schedule));
    broken.clear();
    ran.clear();

    assertThat(words(admin.previewBackfill(WEEK)))
        .isEqualTo("succeeded failed succeeded succeeded missing* missing* missing*");
    finish(admin.backfill(WEEK.withFailed()));
    assertThat(ran).containsExactly(2, 5, 6, 7);
  }

  @Test
  void itSaysWhereItCannotKnow() {
    TaskSchedulerManager node = start("a", job());
    // As a leader of 0.1.0 leaves it.
    database.execute(
        "UPDATE muster_jobs SET pruned_through = ?::timestamptz", firing(2).toString());
    node.run("daily", firing(5).plusSeconds(60));
    ran.clear();

    List<FiringInfo> firings = admin.previewBackfill(WEEK);
    assertThat(words(firings))
        .isEqualTo("unknown unknown missing* missing* unknown unknown missing*");
    assertThat(firings.get(0).note().orElseThrow()).contains("no record is left");
    assertThat(firings.get(4).note().orElseThrow()).contains("not on today's schedule");
    finish(admin.backfill(WEEK.withUnknown()));
    assertThat(ran).containsExactly(1, 2, 3, 4, 5, 6, 7);
  }

  @Test
  void aDayThatWasMadeUpByATriggerIsNotRunAgainUnasked() {
    start("a", job());
    long run = result(admin.trigger(TriggerRequest.of("daily").at(firing(2)))).runId();
    result(admin.trigger(TriggerRequest.of("daily").at(firing(5).plusSeconds(60))));

    List<FiringInfo> firings = admin.previewBackfill(WEEK.withFailed());
    assertThat(words(firings))
        .isEqualTo("missing* unknown missing* missing* unknown unknown missing*");
    assertThat(firings.get(1).note().orElseThrow()).startsWith("run " + run + " was triggered");
  }

  @Test
  void aRepairOfAnOldDayLeavesTheAlertOn() {
    broken.add(2);
    TaskSchedulerManager node = start("a", job());
    long failed = node.run("daily", firing(2)).runId();
    node.run("daily", firing(1));
    assertThat(admin.findJob("daily").orElseThrow().lastSuccess()).contains(firing(1));

    broken.clear();
    admin.retry(failed);
    assertThat(result(admin.run(failed)).succeeded()).isTrue();
    assertThat(admin.findJob("daily").orElseThrow().lastSuccess()).contains(firing(2));
    finish(admin.backfill(WEEK));
    assertThat(admin.findJob("daily").orElseThrow().lastSuccess()).contains(firing(7));

    result(admin.trigger("daily"));
    Instant tonight = admin.findJob("daily").orElseThrow().lastSuccess().orElseThrow();
    result(admin.rerun(RerunRequest.of(failed)));
    assertThat(admin.findJob("daily").orElseThrow().lastSuccess()).contains(tonight);
    assertThat(tonight).isAfter(firing(7));
  }

  @Test
  void whatCannotBeBackfilledIsRefused() {
    start(
        "a",
        job(),
        idle("plain"),
        idle("delay").schedule(Schedule.fixedDelay(Duration.ofHours(1))));
    Instant later = FROM.plusSeconds(1);

    assertThatThrownBy(() -> admin.backfill(BackfillRequest.of("plain", FROM, later)))
        .hasMessageContaining("it has no schedule");
    assertThatThrownBy(() -> admin.backfill(BackfillRequest.of("delay", FROM, later)))
        .hasMessageContaining("a fixed delay");
    assertThatThrownBy(() -> admin.backfill(BackfillRequest.of("daily", Instant.EPOCH, later)))
        .hasMessageContaining("over 10,000 firings");
    assertThatThrownBy(() -> BackfillRequest.of("daily", later, FROM))
        .hasMessageContaining("give the earlier time first");
    assertThat(
            admin.backfill(
                BackfillRequest.of("daily", Instant.now(), Instant.now().plus(Duration.ofDays(9)))))
        .isEmpty();
  }

  private Job.Builder job() {
    return Job.named("daily").schedule(schedule).handler(this::note);
  }

  private void note(Task task) {
    int day = task.fireTime().atZone(ZoneOffset.UTC).getDayOfMonth();
    ran.add(day);
    if (broken.contains(day)) {
      throw new DoNotRetryException("bad day");
    }
  }

  private Instant firing(int day) {
    return schedule.next(FROM.minusSeconds(1), day).get(day - 1);
  }

  private void finish(List<FiringInfo> firings) {
    for (FiringInfo firing : firings) {
      await(
          "the run of " + firing,
          () ->
              firing.runId().stream()
                  .allMatch(id -> admin.findRun(id).map(run -> run.state().isOver()).orElse(true)));
    }
  }

  private static String words(List<FiringInfo> firings) {
    return firings.stream()
        .map(firing -> Wording.word(firing.state()) + (firing.chosen() ? "*" : ""))
        .collect(Collectors.joining(" "));
  }
}
