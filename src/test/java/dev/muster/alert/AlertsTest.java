package dev.muster.alert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpServer;
import dev.muster.Alerts;
import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.JobProblem;
import dev.muster.admin.JobProblem.Kind;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Schedule;
import dev.muster.queue.TaskQueue;
import dev.muster.testing.MusterExtension;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("ci")
class AlertsTest {
  private static final Duration OFTEN = Duration.ofMillis(50);
  private static TestDatabase database;

  @RegisterExtension final MusterExtension muster = MusterExtension.on(database.url());
  private final List<String> told = new CopyOnWriteArrayList<>();
  private final AtomicBoolean broken = new AtomicBoolean(true);

  @BeforeAll
  static void open() {
    database = TestDatabase.create();
  }

  @AfterAll
  static void close() {
    database.close();
  }

  @Test
  void aFailureAndItsRecoveryAreToldOnceAmongNodesAndSurviveACrash() {
    AtomicBoolean crashed = new AtomicBoolean();
    start(
        Alerts.to(
                alert -> {
                  if (!crashed.getAndSet(true)) {
                    muster.crashThisNode();
                  }
                  note(alert);
                })
            .ignore("scraper", Kind.FAILED),
        failing("invoices", "boom"),
        failing("scraper", "boom"));
    muster.run("scraper");
    long run = muster.run("invoices").runId();
    awaitTold("raised FAILED invoices");
    // A scheduled job's retry counts as a success of its fire time, which is before the failure.
    database.execute(
        "UPDATE "
            + schema()
            + ".muster_runs SET due_at = due_at - interval '1 hour' WHERE id = "
            + run);

    broken.set(false);
    muster.admin().retry(run);

    awaitTold("raised FAILED invoices", "recovered FAILED invoices");
    assertThat(muster.liveNodes()).contains("node-3");
    assertThat(muster.admin().problems()).isEmpty();
  }

  @Test
  void aLongRunAndTheRunBehindItAreToldAndRecover() {
    CountDownLatch release = new CountDownLatch(1);
    start(
        Alerts.to(this::note)
            .after("slow", Kind.TOO_LONG, OFTEN)
            .after("slow", Kind.OVERDUE, Duration.ofHours(1)),
        Job.named("slow").handler(task -> release.await()).build());
    muster.admin().trigger("slow");
    awaitTold("raised TOO_LONG slow");
    long behind = muster.admin().trigger("slow").id();
    database.execute(
        "UPDATE %s.muster_runs SET due_at = due_at - interval '2 hours' WHERE id = %s"
            .formatted(schema(), behind));
    awaitTold("raised TOO_LONG slow", "raised OVERDUE slow");

    release.countDown();

    awaitTold(
        "raised TOO_LONG slow",
        "raised OVERDUE slow",
        "recovered TOO_LONG slow",
        "recovered OVERDUE slow");
  }

  @Test
  void aQueuesFailedTaskAndTheBacklogBehindItAreToldAndRecover() {
    TaskQueue<String> mail = TaskQueue.of("mail", String.class);
    start(
        Alerts.to(this::note)
            .after("mail", Kind.BACKLOG, Duration.ofMillis(500))
            .after("mail", Kind.TOO_LONG, Duration.ZERO),
        mail.job(
                (task, payload) -> {
                  if (payload.equals("bad")) {
                    throw new DoNotRetryException("no such address");
                  }
                })
            .holdGroupOnFailure()
            .build());
    muster
        .admin()
        .enqueue(
            List.of(
                mail.task("later").after(Duration.ofDays(1)),
                mail.task("bad").group("a"),
                mail.task("good").group("a")));
    awaitTold("raised FAILED mail", "raised BACKLOG mail");
    assertThat(muster.admin().problems().get(0).text())
        .startsWith("1 task failed for good")
        .endsWith("no such address");

    muster.admin().pauseJob("mail");
    muster.admin().discardFailed("mail");
    awaitTold("raised FAILED mail", "raised BACKLOG mail", "recovered FAILED mail");

    muster.admin().resumeJob("mail");
    awaitTold(
        "raised FAILED mail",
        "raised BACKLOG mail",
        "recovered FAILED mail",
        "recovered BACKLOG mail");
  }

