package dev.muster.control;

import static dev.muster.control.NightlyClose.results;
import static dev.muster.control.NightlyClose.runOf;
import static dev.muster.control.NightlyClose.states;
import static dev.muster.control.NightlyClose.step;
import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.StepInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskState;
import dev.muster.admin.TriggerRequest;
import dev.muster.admin.WaitReason;
import dev.muster.job.Databases;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import dev.muster.job.TaskPlan;
import dev.muster.job.TaskSource;
import dev.muster.job.TaskSpec;
import dev.muster.workflow.Needs;
import dev.muster.workflow.Workflow;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Steps follow each other by their needs, and a workflow is steered as any job is. */
@Tag("ci")
class WorkflowTest extends OnCluster {
  private NightlyClose close;

  @BeforeEach
  void newClose() {
    close = new NightlyClose();
  }

  @Test
  void oneTenantHoldsUpOnlyItselfAndWaitingHoldsNoThread() {
    CountDownLatch slow = close.hold("meter/acme");
    start("a", node -> node.threads(2), close.workflow().job());
    Run run = admin.trigger("close");

    await("the others' mail", () -> close.done.containsAll(List.of("mail/bolt", "mail/cask")));
    assertThat(close.done).doesNotContain("invoice/acme", "mail/acme", "summary/summary");
    assertThat(step(admin, run.id(), "summary").runId()).isEmpty();
    assertThat(step(admin, run.id(), "summary").note()).contains("it waits for 'invoice'");
    TaskInfo waiting = admin.follow(run.id(), "acme").get("invoice");
    assertThat(waiting.dueAt()).isEmpty();
    assertThat(waiting.waitReason().orElseThrow().kind()).isEqualTo(WaitReason.Kind.NEEDS);

    slow.countDown();
    assertThat(result(run).succeededTasks()).isEqualTo(5);
    assertThat(result(run).succeeded()).isTrue();
    assertThat(results(admin, run.id(), "mail")).containsExactly("acme=2", "bolt=4", "cask=6");
    assertThat(results(admin, run.id(), "summary")).containsExactly("summary=12");
    assertThat(close.done).hasSize(11).doesNotHaveDuplicates();
    assertThat(admin.steps(run.id()))
        .filteredOn(StepInfo::critical)
        .extracting(StepInfo::name)
        .contains("meter", "invoice")
        .doesNotContain("fx");
  }

  @Test
  void whatCannotRunSaysWhatItWaitedFor() {
    close.broken.add("meter/bolt");
    Job alert = close.step("alert", TaskSource.of("alert"), task -> "");
    Job quiet = close.step("quiet", TaskSource.of("quiet"), task -> "");
    Job after = close.step("after", TaskSource.of("after"), task -> "");
    Job tidy = close.step("tidy", TaskSource.of("tidy"), task -> "" + task.results("mail").count());
    start(
        "a",
        close
            .workflow()
            .step(alert, Needs.failed(close.summary))
            .step(quiet, Needs.failed(close.fx))
            .step(after, Needs.all(quiet))
            .step(tidy, Needs.ended(close.mail), Needs.ended(after))
            .job());
    RunResult result = result(admin.trigger("close"));

    long run = result.runId();
    assertThat(result.state()).isEqualTo(RunState.FAILED);
    assertThat(states(admin, run))
        .isEqualTo(
            "fx succeeded, meter failed, invoice failed, mail failed, summary blocked, alert succeeded, quiet skipped, after skipped, tidy succeeded");
    assertThat(result.failures().get(0).error()).contains("1 task failed, 'bolt'", "bad data");
    assertThat(admin.problems().get(0).text())
        .startsWith("run #1 failed: step 'meter': 1 task failed");
    assertThat(admin.follow(run, "bolt").values())
        .extracting(task -> task.error().orElseThrow())
        .endsWith(
            "could not run: it waited for task 'bolt' of step 'meter', which failed",
            "could not run: it waited for task 'bolt' of step 'invoice', which did not run");
    assertThat(step(admin, run, "summary").note())
        .contains("could not run: it waited for step 'invoice', which failed");
    assertThat(admin.run(runOf(admin, run, "mail")).state()).isEqualTo(RunState.FAILED);
    assertThat(results(admin, run, "meter")).containsExactly("acme=1", "cask=3");
    assertThat(results(admin, run, "tidy")).containsExactly("tidy=2");
  }

