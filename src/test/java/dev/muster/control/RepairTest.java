package dev.muster.control;

import static dev.muster.control.NightlyClose.results;
import static dev.muster.control.NightlyClose.runOf;
import static dev.muster.control.NightlyClose.states;
import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.HistoryEntry;
import dev.muster.admin.HistoryQuery;
import dev.muster.admin.RerunRequest;
import dev.muster.admin.StepInfo;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import dev.muster.job.TaskResult;
import dev.muster.job.TaskSource;
import dev.muster.job.TaskSpec;
import dev.muster.sweep.Sweep;
import dev.muster.workflow.Needs;
import dev.muster.workflow.Workflow;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Retry, mark and rerun apply exactly what they say, in workflows and plain jobs. */
@Tag("ci")
class RepairTest extends OnCluster {
  private NightlyClose close;

  @BeforeEach
  void newClose() {
    close = new NightlyClose();
  }

  @Test
  void retryRunsOnlyWhatFailedOrCouldNotRun() {
    Run run = finished("meter/bolt");
    assertThatThrownBy(() -> admin.retry(runOf(admin, run.id(), "meter")))
        .hasMessageContaining("run " + run.id() + "; retry that run");
    admin.retry(run.id());
    assertThat(result(run).state()).isEqualTo(RunState.FAILED);
    assertThat(close.done).isEmpty();

    close.broken.clear();
    admin.retry(run.id());
    assertThat(result(run).succeeded()).isTrue();
    assertThat(close.done)
        .containsExactlyInAnyOrder("meter/bolt", "invoice/bolt", "mail/bolt", "summary/summary");
    assertThat(results(admin, run.id(), "summary")).containsExactly("summary=12");
  }

  @Test
  void aMarkedTaskFreesWhatItHeldUpAndNoOtherIsRetried() {
    Run run = finished("meter/bolt", "meter/cask");
    close.broken.clear();
    long meter = runOf(admin, run.id(), "meter");

    admin.actingAs("ada", "test").markDone(meter, List.of("bolt"), "metered by hand");
    assertThat(result(run).state()).isEqualTo(RunState.FAILED);
    assertThat(close.done).containsExactly("invoice/bolt", "mail/bolt");
    assertThat(admin.follow(run.id(), "bolt").get("meter").error())
        .contains("marked as done: metered by hand");
    HistoryEntry entry = admin.history(HistoryQuery.all()).get(0);
    assertThat(
            entry.action() + " " + entry.actor().orElseThrow() + " " + entry.detail().orElseThrow())
        .isEqualTo("marked ada tasks 'bolt' of 'meter' as done: metered by hand");

    admin.markDone(meter, List.of("cask"), "closed account");
    assertThat(result(run).succeeded()).isTrue();
    assertThat(results(admin, run.id(), "summary")).containsExactly("summary=402");
  }

  @Test
  void aRerunOfNamedTasksFollowsThemOrNot() {
    Run run = finished();
    RerunRequest bolt = RerunRequest.of(run.id()).step("meter").tasks(List.of("bolt"));

    assertThat(admin.previewRerun(bolt)).containsExactly(entry("meter", 1L));
    assertThat(result(admin.rerun(bolt)).succeeded()).isTrue();
    assertThat(close.done).containsExactly("meter/bolt");

    close.done.clear();
    assertThat(admin.previewRerun(bolt.following(true)))
        .containsExactly(
            entry("meter", 1L), entry("invoice", 1L), entry("mail", 1L), entry("summary", 1L));
    assertThat(result(admin.rerun(bolt.following(true).reason("late usage"))).succeeded()).isTrue();
    assertThat(close.done)
        .startsWith("meter/bolt", "invoice/bolt")
        .containsOnlyOnce("mail/bolt", "summary/summary")
        .hasSize(4);
    assertThat(admin.history(HistoryQuery.all()).get(0).detail())
        .contains("tasks 'bolt' of 'meter', 'invoice', 'mail', 'summary': late usage");
    assertThat(admin.steps(run.id()))
        .extracting(StepInfo::totalTasks)
        .containsExactly(1L, 3L, 3L, 3L, 1L);
  }