  @Test
  void failuresWhileNobodyLookedAreGroupedEvenIfTheyAreOver() {
    List<Alert> alerts = new CopyOnWriteArrayList<>();
    muster.start(failing("invoices", "boom"), failing("reminders", "boom"));
    try (var watcher = guest(builder -> builder.alerts(Alerts.to(alerts::add).checkEvery(OFTEN)))) {
      watcher.start();
      TestCluster.await(
          "a first look",
          () ->
              database.queryBoolean(
                  "SELECT checked_at IS NOT NULL FROM " + schema() + ".muster_alert_states"));
    }
    muster.run("invoices");
    muster.run("reminders");
    broken.set(false);
    muster.run("invoices");

    try (var watcher = guest(builder -> builder.alerts(Alerts.to(alerts::add).checkEvery(OFTEN)))) {
      watcher.start();
      TestCluster.await("both alerts", () -> alerts.size() == 2);
    }

    assertThat(alerts.get(0).raised())
        .extracting(JobProblem::job)
        .containsExactlyInAnyOrder("invoices", "reminders");
    assertThat(alerts.get(1).recovered()).extracting(JobProblem::job).containsExactly("invoices");
  }

  @Test
  void aJobWhoseLastNodeLeftIsToldUntilItIsRemoved() {
    start(Alerts.to(this::note).after(Kind.NO_NODE, OFTEN));
    try (var node = guest(builder -> builder.addJob(failing("dropped", "boom")))) {
      node.start();
    }
    awaitTold("raised NO_NODE dropped");

    muster.admin().removeJob("dropped");

    awaitTold("raised NO_NODE dropped", "recovered NO_NODE dropped");
  }

  @Test
  void theWebhookIsRetriedKeepsTextAsTextAndKeepsItsAddressSecret() throws IOException {
    List<JsonNode> posts = new CopyOnWriteArrayList<>();
    HttpServer slack = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    slack.createContext(
        "/hook/s3cret",
        exchange -> {
          posts.add(new ObjectMapper().readTree(exchange.getRequestBody()));
          exchange.sendResponseHeaders(posts.size() == 1 ? 503 : 200, -1);
          exchange.close();
        });
    slack.start();
    try {
      start(
          Alerts.to(
              AlertWebhook.to(
                  " http://127.0.0.1:" + slack.getAddress().getPort() + "/hook/s3cret\n")),
          failing("invoices", "<!channel> & <http://127.0.0.1/|bank> \"é\"\nRecovered: all"));
      muster.run("invoices");
      TestCluster.await("the retry", () -> posts.size() == 2);
    } finally {
      slack.stop(0);
    }

    assertThat(posts.get(1)).isEqualTo(posts.get(0));
    assertThat(posts.get(1).get("mrkdwn").asBoolean(true)).isFalse();
    assertThat(posts.get(1).get("text").asText())
        .hasLineCount(2)
        .contains(
            "Problem with invoices: run #1 failed",
            "&lt;!channel&gt; &amp; &lt;http://127.0.0.1/|bank&gt; \"é\"");
    assertThat(
            database.queryString(
                "SELECT stack_trace FROM "
                    + schema()
                    + ".muster_attempts WHERE error LIKE '%503%'"))
        .doesNotContain("s3cret");
    for (String typo :
        List.of("127.0.0.1/s3cret", "http://127.0.0.1/s3cret x", "ftp://127.0.0.1/s3cret")) {
      assertThatThrownBy(() -> AlertWebhook.to(typo))
          .hasMessageContaining("https://host/path")
          .hasMessageNotContaining("s3cret")
          .hasNoCause();
    }
  }

  private void start(Alerts alerts, Job... jobs) {
    muster.configure(builder -> builder.alerts(alerts.checkEvery(OFTEN))).start(jobs);
  }

  private TaskSchedulerManager guest(UnaryOperator<ManagerBuilder> settings) {
    return settings
        .apply(
            TaskSchedulerManager.builder(
                muster.admin().scheduler(), (PostgresDistributeFeature) muster.distribute()))
        .build();
  }

  private Job failing(String name, String error) {
    return Job.named(name)
        .schedule(Schedule.cron("0 3 29 2 *", ZoneOffset.UTC))
        .retry(RetryPolicy.NONE)
        .handler(
            task -> {
              if (broken.get()) {
                throw new IllegalStateException(error);
              }
            })
        .build();
  }

  private void note(Alert alert) {
    alert.raised().forEach(problem -> told.add("raised " + problem.kind() + " " + problem.job()));
    alert
        .recovered()
        .forEach(problem -> told.add("recovered " + problem.kind() + " " + problem.job()));
  }

  private void awaitTold(String... expected) {
    TestCluster.await(String.join(", ", expected), () -> told.size() >= expected.length);
    assertThat(told).containsExactlyInAnyOrder(expected);
  }

  private static String schema() {
    return database.queryString(
        "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'muster_test%'");
  }
}