  @Test
  void aSkippedStepFailsNothing() {
    Job alert = close.step("alert", TaskSource.of("alert"), task -> "");
    start("a", Workflow.named("close").step(close.fx).step(alert, Needs.failed(close.fx)).job());

    assertThat(result(admin.trigger("close")).toString())
        .contains("succeeded in", "1 tasks succeeded, 0 failed, 0 cancelled");
    assertThat(close.done).containsExactly("fx/fx");
  }

  @Test
  void aStepWhoseJobHasBecomeAWorkflowFailsWhetherOrNotItHadStarted() {
    Job started = close.step("started", plan -> plan.add("x"), task -> "");
    Job later = close.step("later", TaskSource.of("x"), task -> "");
    TaskSchedulerManager first =
        start("a", Workflow.named("close").step(started).step(later, Needs.ended(started)).job());
    admin.pauseJob("started");
    Run run = admin.trigger("close");
    await("the first step", () -> states(admin, run.id()).startsWith("started running"));
    first.close();
    start(
        "b",
        Workflow.named("started").step(close.fx).job(),
        Workflow.named("later").step(close.fx).job());
    admin.resumeJob("started");

    assertThat(result(run).state()).isEqualTo(RunState.FAILED);
    for (String name : List.of("started", "later")) {
      assertThat(step(admin, run.id(), name).note().orElseThrow())
          .contains("the job of step '" + name + "' has become a workflow");
    }
    assertThat(close.done).isEmpty();
  }

  @Test
  void aNameThatTheEarlierStepLacksFails() {
    close.tenants.remove("cask");
    start("a", close.workflow().job());
    long run = result(admin.trigger("close")).runId();

    TaskInfo task = admin.follow(run, "cask").get("mail");
    assertThat(task.state()).isEqualTo(TaskState.FAILED);
    assertThat(task.error())
        .contains("step 'invoice' has no task named 'cask', which this one needs");
    assertThat(close.done).contains("mail/acme", "summary/summary");
  }

  @Test
  void aStepWhosePlanningFailsBlocksThoseThatFollowIt() {
    Job meter =
        Job.named("meter")
            .tasks(
                plan -> {
                  throw new DoNotRetryException("no list");
                })
            .handler(task -> {})
            .build();
    start("a", Workflow.named("close").step(meter).step(close.mail, Needs.each(meter)).job());

    assertThat(states(admin, result(admin.trigger("close")).runId()))
        .isEqualTo("meter failed, mail blocked");
  }