  @Test
  void aRerunCountsAndFollowsWhatItsTasksAdded() {
    Job list =
        close.step(
            "list",
            TaskSource.of("a", "b"),
            task -> {
              if (task.name().equals("a") || task.name().equals("a+")) {
                task.addTask(TaskSpec.named(task.name() + "+"));
              }
              return "" + close.rate;
            });
    Job load =
        close.step("load", TaskSource.of("a++", "b"), task -> task.resultOf("list").orElseThrow());
    start("a", Workflow.named("close").step(list).step(load, Needs.each(list)).job());
    long run = result(admin.trigger("close")).runId();
    RerunRequest request = RerunRequest.of(run).step("list").tasks(List.of("a")).following(true);
    close.rate = 3;

    assertThat(admin.previewRerun(request)).containsExactly(entry("list", 3L), entry("load", 1L));
    assertThat(result(admin.rerun(request)).succeeded()).isTrue();
    assertThat(results(admin, run, "load")).containsExactly("a++=3", "b=2");
  }

  @Test
  void aRerunOfNamedTasksDoesNotResumeACancelledFollower() {
    close.hold("mail/bolt");
    start("a", close.workflow().job());
    Run run = admin.trigger("close");
    await("the sum", () -> states(admin, run.id()).endsWith("mail running, summary succeeded"));
    admin.cancel(runOf(admin, run.id(), "mail"));
    result(run);
    RerunRequest acme = RerunRequest.of(run.id()).step("meter").tasks(List.of("acme"));

    assertThatThrownBy(() -> admin.rerun(acme.following(true)))
        .hasMessageContaining("of job 'mail' was cancelled or cut short");
    assertThat(result(admin.rerun(acme)).state()).isEqualTo(RunState.FAILED);
    assertThat(close.done).doesNotContain("mail/bolt");
  }

  @Test
  void aRerunStepIsPlannedAfreshAndItsFollowersWaitForIt() {
    Run run = finished();
    close.rate = 3;
    close.broken.add("fx/fx");

    admin.rerun(RerunRequest.of(runOf(admin, run.id(), "fx")).following(true));
    assertThat(result(run).state()).isEqualTo(RunState.FAILED);
    assertThat(states(admin, run.id()))
        .isEqualTo("fx failed, meter succeeded, invoice blocked, mail blocked, summary blocked");
    assertThat(results(admin, run.id(), "invoice")).isEmpty();

    close.broken.clear();
    admin.retry(run.id());
    assertThat(result(run).succeeded()).isTrue();
    assertThat(results(admin, run.id(), "mail")).containsExactly("acme=3", "bolt=6", "cask=9");
    assertThat(close.done).hasSize(8).doesNotHaveDuplicates();

    close.done.clear();
    close.tenants.add("dune");
    assertThat(result(admin.rerun(RerunRequest.of(run.id()))).succeeded()).isTrue();
    assertThat(close.done).hasSize(13).doesNotHaveDuplicates();
    assertThat(results(admin, run.id(), "summary")).containsExactly("summary=30");
  }

  @Test
  void whatNeverRanFollowsARerunInAnyCase() {
    Run run = finished("fx/fx");
    close.broken.clear();

    assertThat(result(admin.rerun(RerunRequest.of(run.id()).step("fx"))).succeeded()).isTrue();
    assertThat(close.done).hasSize(8);
  }

  @Test
  void aPlainJobIsMarkedAndRerunFromItsBeginning() {
    start(
        "a",
        Job.named("plain")
            .tasks(tasks(3))
            .handler(
                task -> {
                  close.done.add(task.name() + task.lastCheckpoint().orElse(""));
                  task.checkpoint("!");
                  if (task.name().equals("t1")) {
                    task.addTask(TaskSpec.named("added"));
                  } else if (task.name().equals("t2")) {
                    throw new DoNotRetryException("no");
                  }
                }));
    Run run = admin.trigger("plain");
    result(run);
    close.done.clear();

    assertThat(result(admin.rerun(RerunRequest.of(run.id()).tasks(List.of("t1")))).toString())
        .contains("3 tasks succeeded, 1 failed");
    admin.markDone(run.id(), List.of("t2"), "by hand");
    assertThat(result(run).toString()).contains("succeeded in", "4 tasks succeeded, 0 failed");
    assertThat(close.done).containsExactly("t1", "added");

    assertThat(admin.previewRerun(RerunRequest.of(run.id()))).containsExactly(entry("plain", 4L));
    assertThat(result(admin.rerun(RerunRequest.of(run.id()))).toString())
        .contains("3 tasks succeeded, 1 failed");
    assertThat(close.done.subList(2, 6)).containsExactlyInAnyOrder("t1", "t2", "t3", "added");
  }

