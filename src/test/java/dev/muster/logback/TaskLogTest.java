package dev.muster.logback;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import ch.qos.logback.core.ContextBase;
import ch.qos.logback.core.layout.EchoLayout;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskLogLine;
import dev.muster.admin.TaskQuery;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.TaskHandler;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class TaskLogTest {
  private static TestCluster cluster;

  private final Admin admin = cluster.admin();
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
    node.close();
  }

  @Test
  void aFailedAttemptsLogOutlivesItsTransactionAndIsThereWithTheFailure() {
    Run run =
        trigger(
            task -> {
              task.transaction();
              task.log("attempt " + task.attempt() + " \u0000\u001b[2J\r\n\tdetail");
              throw new IllegalStateException("boom");
            });

    TestCluster.result(run);

    assertThat(log(run))
        .extracting(TaskLogLine::token, TaskLogLine::text)
        .containsExactly(
            tuple(1L, "attempt 1 \\u0000\\u001b[2J\n\tdetail"),
            tuple(2L, "attempt 2 \\u0000\\u001b[2J\n\tdetail"));
  }

  @Test
  void aRunningTasksLinesAreLiveAndBounded() {
    CountDownLatch seen = new CountDownLatch(1);
    Run run =
        trigger(
            task -> {
              IntStream.rangeClosed(1, 50_000).forEach(i -> task.log("line " + i));
              task.log("x".repeat(1 << 20));
              seen.await();
            });

    TestCluster.await(
        "the last lines",
        () -> log(run).stream().filter(line -> line.number() > 49_201).count() == 800);
    seen.countDown();

    List<TaskLogLine> lines = log(run);
    assertThat(lines).hasSize(1_000);
    assertThat(lines.get(199).text()).isEqualTo("line 200");
    assertThat(lines.get(200).text()).isEqualTo("line 49202");
    assertThat(lines.get(999).text()).hasSize(4_000);
    assertThat(admin.taskLog(run.id(), task(run), 2))
        .extracting(TaskLogLine::number)
        .containsExactly(50_000L, 50_001L);
  }

  @Test
  void theAppenderTakesOnlyWhatIsLoggedInAHandlerAndAClosingNodeSavesIt() {
    var appender = new TaskLogAppender<String>();
    appender.setContext(new ContextBase());
    appender.start();
    assertThat(appender.isStarted()).as("without a layout").isFalse();
    appender.setLayout(new EchoLayout<>());
    appender.start();

    appender.doAppend("outside");
    Run run = trigger(task -> appender.doAppend("inside"));
    TestCluster.result(run);
    node.close();

    assertThat(log(run)).extracting(TaskLogLine::text).containsExactly("inside");
    assertThat(cluster.distribute().admin("another").taskLog(run.id(), task(run), 10)).isEmpty();
  }

  private Run trigger(TaskHandler handler) {
    Duration pause = Duration.ofMillis(1);
    node =
        cluster.start(
            name,
            Job.named(name)
                .retry(RetryPolicy.attempts(2).withBackoff(pause, pause))
                .handler(handler)
                .build());
    return node.trigger(name);
  }

  private List<TaskLogLine> log(Run run) {
    return admin.taskLog(run.id(), task(run), 10_000);
  }

  private long task(Run run) {
    return admin.tasks(TaskQuery.ofRun(run.id()).nameContains(name)).stream()
        .mapToLong(TaskInfo::id)
        .findAny()
        .orElse(0);
  }
}
