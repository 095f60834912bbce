package dev.muster;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.event.ClusterListener;
import dev.muster.event.LeaderEvent;
import dev.muster.event.RunEvent;
import dev.muster.event.TaskEvent;
import dev.muster.fixture.TestCluster;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.HandlerWrapper;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import dev.muster.job.TaskFailure;
import dev.muster.job.TaskSource;
import dev.muster.job.TaskSpec;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class HandlerTest {
  private static final RetryPolicy QUICK =
      RetryPolicy.attempts(3).withBackoff(Duration.ofMillis(10), Duration.ofMillis(20));

  private final TestCluster cluster = new TestCluster();
  private final List<String> seen = new CopyOnWriteArrayList<>();

  @AfterEach
  void close() {
    cluster.close();
  }

  @Test
  void retriesUntilThePolicyRunsOutAndReportsTheFailure() {
    RunResult result =
        run(
            Job.named("j")
                .retry(QUICK)
                .tasks(TaskSource.of("good", "flaky", "bad"))
                .handler(
                    task -> {
                      seen.add(task.name() + task.attempt());
                      if (task.name().equals("bad")
                          || (task.name().equals("flaky") && task.attempt() == 1)) {
                        throw new IOException("no luck");
                      }
                    }));

    assertThat(seen).containsExactlyInAnyOrder("good1", "flaky1", "flaky2", "bad1", "bad2", "bad3");
    assertThat(result.state()).isEqualTo(RunState.FAILED);
    assertThat(List.of(result.succeededTasks(), result.failedTasks(), result.cancelledTasks()))
        .containsExactly(2L, 1L, 0L);
    assertThat(result.duration()).isPositive();
    assertThat(result.failures()).singleElement().hasToString("bad: java.io.IOException: no luck");
  }

  @Test
  void backOffDoublesWithJitterUpToItsLimit() {
    RetryPolicy policy =
        RetryPolicy.attempts(10_000).withBackoff(Duration.ofSeconds(1), Duration.ofSeconds(60));
    assertThat(policy.delayAfter(1).orElseThrow().toMillis()).isBetween(750L, 1_000L);
    assertThat(policy.delayAfter(4).orElseThrow().toMillis()).isBetween(6_000L, 8_000L);
    assertThat(policy.delayAfter(9_999).orElseThrow().toMillis()).isBetween(45_000L, 60_000L);
    assertThat(policy.delayAfter(10_000)).isEmpty();
    assertThat(IntStream.range(0, 50).mapToObj(i -> policy.delayAfter(6)).distinct().count())
        .isGreaterThan(1);
  }

  @Test
  void doNotRetryFailsAtOnceEvenAsACause() {
    RunResult result =
        run(
            Job.named("j")
                .retry(QUICK)
                .handler(
                    task -> {
                      seen.add(task.name());
                      throw new IllegalStateException(
                          "wrapped", new DoNotRetryException("no such customer"));
                    }));

    assertThat(seen).containsExactly("j");
    assertThat(result.failures().get(0).error()).contains("wrapped", "no such customer");
  }

  @Test
  void anErrorOrAHostileMessageFailsThatTaskAlone() {
    RunResult result =
        run(
            Job.named("j")
                .retry(RetryPolicy.NONE)
                .tasks(TaskSource.of("error", "huge", "nul", "rude", "interrupt", "fine"))
                .handler(
                    task -> {
                      switch (task.name()) {
                        case "error" -> throw new StackOverflowError();
                        case "huge" -> throw new IllegalStateException("x".repeat(5_000_000));
                        case "nul" -> throw new IllegalStateException("a\0b\u001b[31m\n\ud800");
                        case "rude" ->
                            throw new IllegalStateException() {
                              @Override
                              public String getMessage() {
                                throw new UnsupportedOperationException();
                              }
                            };
                        case "interrupt" -> Thread.currentThread().interrupt();
                        default -> seen.add(task.name());
                      }
                    }));

    assertThat(result.succeededTasks()).isEqualTo(2);
    assertThat(result.failures())
        .extracting(TaskFailure::task)
        .containsExactly("error", "huge", "nul", "rude");
    assertThat(result.failures().get(1).error()).hasSize(2_000);
    assertThat(result.failures().get(2).error()).endsWith("a\\u0000b\\u001b[31m\\n\\ud800");
  }

  @Test
  void theNextAttemptSeesTheCheckpoint() {
    RunResult result =
        run(
            Job.named("j")
                .retry(QUICK)
                .handler(
                    task -> {
                      seen.add(task.lastCheckpoint().orElse("none"));
                      task.checkpoint("a" + task.attempt());
                      task.checkpoint("b" + task.attempt());
                      if (task.attempt() < 3) {
                        throw new IOException();
                      }
                    }));

    assertThat(result.succeeded()).isTrue();
    assertThat(seen).containsExactly("none", "b1", "b2");
  }

  @Test
  void aSuspendedTaskReturnsAtItsInstantAndSpendsNoAttempt() {
    RunResult result =
        run(
            Job.named("j")
                .retry(RetryPolicy.NONE)
                .handler(
                    task -> {
                      Instant now =
                          Instant.ofEpochMilli(
                              cluster
                                  .database()
                                  .queryLong("SELECT (extract(epoch FROM now()) * 1000)::bigint"));
                      if (task.lastCheckpoint().isEmpty()) {
                        task.checkpoint(now.plusMillis(300).toString());
                        task.suspendUntil(now.plusMillis(300));
                      } else {
                        seen.add(
                            task.attempt()
                                + " "
                                + now.isBefore(Instant.parse(task.lastCheckpoint().orElseThrow())));
                      }
                    }));

    assertThat(result.succeeded()).isTrue();
    assertThat(seen).containsExactly("1 false");
  }

  @Test
  void progressIsStoredAndKeepsATaskFromLookingHung() {
    RunResult result =
        run(
            Job.named("j")
                .stallTimeout(Duration.ofSeconds(3))
                .handler(
                    task -> {
                      seen.add(task.name());
                      await(
                          "the claim outlives the stall timeout",
                          () -> {
                            task.progress(1, 7);
                            return cluster
                                .database()
                                .queryBoolean(
                                    "SELECT max(claimed_at) < now() - interval '4 s' FROM muster.muster_tasks");
                          });
                      task.progress(7, 7);
                    }));

    assertThat(seen).hasSize(1);
    assertThat(result.succeeded()).isTrue();
    assertThat(
            cluster
                .database()
                .queryString(
                    "SELECT done || '/' || total FROM muster.muster_reports WHERE total > 0"))
        .isEqualTo("7/7");
  }

  @Test
  void aLargePlanStreamsWithItsPayloads() {
    Map<String, Integer> sizes = new ConcurrentHashMap<>();
    RunResult result =
        run(
            Job.named("j")
                .tasks(
                    plan -> {
                      IntStream.range(0, 12_000).forEach(i -> plan.add("t" + i, "p" + i));
                      plan.add("large \"{,}\\", "é".repeat(500_000));
                      plan.add("empty", "");
                      plan.add("none");
                    })
                .handler(
                    task ->
                        sizes.merge(
                            task.name(),
                            task.payload().map(String::length).orElse(-1),
                            (a, b) -> -2)));

    assertThat(result.succeededTasks()).isEqualTo(12_003);
    assertThat(sizes)
        .hasSize(12_003)
        .doesNotContainValue(-2)
        .containsEntry("t11999", 6)
        .containsEntry("large \"{,}\\", 500_000)
        .containsEntry("empty", 0)
        .containsEntry("none", -1);
  }

  @Test
  void aTaskMayAdd64MebibytesBetweenCheckpointsAndNoMore() {
    String payload = "x".repeat(1 << 18);
    AtomicInteger added = new AtomicInteger();
    RunResult result =
        run(
            Job.named("j")
                .handler(
                    task -> {
                      while (added.get() < 300) {
                        task.addTask(TaskSpec.named("t" + added).withPayload(payload));
                        added.incrementAndGet();
                      }
                    }));
    assertThat(result.failures()).singleElement().asString().contains("64 MiB");
    assertThat(added).hasValue(255);
  }

  @Test
  void aDatabaseNameWithoutDatabasesIsALabelAtEveryAttempt() {
    RunResult result =
        run(
            Job.named("j")
                .retry(QUICK)
                .tasks(plan -> plan.add(TaskSpec.named("t").withDatabase("eu")))
                .handler(
                    task -> {
                      seen.add(task.database().orElseThrow() + task.lastCheckpoint().orElse(""));
                      task.checkpoint("1");
                      if (task.attempt() == 1) {
                        throw new IOException("no luck");
                      }
                    }));
    assertThat(result.state()).isEqualTo(RunState.SUCCEEDED);
    assertThat(seen).containsExactly("eu", "eu1");
  }

  @Test
  void halfAPlanNeverRunsAndTheNextAttemptRemovesIt() {
    AtomicInteger attempts = new AtomicInteger();
    RunResult result =
        run(
            Job.named("j")
                .retry(QUICK)
                .tasks(
                    plan -> {
                      if (attempts.incrementAndGet() == 1) {
                        IntStream.range(0, 6_000).forEach(i -> plan.add("half" + i));
                        throw new IOException();
                      }
                      plan.add("whole");
                    })
                .handler(task -> seen.add(task.name())));

    assertThat(seen).containsExactly("whole");
    assertThat(List.of(result.succeededTasks(), result.cancelledTasks())).containsExactly(1L, 0L);
  }

  @Test
  void aNameTwiceInALargePlanFailsTheRunBeforeAnyTask() {
    RunResult result =
        run(
            Job.named("j")
                .tasks(plan -> IntStream.range(0, 6_001).forEach(i -> plan.add("t" + i % 6_000)))
                .handler(task -> seen.add(task.name())));

    assertThat(seen).isEmpty();
    assertThat(result.failures().get(0).error()).contains("two tasks named 't0'");
  }

  @Test
  void wrappersNestAndListenersHearEverything() {
    List<String> heard = new CopyOnWriteArrayList<>();
    Job job =
        Job.named("j")
            .retry(QUICK)
            .handler(
                task -> {
                  seen.add("handler");
                  if (task.attempt() == 1) {
                    throw new IOException();
                  }
                })
            .build();
    ClusterListener listener =
        new ClusterListener() {
          @Override
          public void onRun(RunEvent event) {
            heard.add("run " + event.state());
          }

          @Override
          public void onTask(TaskEvent event) {
            heard.add(event.task() + " " + event.type());
          }

          @Override
          public void onLeader(LeaderEvent event) {
            heard.add(event.node() + " " + event.elected());
            throw new IllegalStateException("a listener's fault harms no one");
          }
        };
    TaskSchedulerManager node =
        cluster.start(
            "a",
            builder ->
                builder
                    .addJob(job)
                    .addListener(listener)
                    .addWrapper(noting("outer"))
                    .addWrapper(noting("inner")));

    result(node.trigger("j"));
    await("the close is heard", () -> heard.contains("run SUCCEEDED"));
    node.close();

    assertThat(seen).containsExactly("outer", "inner", "handler", "outer", "inner", "handler");
    assertThat(heard)
        .containsExactlyInAnyOrder(
            "a true",
            "run RUNNING",
            "j STARTED",
            "j RETRYING",
            "j STARTED",
            "j SUCCEEDED",
            "run SUCCEEDED",
            "a false");
  }

  @Test
  void twoSchedulersInOneSchemaDoNotDisturbEachOther() {
    CountDownLatch release = new CountDownLatch(1);
    TaskSchedulerManager billing =
        cluster.start(
            "a",
            Job.named("j")
                .handler(
                    task -> {
                      seen.add("billing");
                      release.await();
                    })
                .build());
    Run blocked = billing.trigger("j");
    await("billing's task runs", () -> !seen.isEmpty());

    try (var other =
        TaskSchedulerManager.builder("other", cluster.distribute())
            .nodeName("a")
            .addJob(Job.named("j").handler(task -> seen.add("other")).build())
            .build()) {
      assertThat(other.run("j").runNumber()).isEqualTo(1);
      assertThat(other.run("j").runNumber()).isEqualTo(2);
    }
    assertThat(blocked.state()).isEqualTo(RunState.RUNNING);
    assertThat(billing.isLeader()).isTrue();
    release.countDown();

    assertThat(result(blocked).runNumber()).isEqualTo(1);
    assertThat(seen).containsExactly("billing", "other", "other");
  }

  private HandlerWrapper noting(String name) {
    return (task, next) -> {
      seen.add(name);
      next.handle(task);
    };
  }

  private RunResult run(Job.Builder job) {
    return result(cluster.start("a", job.build()).trigger("j"));
  }

  @Test
  void tasksThatKeepSuspendingDoNotKeepFreshOnesOut() {
    Job job =
        Job.named("j")
            .tasks(TaskSource.of("waits", "awaited"))
            .handler(
                task -> {
                  seen.add(task.name());
                  if (!seen.contains("awaited")) {
                    task.suspendFor(Duration.ZERO);
                  }
                  // Its neighbour's turn would otherwise come while this outcome is being written.
                  cluster
                      .database()
                      .execute(
                          "INSERT INTO muster.muster_tasks (run_id, name, due_at) SELECT ?, 'waits', now() WHERE ?",
                          task.runId(),
                          seen.size() <= 3);
                })
            .build();

    assertThat(
            result(cluster.start("a", builder -> builder.addJob(job).threads(1)).trigger("j"))
                .succeeded())
        .isTrue();
    assertThat(seen.indexOf("awaited")).isLessThan(3);
  }

  @Test
  void aWrapperThatSkipsTheHandlerFailsTheTask() {
    Job job = Job.named("j").handler(task -> {}).build();
    RunResult result =
        result(
            cluster
                .start("a", builder -> builder.addJob(job).addWrapper((task, next) -> {}))
                .trigger("j"));

    assertThat(result.failures().get(0).error()).contains("without calling next.handle");
  }
}