  @Test
  void aSweepIsAStepAndARerunWalksItAgain() {
    database.execute(
        "CREATE TABLE public.counts AS SELECT i AS id, 0 AS n FROM generate_series(1, 500) i; ALTER TABLE public.counts ADD PRIMARY KEY (id)");
    Job sweep =
        Sweep.over(Databases.of("main", database.dataSource()))
            .tables("counts")
            .job("bump", "UPDATE {table} SET n = n + 1 WHERE {range}")
            .build();
    Job sum =
        close.step(
            "sum",
            TaskSource.of("sum"),
            task -> "" + database.queryLong("SELECT sum(n) FROM counts"));
    start("a", Workflow.named("close").step(sweep).step(sum, Needs.all(sweep)).job());
    long run = result(admin.trigger("close")).runId();
    assertThat(results(admin, run, "sum")).containsExactly("sum=500");

    assertThat(result(admin.rerun(RerunRequest.of(run).step("bump").following(true))).succeeded())
        .isTrue();
    assertThat(results(admin, run, "sum")).containsExactly("sum=1000");
    assertThatThrownBy(() -> Workflow.named("w").step(sweep).step(sum, Needs.each(sweep)).job())
        .hasMessageContaining("is a sweep");
  }

  @Test
  void aResultCommitsWithATransactionInAnotherDatabaseAndARerunAppliesItAgain() {
    try (TestDatabase other = TestDatabase.create()) {
      other.execute("CREATE TABLE applied (n serial)");
      TaskSchedulerManager node =
          start(
              "a",
              Job.named("far")
                  .tasks(
                      Databases.of("other", other.dataSource()).withProgressTable().eachDatabase())
                  .handler(
                      task -> {
                        try (Statement insert = task.transaction().createStatement();
                            ResultSet row =
                                insert.executeQuery(
                                    "INSERT INTO applied DEFAULT VALUES RETURNING n")) {
                          row.next();
                          task.result("nº " + row.getInt(1));
                        }
                      }));
      Run run = admin.trigger("far");
      result(run);

      // As if its owner had died between the two databases' commits.
      database.execute(
          "UPDATE muster_tasks SET state = 'failed' WHERE kind = 'work'; UPDATE muster_runs SET state = 'failed'");
      admin.retry(run.id());
      assertThat(result(run).succeeded()).isTrue();
      assertThat(admin.results(run.id())).extracting(TaskResult::text).containsExactly("nº 1");

      assertThat(result(admin.rerun(RerunRequest.of(run.id()).tasks(List.of("other")))).succeeded())
          .isTrue();
      assertThat(admin.results(run.id())).extracting(TaskResult::text).containsExactly("nº 2");
      node.close();
    }
  }

  @Test
  void resultsAreBoundedAndStreamAcrossPages() {
    AtomicLong length = new AtomicLong();
    start(
        "a",
        Job.named("big")
            .tasks(tasks(2_500))
            .handler(
                task -> {
                  int n = Integer.parseInt(task.name().substring(1));
                  task.progress(1, 1);
                  if (n <= 41 || n > 2_400) {
                    task.result("x".repeat(n <= 40 ? 65_536 : n == 41 ? 65_537 : 1));
                  }
                })
            .onFinish(
                (task, result) ->
                    length.set(task.results("big").mapToLong(left -> left.text().length()).sum())));
    RunResult result = result(admin.trigger("big"));

    assertThat(result.failures())
        .singleElement()
        .asString()
        .contains("t41", "65537 bytes and the limit is 65536");
    assertThat(length).hasValue(40 * 65_536 + 100);
  }

  @Test
  void aRefusedRepairNamesTheFixAndChangesNothing() {
    Run run = finished("meter/bolt");
    long meter = runOf(admin, run.id(), "meter");
    RerunRequest whole = RerunRequest.of(run.id());

    assertThatThrownBy(() -> admin.rerun(whole.step("metre")))
        .hasMessageContaining("its steps are 'fx', 'meter'");
    assertThatThrownBy(() -> admin.rerun(whole.step("summary")))
        .hasMessageContaining("nothing to run again");
    assertThatThrownBy(() -> admin.rerun(whole.tasks(List.of("bolt"))))
        .hasMessageContaining("whose tasks are in its steps");
    assertThatThrownBy(() -> admin.rerun(whole.step("meter").tasks(List.of("acme", "zed"))))
        .hasMessageContaining("no task 'zed'");
    assertThatThrownBy(() -> admin.markDone(meter, List.of("bolt", "acme"), "x"))
        .hasMessageContaining("only a failed task");
    assertThatThrownBy(() -> admin.markDone(meter, List.of("bolt"), " "))
        .hasMessageContaining("reason is empty");
    assertThat(admin.history(HistoryQuery.all()))
        .extracting(HistoryEntry::action)
        .containsOnly("joined");

    close.hold("meter/bolt");
    admin.retry(run.id());
    assertThatThrownBy(() -> admin.rerun(whole)).hasMessageContaining("wait until it is over");
    admin.cancel(run.id());
    result(run);
    assertThatThrownBy(() -> admin.rerun(whole.step("fx")))
        .hasMessageContaining("would resume the rest");
    assertThat(close.done).isEmpty();
  }

