package dev.muster.control;

import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.RunInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskQuery;
import dev.muster.admin.TaskState;
import dev.muster.fixture.TestCluster;
import dev.muster.job.Job;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class NestedAwaitTest extends OnCluster {
  @Test
  void handlersThatHoldEveryThreadAndAwaitRunsTwoDeepProceed() {
    CyclicBarrier everyThread = new CyclicBarrier(4);
    start(
        "a",
        Job.named("outer")
            .tasks(tasks(8))
            .handler(
                task -> {
                  everyThread.await(1, TimeUnit.MINUTES);
                  runToSuccess("middle");
                }),
        Job.named("middle").overlap(OverlapPolicy.ALLOW).handler(task -> runToSuccess("inner")),
        idle("inner").tasks(plan -> plan.add("planned")).overlap(OverlapPolicy.QUEUE));

    assertThat(result(admin.trigger("outer")).succeededTasks()).isEqualTo(8);
    assertThat(runs("middle", RunState.SUCCEEDED)).hasSize(8);
    assertThat(runs("inner", RunState.SUCCEEDED)).hasSize(8);
  }

  @Test
  void handlersOnTwoNodesThatAwaitEachOthersJobsProceed() {
    CyclicBarrier both = new CyclicBarrier(2);
    for (List<String> names : List.of(List.of("a", "b"), List.of("b", "a"))) {
      start(
          names.get(0),
          node -> node.threads(1),
          Job.named("outer-" + names.get(0))
              .handler(
                  task -> {
                    both.await(1, TimeUnit.MINUTES);
                    runToSuccess("inner-" + names.get(1));
                  }),
          idle("inner-" + names.get(0)));
    }

    List<Run> outer = List.of(admin.trigger("outer-a"), admin.trigger("outer-b"));

    assertThat(outer).allMatch(run -> result(run).succeeded());
  }

  @Test
  void aRunFailsWithTheCauseIfThoseWhoAwaitItHoldEveryConnection() {
    Job outer =
        Job.named("outer")
            .handler(
                task -> {
                  task.transaction().createStatement().execute("SELECT 1");
                  admin.trigger("inner").await();
                })
            .build();
    try (var small = TestCluster.feature(database.pool(5));
        var node =
            TaskSchedulerManager.builder(TestCluster.SCHEDULER, small)
                .addJob(outer)
                .addJob(
                    Job.named("inner")
                        .handler(task -> task.transaction().createStatement().execute("SELECT 1"))
                        .build())
                .build()) {
      node.start();

      result(admin.trigger("outer"));

      assertThat(admin.run(runs("inner").get(0).id()).await().failures().get(0).error())
          .contains("can get no connection", "enlarge the pool");
    }
  }

  @Test
  void lentThreadServesOnlyTheAwaitedRun() {
    start(
        "a",
        node -> node.threads(1),
        Job.named("outer").handler(task -> runToSuccess("inner")),
        gated("inner").tasks(tasks(3)),
        idle("other"));
    Run outer = admin.trigger("outer");
    gate.awaitEntered(1);
    Run other = admin.trigger("other");
    start("b", idle("probe"));
    probe();

    assertThat(gate.entered).hasSize(1);
    assertThat(count(other, TaskState.WAITING)).isOne();
    gate.open();
    assertThat(result(outer).succeeded()).isTrue();
    assertThat(result(other).succeeded()).isTrue();
  }

  @Test
  void awaitingOnesOwnRunFailsAtOnceWithTheCause() {
    start("a", Job.named("job").handler(task -> admin.run(task.runId()).await()));

    Run run = admin.trigger("job");

    assertThat(result(run).failures().get(0).error()).contains("awaits its own run", "onFinish");
    assertThat(admin.tasks(TaskQuery.ofRun(run.id())))
        .extracting(TaskInfo::failures)
        .containsExactly(1);
  }

  @Test
  void awaitingALaterRunOfTheSameJobFailsWithTheCause() {
    start("a", awaitingItsSuccessor());

    assertThat(result(admin.trigger("job")).failures().get(0).error())
        .contains("awaits a later run of its own job", "OverlapPolicy.ALLOW");
    assertThat(awaitRuns("job", RunState.SUCCEEDED, 1))
        .extracting(RunInfo::number)
        .containsExactly(2L);
  }

  @Test
  void awaitingALaterRunOfAJobThatMayOverlapProceeds() {
    start("a", node -> node.threads(1), awaitingItsSuccessor().overlap(OverlapPolicy.ALLOW));

    assertThat(result(admin.trigger("job")).succeeded()).isTrue();
    assertThat(runs("job", RunState.SUCCEEDED)).hasSize(2);
  }

  @Test
  void awaitingARunThatTheWaitersOwnLimitKeepsOutFailsWithTheCause() {
    start("a", awaitingItsSuccessor().overlap(OverlapPolicy.ALLOW).maxRunning(1));

    assertThat(result(admin.trigger("job")).failures().get(0).error())
        .contains("awaits another run of its own job", "maxRunning(1)");
    awaitRuns("job", RunState.SUCCEEDED, 1);
  }

  private Job.Builder awaitingItsSuccessor() {
    return Job.named("job")
        .handler(
            task -> {
              if (task.runNumber() == 1) {
                runToSuccess("job");
              }
            });
  }

  private void runToSuccess(String job) {
    assertThat(admin.trigger(job).await().succeeded()).isTrue();
  }
}