  @Test
  void manyTasksPassThroughADiamondInOrderUnderLimitsAndAnOldSnapshot() throws Exception {
    Set<String> done = ConcurrentHashMap.newKeySet();
    Databases own = Databases.of(Map.of("x", database.dataSource(), "y", database.dataSource()));
    TaskSource names =
        new TaskSource() {
          @Override
          public void plan(TaskPlan plan) {
            boolean later = plan.deferredDatabase().isPresent();
            IntStream.range(later ? 5_200 : 0, later ? 5_300 : 5_200)
                .forEach(
                    i ->
                        plan.add(
                            i % 20 == 0
                                ? TaskSpec.named("t" + i).withDatabase("x")
                                : TaskSpec.named("t" + i)));
            if (!later) {
              plan.deferDatabase("y");
            }
          }

          @Override
          public Optional<Databases> databases() {
            return Optional.of(own);
          }
        };
    BiFunction<String, List<String>, Job.Builder> step =
        (name, needs) ->
            Job.named(name)
                .tasks(names)
                .handler(
                    task -> {
                      if (!needs.stream().allMatch(need -> done.contains(need + task.name()))
                          || !done.add(name + task.name())) {
                        throw new DoNotRetryException("too early, or twice");
                      }
                    });
    Job a = step.apply("a", List.of()).build();
    Job b = step.apply("b", List.of("a")).maxRunningPerDatabase(2).build();
    Job c = step.apply("c", List.of("a")).maxRunning(500).build();
    Job d = step.apply("d", List.of("b", "c")).build();
    Workflow diamond =
        Workflow.named("w")
            .step(d, Needs.each(b), Needs.each(c))
            .step(a)
            .step(b, Needs.each(a))
            .step(c, Needs.each(a));
    TaskSchedulerManager leader = start("a", node -> node.threads(16), diamond.job());
    start("b", node -> node.threads(16), diamond.job());

    try (Connection old = holding("SELECT pg_current_xact_id()")) {
      Run run = admin.trigger("w");
      await("some progress", () -> done.size() > 3_000);
      leader.close();
      for (int tasks = 5_300; tasks <= 4 * 5_300; tasks += 2_650) {
        int enough = tasks;
        await(enough + " tasks", () -> done.size() >= enough || run.state().isOver());
      }
      assertThat(result(run).succeeded()).as("%s", result(run)).isTrue();
      old.rollback();
    }
    assertThat(done).hasSize(4 * 5_300);
  }

  @Test
  void stepsShareTheFireTimeAndParametersAndOnFinishSeesTheirResults() {
    Job tell =
        Job.named("tell")
            .handler(task -> task.result(task.fireTime() + " " + task.parameters()))
            .build();
    Job fan =
        Job.named("fan")
            .tasks(
                plan ->
                    plan.results("meter")
                        .forEach(
                            left ->
                                plan.add(
                                    left.task() + "-" + plan.resultOf("fx").orElseThrow(),
                                    left.text())))
            .handler(task -> task.result(task.payload().orElseThrow()))
            .build();
    List<String> seen = new CopyOnWriteArrayList<>();
    start(
        "a",
        Workflow.named("close")
            .step(tell)
            .step(close.fx)
            .step(close.meter)
            .step(fan, Needs.all(close.meter), Needs.all(close.fx))
            .job()
            .onFinish(
                (task, result) -> {
                  seen.add(task.resultOf("tell").orElseThrow());
                  task.results("fan").forEach(left -> seen.add(left.task() + "=" + left.text()));
                }));
    Instant time = Instant.parse("2020-02-03T04:05:06Z");

    assertThat(
            result(admin.trigger(TriggerRequest.of("close").at(time).parameter("k", "v")))
                .succeeded())
        .isTrue();
    assertThat(seen).containsExactly(time + " {k=v}", "acme-2=1", "bolt-2=2", "cask-2=3");
  }

  @Test
  void resultsThatAreNotFinalAreRefused() {
    Job sum = close.step("sum", TaskSource.of("acme"), task -> "" + task.results("meter").count());
    Job stranger =
        close.step("stranger", TaskSource.of("acme"), task -> task.resultOf("meter").orElse(""));
    start(
        "a",
        Workflow.named("close")
            .step(close.meter)
            .step(sum, Needs.each(close.meter))
            .step(stranger)
            .job());
    RunResult result = result(admin.trigger("close"));

    assertThat(result.failures().get(0).error()).contains("may still be running; add Needs.all");
    assertThat(result.failures().get(1).error()).contains("which it does not wait for");
    assertThat(result(admin.trigger("stranger")).failures().get(0).error())
        .contains("not part of a workflow");
  }

