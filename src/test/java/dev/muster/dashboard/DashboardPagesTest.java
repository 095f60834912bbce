package dev.muster.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.admin.Admin;
import dev.muster.admin.HistoryQuery;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.admin.StagedCluster;
import dev.muster.admin.TriggerRequest;
import dev.muster.fixture.TestDatabase;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What the pages say about staged clusters. */
class DashboardPagesTest {
  private static final String HTML = "<img src=x onerror=alert(1)>";
  private static TestDatabase database;
  private static DataSource pool;

  private final StagedCluster cluster =
      new StagedCluster(database, pool, TestDatabase.uniqueName("scheduler"));
  private final Admin admin = cluster.admin();
  private Dashboard dashboard;

  @BeforeAll
  static void open() {
    database = TestDatabase.create();
    pool = database.pool(3);
  }

  @AfterAll
  static void close() {
    database.close();
  }

  @BeforeEach
  void start() {
    cluster.job("invoices");
    cluster.job("ticks");
    cluster.member("web-1", "idle", 0, "0s", "invoices", "ticks");
    cluster.elect("web-1", 1);
    dashboard = Dashboard.start(admin, 0);
  }

  @AfterEach
  void stop() {
    dashboard.close();
  }

  @Test
  void theFirstPageLeadsWithWhatIsWrongAndShowsEachJobOnce() {
    assertThat(page("")).contains("Nothing is wrong");
    long failed = cluster.run("invoices", "1h");
    cluster.failed(failed, "a", "web-1", 0, 1, "HTTP 503");
    cluster.close(failed, "failed", "1s");
    IntStream.range(0, 20)
        .forEach(i -> cluster.close(cluster.run("ticks", "1min"), "succeeded", "1s"));
    IntStream.range(0, 20)
        .forEach(
            i -> admin.trigger(TriggerRequest.of("ticks").at(Instant.now().plusSeconds(3_600))));
    admin.pauseJob("ticks");

    String page = page("");

    assertThat(page)
        .containsSubsequence("Needs attention", "run #1 failed: HTTP 503", "paused", "Members");
    assertThat(page).doesNotContain("Nothing is wrong", "Open work");
    assertThat(page.substring(page.indexOf("id=\"runs\"")))
        .containsOnlyOnce(">ticks <")
        .containsOnlyOnce(">invoices <");
    assertThat(page("jobs?only=failed"))
        .contains(">invoices<", "The last run failed")
        .doesNotContain(">ticks<");
    assertThat(page("jobs?only=paused")).contains(">ticks<").doesNotContain(">invoices<");
    assertThat(page("runs?q=VOIC")).contains(">invoices <").doesNotContain(">ticks <");
    assertThat(page("runs?state=paused"))
        .contains("Waits: the job is paused")
        .doesNotContain(">invoices <", "#20");
  }

  @Test
  void logsHistoryAndProblemsKeepStoredTextAsText() {
    long run = cluster.run("invoices", "1min");
    long task = cluster.failed(run, "a", "web-1", 0, 1, HTML);
    cluster.execute(
        "INSERT INTO muster_logs VALUES (?, ?, 0, 1, 5, now(), ?)", run, task, "logged " + HTML);
    admin.actingAs(HTML, HTML).pauseRun(run);
    cluster.close(run, "failed", "1s");

    for (String link :
        List.of(
            "",
            "history",
            "history?run=" + run,
            "job?name=invoices",
            "tasks?run=" + run + "&like=" + task,
            "tasks?run=" + run + "&table=" + URLEncoder.encode(HTML, UTF_8))) {
      assertThat(page(link)).as(link).contains("&lt;img src").doesNotContain("<img src=x");
    }
    assertThat(page("task?run=" + run + "&id=" + task))
        .containsSubsequence("4 lines left out", "logged &lt;img")
        .doesNotContain("<img src=x", "Another attempt");
  }

  @Test
  void aSecondClickLeadsWhereTheFirstDid() {
    long run = cluster.run("invoices", "1min");
    cluster.close(run, "failed", "1s");
    long waiting =
        admin.trigger(TriggerRequest.of("ticks").at(Instant.now().plusSeconds(3_600))).id();
    cluster.job("gone");

    for (String action :
        List.of("retry&target=" + run, "cancel&target=" + waiting, "remove_job&target=gone")) {
      Reply first = act(action, "");
      Reply second = act(action, "");
      assertThat(second.status()).as(action).isEqualTo(303);
      assertThat(second.headers().get("Location")).isEqualTo(first.headers().get("Location"));
    }
    assertThat(admin.history(HistoryQuery.all().controlsOnly(true)))
        .hasSize(3)
        .allMatch(entry -> entry.via().equals(Optional.of("dashboard")));
  }

