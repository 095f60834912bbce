package dev.muster.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.admin.Admin;
import dev.muster.admin.MemberInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.admin.StagedCluster;
import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.WorkCalendar;
import java.net.URLEncoder;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DashboardHttpTest {
  private static final String HTML = "<img src=x onerror=\"alert('&')\">";

  private static TestDatabase database;
  private static DataSource pool;

  private final StagedCluster cluster =
      new StagedCluster(database, pool, TestDatabase.uniqueName("scheduler"));
  private final Admin admin = cluster.admin();
  private final List<Dashboard> started = new ArrayList<>();

  @BeforeAll
  static void open() {
    database = TestDatabase.create();
    pool = database.pool(3);
  }

  @AfterAll
  static void close() {
    database.close();
  }

  @AfterEach
  void stop() {
    started.forEach(Dashboard::close);
  }

  @Test
  void aReadOnlyDashboardShowsCalendarsAndEditsNoSchedule() {
    cluster.job("job");
    admin.putCalendar(WorkCalendar.named("bank").plusDaysOffIn("2020-12-25"));
    Dashboard dashboard = start(Dashboard.builder(admin).readOnly(true));
    assertThat(Reply.get(dashboard, "/calendars?q=AN").body())
        .contains("bank", "needs more dates")
        .doesNotContain("New calendar");
    assertThat(Reply.get(dashboard, "/calendar?name=bank").body())
        .contains("2020-12-25", "ran out on 2020-12-31")
        .doesNotContain("<form");
    assertThat(Reply.get(dashboard, "/job?name=job").body()).doesNotContain("Change schedule");
    assertThat(Reply.get(dashboard, "/schedule?job=job").status()).isEqualTo(403);
  }

  @Test
  void aCalendarsFormChangesItWholeOrNotAtAll() {
    WorkCalendar bank = WorkCalendar.named("bank").zone(ZoneId.of("UTC"));
    admin.putCalendar(bank.plusDaysOffIn("2030-12-25"));
    Dashboard dashboard = start(Dashboard.builder(admin));
    String form =
        "name=bank&saturday=on&sunday=on&unlist=2030-12-25&token="
            + Reply.get(dashboard, "/calendar").field("token");
    assertThat(Reply.post(dashboard, "/action?do=save_calendar", form).status()).isEqualTo(409);
    assertThat(
            Reply.post(dashboard, "/action?do=save_calendar", form + "&stored=yes&off=1/2/2030")
                .body())
        .contains("the day or the month first");
    assertThat(admin.findCalendar("bank")).contains(bank.plusDaysOffIn("2030-12-25"));
    assertThat(
            Reply.post(dashboard, "/action?do=save_calendar", form + "&stored=yes&off=2030-12-26")
                .status())
        .isEqualTo(303);
    assertThat(admin.findCalendar("bank")).contains(bank.plusDaysOffIn("2030-12-26"));
  }

  @Test
  void everyPageKeepsStoredHtmlAsTextAndSendsThePolicy() {
    cluster.job(HTML);
    cluster.member(HTML, "working", 1, "0s", HTML);
    cluster.elect(HTML, 1);
    long run = cluster.run(HTML, "1min");
    long task = cluster.failed(run, HTML, HTML, 0, 1, HTML);
    cluster.swept(run, task, "public", HTML, 1, 2, 1);
    cluster.execute("INSERT INTO muster_bad_rows VALUES (?, ?, ?, ?)", run, task, HTML, HTML);
    cluster.execute(
        "UPDATE muster_runs SET reason = ?, parameters = ? WHERE id = ?",
        HTML,
        new String[] {HTML, HTML},
        run);
    Dashboard dashboard = start(Dashboard.builder(admin));
    String name = URLEncoder.encode(HTML, UTF_8);

    for (String page :
        List.of(
            "",
            "jobs?q=" + name,
            "job?name=" + name,
            "runs?job=" + name,
            "run?id=" + run,
            "tasks?run=" + run,
            "task?run=" + run + "&id=" + task,
            "confirm?do=drain&target=" + name,
            "confirm?do=cancel&target=" + run,
            "confirm?do=trigger&target=" + name)) {
      Reply reply = Reply.get(dashboard, "/" + page);

      assertThat(reply.status()).as(page).isEqualTo(200);
      assertThat(reply.body())
          .as(page)
          .contains("&lt;img src")
          .doesNotContain("<img src=x", "secret payload", " style=", "href=\"/", "href=\"http");
      assertThat(reply.headers().get("Content-Security-Policy"))
          .contains("default-src 'none'", "frame-ancestors 'none'")
          .doesNotContain("unsafe");
    }
  }

  @Test
  void emptyPagesSayWhatToDo() {
    Dashboard dashboard = start(Dashboard.builder(admin));

    assertThat(Reply.get(dashboard, "/").body()).contains("No node has joined", "start()");
    assertThat(Reply.get(dashboard, "/jobs").body()).contains("addJob");
    assertThat(Reply.get(dashboard, "/runs").body()).contains("Nothing has run yet");
    assertThat(Reply.get(dashboard, "/runs?state=+Failed").body()).contains("No run matches");
  }

  @ParameterizedTest
  @CsvSource({
    "/run?id=x, 400, give a whole number",
    "/run?id=987654, 404, no run 987654",
    "/runs?state=done, 400, use one of",
    "/job?name=%00x, 400, control character",
    "/jobs?q=%00, 400, NUL",
    "/nowhere, 404, no such page",
    "/a/b, 404, dashboard is at /",
    "/action?do=cancel, 405, Use POST"
  })
  void aBadRequestIsExplained(String path, int status, String words) {
    Reply reply = Reply.get(start(Dashboard.builder(admin)), path);

    assertThat(reply.status()).isEqualTo(status);
    assertThat(reply.body()).contains(words);
  }

  @ParameterizedTest
  @CsvSource({
    "localhost, 200",
    "127.0.0.1:80, 200",
    "[::1]:80, 200",
    "OPS.example.com.:443, 200",
    "other.example.com, 421",
    "localhost.example.com, 421",
    "127.0.0.1.example.com, 421",
    "'', 421"
  })
  void onlyKnownHostsAreServed(String host, int status) {
    Dashboard dashboard = start(Dashboard.builder(admin).allowedHosts(" Ops.Example.com "));

    assertThat(Reply.get(dashboard, "/", "Host: " + host).status()).isEqualTo(status);
  }

  @Test
  void behindAPlainProxyThatRewritesTheHostTheTokenDecides() {
    cluster.job("invoices");
    Dashboard dashboard = start(Dashboard.builder(admin));
    String form = "token=" + Reply.get(dashboard, "/job?name=invoices").field("token");
    String pause = "/action?do=pause_job&target=invoices";
    String origin = "Origin: http://ops.example.com";

    assertThat(Reply.post(dashboard, pause, "token=guess", origin).status()).isEqualTo(403);
    assertThat(Reply.post(dashboard, pause, form, origin).headers())
        .containsEntry("Location", "job?name=invoices&done=pause_job");
  }

  @Test
  void anActionNeedsTheTokenAndTheSameOrigin() {
    cluster.job("invoices");
    Dashboard dashboard = start(Dashboard.builder(admin));
    String form = "token=" + Reply.get(dashboard, "/job?name=invoices").field("token");
    String pause = "/action?do=pause_job&target=invoices";

    assertThat(Reply.post(dashboard, pause, "").status()).isEqualTo(403);
    assertThat(Reply.post(dashboard, pause, "token=guess").status()).isEqualTo(403);
    assertThat(Reply.post(dashboard, pause, form, "Sec-Fetch-Site: same-site").status())
        .isEqualTo(403);
    assertThat(Reply.post(start(Dashboard.builder(admin)), pause, form).status()).isEqualTo(403);
    assertThat(admin.findJob("invoices").orElseThrow().paused()).isFalse();

    assertThat(Reply.post(dashboard, pause, form, "Sec-Fetch-Site: same-origin").headers())
        .containsEntry("Location", "job?name=invoices&done=pause_job");
    assertThat(admin.findJob("invoices").orElseThrow().paused()).isTrue();
  }

  @Test
  void eachActionReachesItsControl() {
    cluster.job("invoices");
    cluster.member("web-1", "idle", 0, "0s");
    long run = cluster.run("invoices", "1min");
    Dashboard dashboard = start(Dashboard.builder(admin));
    String form = "token=" + Reply.get(dashboard, "/run?id=" + run).field("token");
    Function<String, Reply> act = query -> Reply.post(dashboard, "/action?do=" + query, form);

    act.apply("pause_run&target=" + run);
    assertThat(admin.findRun(run).orElseThrow().paused()).isTrue();
    act.apply("resume_run&target=" + run);
    assertThat(admin.findRun(run).orElseThrow().paused()).isFalse();
    Reply refused = act.apply("retry&target=" + run);
    assertThat(refused.status()).isEqualTo(409);
    assertThat(refused.body()).contains("can be retried");
    act.apply("cancel&target=" + run);
    assertThat(admin.findRun(run).orElseThrow().stopping()).isTrue();
    act.apply("drain&target=web-1");
    assertThat(admin.cluster().members().get(0).state()).isEqualTo(MemberInfo.State.DRAINING);
    act.apply("remove_job&target=invoices");
    assertThat(admin.findJob("invoices")).isEmpty();
  }

  @Test
  void aTriggerPostedTwiceAddsOneRunWithItsParameters() {
    cluster.job("invoices");
    Dashboard dashboard = start(Dashboard.builder(admin));
    Reply page = Reply.get(dashboard, "/confirm?do=trigger&target=invoices");
    String form = "token=" + page.field("token") + "&key=" + page.field("key") + "&parameters=";
    String action = "/action?do=trigger&target=invoices";
    String typed = URLEncoder.encode(" month = May\r\n\r\nfilter=a=b\r\n", UTF_8);

    assertThat(Reply.post(dashboard, action, form + "month").body()).contains("Line 1");
    assertThat(Reply.post(dashboard, action, form + "%zz").status()).isEqualTo(400);
    assertThat(Reply.post(dashboard, action, form + "x".repeat(256 << 10)).status()).isEqualTo(413);
    Reply.post(dashboard, action, form + typed);
    Reply.post(dashboard, action, form + typed);

    assertThat(admin.runs(RunQuery.all()))
        .extracting(RunInfo::parameters)
        .containsExactly(Map.of("month", "May", "filter", "a=b"));
  }

  @Test
  void readOnlyHidesActionsAndRefusesEvenAValidForm() {
    cluster.job("invoices");
    String login = login("ops:pässword");
    Dashboard writable = start(Dashboard.builder(admin).basicAuth("ops", "pässword"));
    Dashboard readOnly =
        start(Dashboard.builder(admin).basicAuth("ops", "pässword").readOnly(true));
    String form = "token=" + Reply.get(writable, "/job?name=invoices", login).field("token");

    Reply reply = Reply.post(readOnly, "/action?do=pause_job&target=invoices", form, login);

    assertThat(reply.status()).isEqualTo(403);
    assertThat(reply.body()).contains("is read-only");
    assertThat(Reply.get(readOnly, "/job?name=invoices", login).body())
        .contains("Read-only")
        .doesNotContain("<form", "confirm?");
    assertThat(admin.findJob("invoices").orElseThrow().paused()).isFalse();
  }

  @Test
  void aPasswordGuardsAllButHealth() {
    Dashboard dashboard = start(Dashboard.builder(admin).basicAuth("ops", "a:b"));

    Reply anonymous = Reply.get(dashboard, "/");

    assertThat(anonymous.status()).isEqualTo(401);
    assertThat(anonymous.headers().get("WWW-Authenticate")).startsWith("Basic");
    assertThat(anonymous.body()).doesNotContain(admin.scheduler());
    assertThat(Reply.get(dashboard, "/", login("ops:a")).status()).isEqualTo(401);
    assertThat(Reply.get(dashboard, "/", "Authorization: Basic !").status()).isEqualTo(401);
    assertThat(Reply.get(dashboard, "/", login("ops:a:b")).status()).isEqualTo(200);
    assertThat(Reply.get(dashboard, "/health").body()).isEqualTo("{\"status\":\"up\"}\n");
  }

  @Test
  void badSettingsAreRefusedWithTheFix() {
    Dashboard first = Dashboard.start(admin, 0);
    started.add(first);

    assertThat(first.uri()).hasHost("127.0.0.1");
    assertThatThrownBy(() -> start(Dashboard.builder(admin).address("0.0.0.0")))
        .hasMessageContaining("basicAuth");
    assertThatThrownBy(() -> Dashboard.start(admin, first.port()))
        .hasMessageContaining("choose another address or port");
    assertThatThrownBy(() -> Dashboard.builder(admin).basicAuth("ops", " "))
        .hasMessageContaining("password is empty");
    assertThatThrownBy(() -> Dashboard.builder(admin).pathPrefix("/a/../b"))
        .hasMessageContaining("not a plain path");
    assertThatThrownBy(() -> Dashboard.builder(admin).allowedHosts("https://example.com/"))
        .hasMessageContaining("the name alone");
  }

  @ParameterizedTest
  @ValueSource(strings = {"/ops/muster", " ops/muster/ "})
  void servesUnderAPrefix(String prefix) {
    Dashboard dashboard = start(Dashboard.builder(admin).pathPrefix(prefix));

    assertThat(dashboard.uri()).hasPath("/ops/muster/");
    assertThat(Reply.get(dashboard, "/ops/muster").headers())
        .containsEntry("Location", "/ops/muster/");
    assertThat(Stream.of("", "jobs", "muster.css", "health"))
        .allMatch(page -> Reply.get(dashboard, "/ops/muster/" + page).status() == 200);
    assertThat(Reply.get(dashboard, "/jobs").status()).isEqualTo(404);
  }

  @Test
  void aLongListContinuesOnTheNextPage() {
    IntStream.range(100, 151).forEach(i -> cluster.job("job" + i));
    Dashboard dashboard = start(Dashboard.builder(admin));

    assertThat(Reply.get(dashboard, "/jobs").body())
        .contains(">job149<", "Next page")
        .doesNotContain(">job150<");
    assertThat(Reply.get(dashboard, "/jobs?after=job149").body())
        .contains(">job150<")
        .doesNotContain(">job149<", "Next page");
  }

  @Test
  void theTimelineNamesTakeoversAndStragglers() {
    cluster.job("invoices");
    long run = cluster.run("invoices", "1min");
    IntStream.range(0, 5)
        .forEach(i -> cluster.task(run, "quick" + i, "succeeded", "web-1", i, i + 1));
    cluster.task(run, "slow", "succeeded", "web-1", 0, 30);
    cluster.attempt(
        run, cluster.task(run, "moved", "succeeded", "web-1", 5, 6), "lost", "web-2", 0, 2, null);

    String page = Reply.get(start(Dashboard.builder(admin)), "/run?id=" + run).body();

    assertThat(page)
        .contains(
            "moved</a> went from web-2 to web-1",
            "slow</a> on web-1: 30 s, against a median of 1.0 s");
    assertThat(page.split("class=\"lane\"")).hasSize(3);
  }

  @Test
  void aDatabaseOutageIsExplainedAndPasses() {
    try (FaultProxy proxy = FaultProxy.to(database.url())) {
      Dashboard dashboard =
          start(Dashboard.builder(cluster.adminOn(TestDatabase.dataSource(proxy.url()))));
      proxy.refuse();

      Reply page = Reply.get(dashboard, "/");

      assertThat(page.status()).isEqualTo(503);
      assertThat(page.body())
          .contains("The database is not answering")
          .doesNotContain("password", "\tat ");
      assertThat(Reply.get(dashboard, "/health").status()).isEqualTo(503);
      assertThat(Reply.get(dashboard, "/muster.css").status()).isEqualTo(200);
      proxy.heal();
      assertThat(Reply.get(dashboard, "/health").status()).isEqualTo(200);
    }
  }

  @Test
  @Tag("ci")
  void aSilentDatabaseDoesNotHangThePage() {
    try (FaultProxy proxy = FaultProxy.to(database.url())) {
      Dashboard dashboard =
          start(Dashboard.builder(cluster.adminOn(TestDatabase.dataSource(proxy.url()))));
      proxy.hold();

      assertThat(Reply.get(dashboard, "/").body()).contains("no answer within 5 seconds");
      proxy.heal();
      assertThat(Reply.get(dashboard, "/").status()).isEqualTo(200);
    }
  }

  private Dashboard start(DashboardBuilder builder) {
    Dashboard dashboard = builder.port(0).start();
    started.add(dashboard);
    return dashboard;
  }

  private static String login(String credentials) {
    return "Authorization: Basic "
        + Base64.getEncoder().encodeToString(credentials.getBytes(UTF_8));
  }
}