  @Test
  void aResultThatIsYetToComeIsRefusedAndNotTakenForNone() {
    Job first = close.step("first", TaskSource.of("acme"), task -> "");
    Job other =
        close.step("other", TaskSource.of("bolt"), task -> task.resultOf("meter").orElse("none"));
    Job late = close.step("late", TaskSource.of("late"), task -> "1");
    Job blocked = close.step("blocked", TaskSource.of("blocked"), task -> "");
    Job count = close.step("count", TaskSource.of("n"), task -> "" + task.results("late").count());
    close.broken.add("fx/fx");
    CountDownLatch bolt = close.hold("meter/bolt");
    start(
        "a",
        Workflow.named("close")
            .step(close.fx)
            .step(close.meter)
            .step(first, Needs.each(close.meter))
            .step(other, Needs.all(first))
            .step(late, Needs.all(close.meter))
            .step(blocked, Needs.all(close.fx), Needs.all(late))
            .step(count, Needs.ended(blocked))
            .job());
    Run run = admin.trigger("close");
    await(
        "both readers",
        () ->
            states(admin, run.id())
                .matches(".*other (failed|succeeded).*count (failed|succeeded)"));
    bolt.countDown();
    result(run);

    assertThat(step(admin, run.id(), "other").note().orElse(""))
        .contains("a result of 'meter', which has yet to end");
    assertThat(step(admin, run.id(), "count").note().orElse(""))
        .contains("a result of 'late', which has yet to end");
    admin.retry(run.id());
    result(run);
    assertThat(results(admin, run.id(), "other")).containsExactly("bolt=2");
    assertThat(results(admin, run.id(), "count")).containsExactly("n=1");
  }

  @Test
  void aNodeThatOnlyCallsRunWorksForTheSteps() {
    TaskSchedulerManager node =
        cluster.node("a", builder -> builder.addJob(close.workflow().job().build()));
    Instant firing = Instant.parse("2021-01-01T02:00:00Z");

    assertThat(cluster.async(() -> node.run("close", firing)).join().succeeded()).isTrue();
    assertThat(node.run("close", firing).succeeded()).isTrue();
    assertThat(close.done).hasSize(11);
  }

  @Test
  void aHandlerMayAwaitAWorkflowOnANodeWithOneThread() {
    start(
        "a",
        node -> node.threads(1),
        close.workflow().job(),
        Job.named("outer").handler(task -> admin.trigger("close").await()));

    assertThat(result(admin.trigger("outer")).succeeded()).isTrue();
    assertThat(close.done).hasSize(11);
  }

  @Test
  void pauseReachesTheStepsAndOverlapKeepsRunsApart() {
    CountDownLatch slow = close.hold("fx/fx");
    start("a", close.workflow().job(), idle("probe"));
    Run run = admin.trigger("close");
    Run second = admin.trigger("close");
    await("metering", () -> states(admin, run.id()).startsWith("fx running, meter succeeded"));
    long fx = runOf(admin, run.id(), "fx");

    admin.pauseJob("close");
    await(
        "the step's pause",
        () ->
            admin.findRun(fx).orElseThrow().paused()
                && admin.progress(fx).orElseThrow().runningTasks() == 0);
    slow.countDown();
    probe();
    assertThat(close.done).hasSize(3);
    assertThat(second.state()).isEqualTo(RunState.WAITING);
    assertThatThrownBy(() -> admin.resumeRun(fx))
        .hasMessageContaining("the workflow's run " + run.id());

    admin.resumeJob("close");
    assertThat(result(second).succeeded()).isTrue();
    assertThat(close.done).hasSize(22);
  }

  @Test
  void cancelStopsEveryStepAndRetryGoesOn() {
    CountDownLatch slow = close.hold("meter/acme");
    start("a", close.workflow().job());
    Run run = admin.trigger("close");
    await("the others' mail", () -> close.done.containsAll(List.of("mail/bolt", "mail/cask")));

    admin.cancel(run.id());
    assertThat(result(run).state()).isEqualTo(RunState.CANCELLED);
    assertThat(states(admin, run.id()))
        .isEqualTo(
            "fx succeeded, meter cancelled, invoice cancelled, mail cancelled, summary cancelled");

    slow.countDown();
    admin.retry(run.id());
    assertThat(result(run).succeeded()).isTrue();
    assertThat(close.done).hasSize(11).doesNotHaveDuplicates();
  }

