package dev.muster.queue;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.admin.BlockedGroup;
import dev.muster.admin.JobInfo;
import dev.muster.admin.JobProblem;
import dev.muster.admin.QueueInfo;
import dev.muster.admin.RunProgress;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskQuery;
import dev.muster.admin.TaskQueueInfo;
import dev.muster.admin.TaskState;
import dev.muster.admin.WaitReason;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.metrics.MusterMetrics;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What {@code Admin}, and the metrics that rest on it, say of queues. */
@Tag("ci")
class QueueViewsTest extends OnQueue {
  private static final Duration HOUR = Duration.ofHours(1);

  @Test
  void countsEachStateAndTheRate() {
    CountDownLatch release = new CountDownLatch(1);
    node(
        "a",
        MAIL.job(
            (task, payload) -> {
              if (payload.equals("bad")) {
                throw new DoNotRetryException("no address");
              } else if (payload.equals("slow")) {
                release.await();
              }
            }));
    try {
      admin.enqueue(many(30, i -> MAIL.task("good")));
      admin.enqueue(
          List.of(
              MAIL.task("bad"),
              MAIL.task("later").after(HOUR),
              MAIL.task("later").after(HOUR),
              MAIL.task("slow").group("g")));
      awaitState("succeeded", 30);
      awaitState("failed", 1);
      awaitState("running", 1);
      assertThat(mail().oldestWait()).isZero();
      admin.enqueue(
          many(3, i -> MAIL.task("behind").group("g").at(Instant.parse("2001-01-01T00:00:00Z"))));
      database.execute(
          "UPDATE muster_tasks SET enqueued_at = enqueued_at - interval '10 minutes' WHERE payload = 'behind'");

      TaskQueueInfo queue = mail();
      assertThat(
              List.of(
                  queue.readyTasks(),
                  queue.delayedTasks(),
                  queue.runningTasks(),
                  queue.failedTasks(),
                  queue.blockedGroups()))
          .containsExactly(3L, 2L, 1L, 1L, 0L);
      assertThat(queue.oldestWait()).isBetween(Duration.ofMinutes(10), Duration.ofMinutes(12));
      assertThat(queue.tasksPerSecond()).isEqualTo(0.5);
      assertThat(queue.liveNodes()).isEqualTo(1);
      assertThat(admin.queues())
          .extracting(QueueInfo::job, QueueInfo::waitingTasks)
          .containsExactly(tuple("mail", 5L));
      assertThat(admin.tasks(TaskQuery.ofRun(queue.runId()).state(TaskState.WAITING))).hasSize(5);
      assertThat(admin.tasks(TaskQuery.ofRun(queue.runId()).state(TaskState.WAITING).limit(2)))
          .allMatch(task -> task.dueAt().isPresent())
          .hasSize(2);

      RunProgress progress = admin.progress(queue.runId()).orElseThrow();
      assertThat(List.of(progress.totalTasks(), progress.waitingTasks(), progress.succeededTasks()))
          .containsExactly(7L, 5L, 0L);
      assertThat(progress.timeLeft()).isEmpty();
      JobInfo job = admin.findJob("mail").orElseThrow();
      assertThat(job.isQueue()).isTrue();
      assertThat(job.recentRuns()).isEmpty();
      assertThat(job.lastSuccess()).isPresent();

      var registry = new SimpleMeterRegistry();
      try (MusterMetrics metrics = MusterMetrics.of(admin)) {
        metrics.bindTo(registry);
        await("a reading", () -> registry.get("muster.database.up").gauge().value() == 1);
        assertThat(
                Stream.of("ready", "delayed", "failed", "depth", "blocked.groups")
                    .map(
                        name ->
                            registry
                                .get("muster.queue." + name)
                                .tag("job.name", "mail")
                                .gauge()
                                .value()))
            .containsExactly(3.0, 2.0, 1.0, 5.0, 0.0);
      }
      admin.pauseJob("mail");
      assertThat(mail().paused()).isTrue();
      assertThat(mail().oldestWait()).isZero();
    } finally {
      release.countDown();
    }
  }