  @Test
  void aRerunOfAStepWhoseNeedsAreNoLongerMetIsRefused() {
    Job alert = close.step("alert", TaskSource.of("acme"), task -> "sent");
    Job sum = close.step("sum", TaskSource.of("sum"), task -> "");
    close.broken.add("fx/fx");
    start(
        "a",
        Workflow.named("close")
            .step(close.fx)
            .step(close.meter)
            .step(alert, Needs.failed(close.fx), Needs.each(close.meter))
            .step(sum, Needs.all(close.fx))
            .job());
    Run run = admin.trigger("close");
    result(run);
    RerunRequest whole = RerunRequest.of(run.id());
    assertThat(admin.previewRerun(whole.step("alert"))).containsExactly(entry("alert", 1L));
    close.broken.clear();
    admin.retry(run.id());
    assertThat(result(run).succeeded()).isTrue();

    for (RerunRequest request :
        List.of(
            whole.step("alert"),
            whole.step("alert").tasks(List.of("acme")),
            whole.step("meter").following(true))) {
      assertThatThrownBy(() -> admin.rerun(request))
          .hasMessageContaining(
              "'alert' would not run again: it has Needs.failed of step 'fx', which is now in state succeeded");
    }
    assertThat(results(admin, run.id(), "alert")).containsExactly("acme=sent");

    close.broken.add("fx/fx");
    result(admin.rerun(whole.step("fx")));
    assertThatThrownBy(() -> admin.previewRerun(whole.step("sum")))
        .hasMessageContaining("Needs.all of step 'fx', which is now in state failed");
  }

  @Test
  void aRemovedStepIsNamedAndARerunThatHasItIsRefused() {
    Job old = close.step("old", TaskSource.of("old"), task -> "");
    close.broken.add("fx/fx");
    TaskSchedulerManager first =
        start("a", Workflow.named("close").step(close.fx).step(old, Needs.all(close.fx)).job());
    Run run = admin.trigger("close");
    result(run);
    first.close();
    close.broken.clear();
    start("b", Workflow.named("close").step(close.fx).job());
    admin.removeJob("old");
    admin.retry(run.id());
    result(run);

    String why = "the job of step 'old' has been removed";
    assertThat(admin.problems()).anySatisfy(problem -> assertThat(problem.text()).contains(why));
    RerunRequest whole = RerunRequest.of(run.id());
    assertThatThrownBy(() -> admin.rerun(whole)).hasMessageContaining(why);
    assertThatThrownBy(() -> admin.rerun(whole.step("fx").following(true)))
        .hasMessageContaining(why);
    assertThat(admin.previewRerun(whole.step("fx"))).containsExactly(entry("fx", 1L));
    assertThat(close.done).containsExactly("fx/fx");
  }

  @Test
  void neitherASweepsRangeNorOnFinishIsMarkedAsDone() {
    database.execute(
        "CREATE TABLE public.zeros (id int PRIMARY KEY, n int); INSERT INTO public.zeros VALUES (1, 0)");
    start(
        "a",
        Sweep.over(Databases.of("main", database.dataSource()))
            .tables("zeros")
            .job("divide", "UPDATE {table} SET n = 1 / n WHERE {range}")
            .retry(RetryPolicy.NONE)
            .onFinish(
                (task, result) -> {
                  throw new DoNotRetryException("no");
                }));
    RunResult result = result(admin.trigger("divide"));
    long run = result.runId();

    assertThatThrownBy(() -> admin.markDone(run, List.of(result.failures().get(0).task()), "x"))
        .hasMessageContaining("would count as swept");
    database.execute("DELETE FROM muster_swept_tables"); // as if 0.1.0 had planned it
    assertThatThrownBy(() -> admin.markDone(run, List.of(result.failures().get(0).task()), "x"))
        .hasMessageContaining("would count as swept");
    assertThatThrownBy(() -> admin.markDone(run, List.of(result.failures().get(1).task()), "x"))
        .hasMessageContaining("stands for onFinish")
        .hasMessageEndingWith("retry run " + run);
    assertThat(admin.progress(run).orElseThrow().failedTasks()).isEqualTo(2);
  }

  private Run finished(String... broken) {
    close.broken.addAll(List.of(broken));
    start("a", close.workflow().job());
    Run run = admin.trigger("close");
    assertThat(result(run).succeeded()).isEqualTo(broken.length == 0);
    close.done.clear();
    return run;
  }
}