  @Test
  void theDeadlineCoversAllSteps() {
    close.hold("fx/fx");
    start("a", close.workflow().job().deadline(Duration.ofMillis(700)));
    RunResult result = result(admin.trigger("close"));

    assertThat(result.state()).isEqualTo(RunState.FAILED);
    assertThat(admin.findRun(runOf(admin, result.runId(), "fx")).orElseThrow().reason())
        .contains("its workflow was stopped: its deadline passed");
  }

  @Test
  void aRunKeepsItsGraphAndAStepThatNoNodeHasWaitsVisibly() {
    CountDownLatch slow = close.hold("fx/fx");
    Job old = close.step("old", TaskSource.of("old"), task -> "");
    Job added = close.step("added", TaskSource.of("added"), task -> "");
    TaskSchedulerManager first =
        start("a", Workflow.named("close").step(close.fx).step(old, Needs.all(close.fx)).job());
    Run run = admin.trigger("close");
    await("the first step", () -> states(admin, run.id()).startsWith("fx running"));

    start("b", Workflow.named("close").step(close.fx).step(added, Needs.all(close.fx)).job());
    first.close();
    slow.countDown();
    await(
        "the wait",
        () -> step(admin, run.id(), "old").note().equals(Optional.of("no live node has the job")));

    start("c", node -> node.addJob(old));
    assertThat(result(run).succeeded()).isTrue();
    assertThat(close.done).containsExactly("fx/fx", "old/old");
  }

  @Test
  void anOldReleaseNeitherRunsNorRetriesAStep() {
    close.broken.add("meter/bolt");
    start("a", close.workflow().job());
    database.execute(
        """
        WITH old AS (INSERT INTO muster_members (scheduler, name, threads, heartbeat, lease, joined_at)
                     VALUES ('billing', 'old', 1, '1s', '1h', '2020-01-01') RETURNING id)
        INSERT INTO muster_member_jobs SELECT id, scheduler, name, true, NULL, policies FROM old, muster_jobs WHERE name = 'invoice'""");
    Run run = admin.trigger("close");
    await(
        "the first steps", () -> states(admin, run.id()).startsWith("fx succeeded, meter failed"));
    assertThat(step(admin, run.id(), "invoice").note().orElseThrow()).contains("0.1.0");

    database.execute("DELETE FROM muster_members WHERE name = 'old'");
    assertThat(result(run).state()).isEqualTo(RunState.FAILED);
    for (long id : List.of(run.id(), runOf(admin, run.id(), "invoice"))) {
      database.execute(
          "UPDATE muster_tasks SET state = 'waiting', due_at = NULL WHERE run_id = ? AND state <> 'succeeded'",
          id);
      assertThatThrownBy(
              () ->
                  database.execute(
                      "UPDATE muster_runs SET state = 'waiting', finished_at = NULL WHERE id = ?",
                      id))
          .hasStackTraceContaining("belongs to a workflow");
    }
    admin.retry(run.id());
    assertThat(result(run).state()).isEqualTo(RunState.FAILED);
    assertThat(close.done).doesNotContain("invoice/bolt").doesNotHaveDuplicates();
  }

  @Test
  void aStepRefusesAScheduleOverride() {
    start("a", close.workflow().job());

    assertThatThrownBy(() -> admin.overrideSchedule("meter", daily()))
        .hasMessageContaining("is a step of workflow 'close'");
    admin.overrideSchedule("close", daily());
    assertThat(admin.findJob("close").orElseThrow().schedule()).isPresent();
  }
}