  @Test
  void namesTheGroupsThatAFailureOrARetryHolds() {
    node(
        "a",
        MAIL.job(
                (task, payload) -> {
                  throw payload.equals("dead")
                      ? new DoNotRetryException("gone")
                      : new IllegalStateException("busy");
                })
            .retry(RetryPolicy.attempts(2).withBackoff(HOUR, HOUR))
            .holdGroupOnFailure());
    long flaky = admin.enqueue(MAIL.task("flaky").group("b")).taskId();
    long dead = admin.enqueue(MAIL.task("dead").group("a")).taskId();
    admin.enqueue(many(3, i -> MAIL.task("behind").group("a")));
    admin.enqueue(List.of(MAIL.task("dead").key("k"), MAIL.task("later").group("c").after(HOUR)));
    await("the failures", () -> mail().blockedGroups() == 2 && mail().failedTasks() == 2);

    assertThat(admin.blockedGroups("mail", 10))
        .extracting(
            BlockedGroup::group,
            BlockedGroup::taskId,
            BlockedGroup::waitingTasks,
            group -> group.retryAt().isPresent())
        .containsExactly(tuple("a", dead, 3L, false), tuple("b", flaky, 0L, true));
    assertThat(admin.blockedGroups("mail", 1))
        .singleElement()
        .satisfies(group -> assertThat(group.error().orElseThrow()).contains("gone"));
  }

  @Test
  void showsAQueueThatNoNodeHasSeen() {
    long id = admin.enqueue(MAIL.task("first")).taskId();
    assertThat(database.queryLong("SELECT count(*) FROM muster_jobs")).isZero();

    assertThat(admin.taskQueues())
        .extracting(TaskQueueInfo::job, TaskQueueInfo::readyTasks, TaskQueueInfo::liveNodes)
        .containsExactly(tuple("mail", 1L, 0));
    assertThat(admin.tasks(TaskQuery.ofRun(mail().runId())))
        .extracting(TaskInfo::id, task -> task.waitReason().orElseThrow().kind())
        .containsExactly(tuple(id, WaitReason.Kind.NO_NODE));
    assertThat(admin.progress(mail().runId()).orElseThrow().waitingTasks()).isEqualTo(1);
    assertThat(admin.problems())
        .extracting(JobProblem::job, JobProblem::kind)
        .containsExactly(tuple("mail", JobProblem.Kind.NO_NODE));
    assertThat(cluster.distribute().admin("another").tasks(TaskQuery.ofRun(mail().runId())))
        .isEmpty();
  }

  @Test
  void anOldQueueIsNoProblemAndCannotBeAwaited() {
    node("a", recording());
    database.execute(
        "UPDATE muster_runs SET started_at = now() - interval '1 year', due_at = now() - interval '1 year'");
    database.execute(
        "INSERT INTO muster_alert_rules VALUES (?, '', 'too_long', '1 second')", admin.scheduler());
    admin.enqueue(MAIL.task("later").after(HOUR));

    assertThat(admin.problems()).isEmpty();
    assertThat(mail().oldestWait()).isZero();
    Run run = admin.run(mail().runId());
    assertThatThrownBy(run::await)
        .isInstanceOf(MusterException.class)
        .hasMessageContaining("never ends");
    assertThatThrownBy(() -> run.await(HOUR)).hasMessageContaining("never ends");
  }

  @Test
  void countsStopAtTheirBound() {
    admin.enqueue(MAIL.task("first").after(HOUR));
    database.execute(
        """
        INSERT INTO muster_tasks (run_id, name, payload, enqueued_at, fire_at, due_at)
        SELECT run_id, name, payload, enqueued_at, fire_at, due_at FROM muster_tasks, generate_series(1, 100500)""");

    assertThat(mail().delayedTasks()).isEqualTo(TaskQueueInfo.MAX_COUNT);
    assertThat(mail().readyTasks()).isZero();
  }

  private TaskQueueInfo mail() {
    return admin.findQueue("mail").orElseThrow();
  }
}