  @Test
  void aTriggerTakesADateAndAMistakeKeepsTheForm() {
    Reply mistaken = act("trigger&target=invoices", "&parameters=month%3DMay&at=tonight");
    assertThat(mistaken.status()).isEqualTo(400);
    assertThat(mistaken.body())
        .contains("is not a time", "May</textarea>", "value=\"tonight\"", "<form");
    assertThat(act("trigger&target=nothing", "&parameters=month%3DMay").body())
        .contains("has no job", "May</textarea>");

    act("trigger&target=invoices", "&at=2099-01-31+22:00");
    act("trigger&target=invoices", "&at=2099-02-01");

    assertThat(admin.runs(RunQuery.all()))
        .extracting(RunInfo::fireTime)
        .containsExactly(
            Instant.parse("2099-02-01T00:00:00Z"), Instant.parse("2099-01-31T22:00:00Z"));
  }

  @Test
  void drainingTheLastNodeWarns() {
    assertThat(page("confirm?do=drain&target=web-1")).contains("the last node");
    cluster.member("web-2", "idle", 0, "0s");
    assertThat(page("confirm?do=drain&target=web-1")).doesNotContain("the last node");
  }

  @Test
  void aKilledNodesTasksAreLostAndNoHealthyOneStraggles() {
    long run = cluster.run("invoices", "20s");
    IntStream.range(0, 8).forEach(i -> cluster.task(run, "healthy" + i, "running", "web-1", 0, 0));
    IntStream.range(0, 4)
        .forEach(
            i ->
                cluster.attempt(
                    run, cluster.waiting(run, "lost" + i), "lost", "web-2", 0, 2, null));
    assertThat(page("run?id=" + run)).contains("and 3 more on web-2").doesNotContain("Straggler<");

    cluster.execute(
        "UPDATE muster_tasks SET state = 'succeeded', node = 'web-1', token = 2, claimed_at = now() - interval '1s', finished_at = now() WHERE run_id = ? AND name LIKE 'lost%'",
        run);
    assertThat(page("run?id=" + run))
        .contains("went from web-2 to web-1")
        .doesNotContain("Straggler<", "not taken over");
  }

  @Test
  void theNightBeforeARetryIsFoldedAway() {
    long run = cluster.run("invoices", "15h");
    cluster.task(run, "first", "succeeded", "web-1", 0, 2);
    cluster.task(run, "retried", "succeeded", "web-1", 50_402, 50_404);

    assertThat(page("run?id=" + run))
        .contains("Idle time is folded: 14 h", "width=\"48.75%\"", ">4.0 s</text>");
  }

  @Test
  void aCommandLineSweepCannotBeTriggered() {
    var sweeps = new StagedCluster(database, pool, "sweeps");
    sweeps.job("backfill");
    sweeps.execute("INSERT INTO muster_data VALUES ('muster.sweeps', 'backfill', '{}')");

    try (Dashboard own = Dashboard.start(sweeps.admin(), 0)) {
      assertThat(Reply.get(own, "/job?name=backfill").body())
          .contains("repeat that command")
          .doesNotContain("Trigger");
      assertThat(Reply.get(own, "/jobs").body()).doesNotContain("Trigger");
      assertThat(Reply.get(own, "/confirm?do=trigger&target=backfill").status()).isEqualTo(409);
    }
  }

  @Test
  void everyPostedFormCarriesTheApplicationsFields() throws IOException {
    try (Stream<Path> files = Files.walk(Path.of("src/main/resources/dev/muster/dashboard"))) {
      for (Path file : files.filter(name -> name.toString().endsWith(".html")).toList()) {
        String template = Files.readString(file);
        assertThat(template.split("\\{\\{>token}}", -1))
            .as("%s", file)
            .hasSameSizeAs(template.split("method=\"post\"", -1));
      }
    }
  }

  private String page(String link) {
    Reply reply = Reply.get(dashboard, "/" + link);
    assertThat(reply.status()).as(link).isEqualTo(200);
    return reply.body();
  }

  private Reply act(String action, String fields) {
    String token = Reply.get(dashboard, "/job?name=invoices").field("token");
    return Reply.post(dashboard, "/action?do=" + action, "token=" + token + fields);
  }
}
