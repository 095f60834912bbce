package dev.muster.control;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.TaskSchedulerManager;
import dev.muster.event.ClusterListener;
import dev.muster.event.RunEvent;
import dev.muster.job.Job;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import dev.muster.job.TaskSource;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A short list of task names is written as the run starts, and needs no planning. */
class FixedListTest extends OnCluster {
  @Test
  void namesAreStoredExactlyAndInOrderWithNoPlanningTask() {
    List<String> names = List.of("z", "quo\"te", "back\\slash", "100%s", "схема 表", "null", "a");
    start("a", idle("job").tasks(TaskSource.of(names)));

    Run run = admin.trigger("job");

    assertThat(result(run).succeededTasks()).isEqualTo(names.size());
    assertThat(names(run)).isEqualTo(names);
  }

  @Test
  void emptyListAndLongListArePlanned() {
    start(
        "a",
        idle("none").tasks(tasks(0)),
        idle("most").tasks(tasks(100)),
        idle("more").tasks(tasks(101)));

    Run most = admin.trigger("most");
    Run more = admin.trigger("more");

    assertThat(result(admin.trigger("none")).succeeded()).isTrue();
    assertThat(result(most).succeededTasks()).isEqualTo(100);
    assertThat(result(more).succeededTasks()).isEqualTo(101);
    assertThat(names(most)).doesNotContain("(plan)");
    assertThat(names(more)).contains("(plan)");
  }

  @Test
  void listenersHearOnceThatTheRunBeganAndOnceThatItClosed() {
    List<RunState> heard = new CopyOnWriteArrayList<>();
    ClusterListener listener =
        new ClusterListener() {
          @Override
          public void onRun(RunEvent event) {
            heard.add(event.state());
          }
        };
    Job.Builder job =
        Job.named("job")
            .tasks(tasks(20))
            .retry(RetryPolicy.attempts(2).withBackoff(Duration.ZERO, Duration.ZERO))
            .handler(task -> assertThat(task.attempt()).isEqualTo(2));
    start("a", node -> node.addListener(listener), job);
    start("b", node -> node.addListener(listener), job);

    admin.trigger("job");

    await("the close", () -> heard.contains(RunState.SUCCEEDED));
    assertThat(heard).containsExactlyInAnyOrder(RunState.RUNNING, RunState.SUCCEEDED);
  }

  @Test
  void runsTakeTheNewestNodesListAndARollbackRestoresTheOld() {
    start("old", idle("job").tasks(TaskSource.of("a", "b")));
    assertThat(namesOfANewRun()).containsExactly("a", "b");

    TaskSchedulerManager next = start("new", idle("job").tasks(TaskSource.of("b", "c")));
    assertThat(namesOfANewRun()).containsExactly("b", "c");

    next.close();
    await("the old list", () -> namesOfANewRun().equals(List.of("a", "b")));
  }

  @Test
  void listThatBecomesASourceIsPlanned() {
    start("old", idle("job").tasks(TaskSource.of("a"))).close();
    start("new", idle("job").tasks(plan -> plan.add("found")));

    assertThat(namesOfANewRun()).containsExactly("(plan)", "found");
  }

  @Test
  void retryAfterADeployRepeatsOnlyTheFailedTaskOfTheOldList() {
    TaskSchedulerManager old =
        start(
            "old",
            Job.named("job")
                .tasks(TaskSource.of("good", "bad"))
                .retry(RetryPolicy.NONE)
                .handler(task -> assertThat(task.name()).isEqualTo("good")));
    Run run = admin.trigger("job");
    assertThat(result(run).failedTasks()).isOne();
    old.close();
    List<String> ran = new CopyOnWriteArrayList<>();
    start(
        "new",
        Job.named("job").tasks(TaskSource.of("other")).handler(task -> ran.add(task.name())));

    admin.retry(run.id());

    assertThat(result(run).succeededTasks()).isEqualTo(2);
    assertThat(ran).containsExactly("bad");
  }

  @Test
  void runThatWasCancelledBeforeItStartedGetsItsTasksOnRetry() {
    start("a", gated("job").tasks(tasks(2)));
    admin.trigger("job");
    Run waiting = admin.trigger("job");
    admin.cancel(waiting.id());
    gate.open();

    admin.retry(waiting.id());

    assertThat(result(waiting).succeededTasks()).isEqualTo(2);
  }

  @Test
  void slowSourcesDelayNeitherAListNorAnotherSource() throws InterruptedException {
    CountDownLatch planning = new CountDownLatch(12);
    CountDownLatch answer = new CountDownLatch(1);
    TaskSource slow =
        plan -> {
          planning.countDown();
          answer.await();
          plan.add("late");
        };
    start(
        "a",
        idle("slow").tasks(slow).overlap(OverlapPolicy.ALLOW),
        idle("listed"),
        idle("quick").tasks(plan -> plan.add("found")));
    try {
      IntStream.range(0, 12).forEach(i -> admin.trigger("slow"));
      assertThat(planning.await(1, TimeUnit.MINUTES)).isTrue();

      assertThat(result(admin.trigger("listed")).succeededTasks()).isOne();
      assertThat(result(admin.trigger("quick")).succeededTasks()).isOne();
      assertThat(runs("slow", RunState.PLANNING)).hasSize(12);
    } finally {
      answer.countDown();
    }
    awaitRuns("slow", RunState.SUCCEEDED, 12);
  }

  private List<String> namesOfANewRun() {
    Run run = admin.trigger("job");
    assertThat(result(run).succeeded()).isTrue();
    return names(run);
  }

  private List<String> names(Run run) {
    return database.queryStrings(
        "SELECT name FROM muster_tasks WHERE run_id = ? ORDER BY id", run.id());
  }
}
