package dev.muster.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.WaitReason.Kind;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.DailyWindow;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.TaskSource;
import dev.muster.queue.TaskQueue;
import dev.muster.workflow.Needs;
import dev.muster.workflow.Workflow;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class WaitReasonTest {
  private static TestCluster cluster;

  private final Admin admin = cluster.admin();
  private final CountDownLatch release = new CountDownLatch(1);
  private final String name = TestDatabase.uniqueName("job");
  private TaskSchedulerManager node;

  @BeforeAll
  static void open() {
    cluster = new TestCluster();
  }

  @AfterAll
  static void close() {
    cluster.close();
  }

  @AfterEach
  void stop() {
    release.countDown();
    node.close();
  }

  @Test
  void aLimitATurnAPauseAndNoNode() {
    start(blocked().maxRunning(1));
    long first = admin.trigger(name).id();
    long second = admin.trigger(name).id();

    assertThat(awaitTask(first, Kind.LIMIT).text())
        .isEqualTo("the job is at its limit of 1 running task");
    assertThat(admin.findRun(first).orElseThrow().waitReason()).isEmpty();
    assertThat(awaitRun(second, Kind.TURN).text())
        .isEqualTo("run " + first + " of the job has not ended");

    admin.pauseRun(first);
    assertThat(awaitTask(first, Kind.PAUSE).text()).isEqualTo("the run is paused");
    admin.resumeRun(first);
    admin.pauseJob(name);
    assertThat(awaitRun(second, Kind.PAUSE).text()).isEqualTo("the job is paused");
    admin.resumeJob(name);

    admin.drain(name);
    awaitRun(first, Kind.NO_NODE);
    awaitTask(first, Kind.NO_NODE);
  }

  @Test
  void aLimitOnEachNode() {
    start(blocked().maxRunningPerNode(2));

    assertThat(awaitTask(admin.trigger(name).id(), Kind.LIMIT).text())
        .endsWith("2 running tasks on each node");
  }

  @Test
  void busyThreads() {
    start(blocked());
    long run = admin.trigger(name).id();

    TestCluster.await(
        "the load to show", () -> awaitTask(run, Kind.TURN).text().contains("is busy"));
    assertThat(admin.tasks(TaskQuery.ofRun(run).state(TaskState.RUNNING)))
        .isNotEmpty()
        .allMatch(task -> task.waitReason().isEmpty());
  }

  @Test
  void aBackOffIsToldFromASuspension() {
    start(
        Job.named(name)
            .tasks(TaskSource.of("fails", "rests"))
            .retry(RetryPolicy.attempts(3).withBackoff(Duration.ofHours(1), Duration.ofHours(1)))
            .handler(
                task -> {
                  if (task.name().equals("fails")) {
                    throw new IllegalStateException("boom");
                  }
                  task.suspendFor(Duration.ofDays(2));
                }));
    long run = admin.trigger(name).id();

    assertThat(awaitTask(run, Kind.BACK_OFF).text()).startsWith("it failed, and is retried in ");
    assertThat(awaitTask(run, Kind.TIME).until().orElseThrow())
        .isAfter(Instant.now().plus(Duration.ofDays(1)));
    assertThat(awaitRun(run, Kind.BACK_OFF).text()).startsWith("its next task failed");
  }

  @Test
  void aStalledWorkflowGivesItsStepsReasonAndIsOpenWork() {
    Job meter =
        Job.named(name + "-meter")
            .tasks(TaskSource.of("x"))
            .retry(RetryPolicy.attempts(3).withBackoff(Duration.ofHours(1), Duration.ofHours(1)))
            .handler(
                task -> {
                  throw new IllegalStateException("boom");
                })
            .build();
    Job bill = Job.named(name + "-bill").tasks(TaskSource.of("x")).handler(task -> {}).build();
    start(Workflow.named(name).step(meter).step(bill, Needs.each(meter)).job());
    long run = admin.trigger(name).id();

    assertThat(awaitRun(run, Kind.BACK_OFF).text())
        .matches("in step .*-meter., its next task failed, and is retried in .*");
    TestCluster.await(
        "the workflow and both steps to be open work",
        () ->
            admin.queues().stream()
                    .filter(open -> open.job().startsWith(name) && open.waitingTasks() > 0)
                    .count()
                == 3);
  }

  @Test
  void aWindowAndALaterTime() {
    LocalTime opens = LocalTime.now(ZoneOffset.UTC).plusHours(3).truncatedTo(ChronoUnit.MINUTES);
    start(blocked().window(DailyWindow.of(opens, opens.plusHours(1), ZoneOffset.UTC)));
    Instant tomorrow = Instant.now().plus(Duration.ofDays(1)).truncatedTo(ChronoUnit.SECONDS);

    WaitReason window = awaitRun(admin.trigger(name).id(), Kind.WINDOW);
    WaitReason later =
        awaitRun(admin.trigger(TriggerRequest.of(name).at(tomorrow)).id(), Kind.TIME);

    assertThat(LocalTime.ofInstant(window.until().orElseThrow(), ZoneOffset.UTC)).isEqualTo(opens);
    assertThat(later.until()).contains(tomorrow);
  }

  @Test
  void aGroupAKeyAndAFailureThatHoldsItsGroup() {
    TaskQueue<String> queue = TaskQueue.of(name, String.class);
    start(
        queue
            .job(
                (task, payload) -> {
                  if (payload.equals("bad")) {
                    throw new DoNotRetryException("bad");
                  }
                  release.await();
                })
            .holdGroupOnFailure());
    long first = admin.enqueue(queue.task("slow").group("a")).taskId();
    long second = admin.enqueue(queue.task("next").group("a")).taskId();
    long bad = admin.enqueue(queue.task("bad").group("b")).taskId();
    long held = admin.enqueue(queue.task("next").group("b")).taskId();
    long keyed = admin.enqueue(queue.task("slow").key("k")).taskId();
    TestCluster.await(
        "the key's task to start",
        () -> admin.findTask(queue, "k").orElseThrow().state() == TaskState.RUNNING);
    long again = admin.enqueue(queue.task("slow").key("k")).taskId();
    long run = admin.findTask(queue, "k").orElseThrow().runId();
    TestCluster.await(
        "the failure", () -> admin.findTask(run, bad).orElseThrow().state() == TaskState.FAILED);

    assertThat(
            Stream.of(second, held, again)
                .map(id -> admin.findTask(run, id).orElseThrow().waitReason().orElseThrow()))
        .allMatch(why -> why.kind() == Kind.GROUP)
        .extracting(WaitReason::text)
        .containsExactly(
            "task " + first + " of its group has not ended",
            "task "
                + bad
                + " of its group has failed, and holds it until it is retried or discarded",
            "task " + keyed + " with its key has not ended");
    assertThat(admin.jobs(JobQuery.all().failedOnly(true)))
        .extracting(JobInfo::name)
        .containsExactly(name);
  }

  @Test
  void aRateLimit() {
    start(blocked().rateLimit(1, Duration.ofHours(1)));

    assertThat(awaitTask(admin.trigger(name).id(), Kind.LIMIT).text())
        .isEqualTo("the job is at its rate limit");
  }

  private Job.Builder blocked() {
    return Job.named(name)
        .tasks(TaskSource.of("a", "b", "c", "d", "e", "f"))
        .handler(task -> release.await());
  }

  private void start(Job.Builder job) {
    node = cluster.start(name, job.build());
  }

  private WaitReason awaitRun(long run, Kind kind) {
    return await(kind, () -> admin.findRun(run).flatMap(RunInfo::waitReason).stream());
  }

  private WaitReason awaitTask(long run, Kind kind) {
    return await(
        kind,
        () ->
            admin.tasks(TaskQuery.ofRun(run)).stream().flatMap(task -> task.waitReason().stream()));
  }

  private static WaitReason await(Kind kind, Supplier<Stream<WaitReason>> reasons) {
    List<WaitReason> found = new ArrayList<>();
    TestCluster.await(
        kind.name(), () -> found.addAll(reasons.get().filter(why -> why.kind() == kind).toList()));
    return found.get(0);
  }
}
