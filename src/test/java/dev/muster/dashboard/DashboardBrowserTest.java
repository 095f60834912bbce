package dev.muster.dashboard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.HistoryEntry;
import dev.muster.admin.HistoryQuery;
import dev.muster.admin.StagedCluster;
import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.Schedule;
import dev.muster.job.TaskSource;
import dev.muster.queue.TaskQueue;
import dev.muster.sweep.Sweep;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.chrome.ChromeDriver;

/** Chromium, the dashboard and a working node. */
@Tag("ci")
class DashboardBrowserTest {
  private static final String HTML_NAME = "<img id=injected src=x>";
  private static final String HTML_ERROR =
      "<b id=injected>no address</b><script>document.title='ran'</script>";

  private final Semaphore steps = new Semaphore(0);
  private final AtomicBoolean broken = new AtomicBoolean(true);
  private final List<String> handled = new CopyOnWriteArrayList<>();
  private ChromeDriver browser;

  @BeforeEach
  void open(@TempDir Path profile) {
    browser = Chromium.start(profile);
  }

  @AfterEach
  void quit() {
    browser.quit();
  }

  @Test
  void showsWhyASweepWaitsAndSpeedsItUp() {
    try (TestCluster cluster = new TestCluster()) {
      cluster
          .database()
          .execute(
              "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 5000)");
      Sweep sweep =
          Sweep.over(Databases.of("db", cluster.database().pool(4)))
              .tables("t")
              .maxRowsPerSecond(5);
      Run run =
          cluster
              .start("web-1", sweep.job("purge", "DELETE FROM {table} WHERE {range}").build())
              .trigger("purge");
      try (Dashboard dashboard = Dashboard.builder(cluster.admin()).port(0).start()) {
        browser.get(dashboard.uri().resolve("run?id=" + run.id()).toString());
        see("main", "The sweep waits: throttled to 5 rows a second");

        press(By.linkText("Change the pace"));
        see("h1", "Steer purge");
        browser.findElement(By.id("rate")).sendKeys("100000", Keys.ENTER);

        see("h1", "succeeded");
        assertThat(cluster.admin().findSweep(run.id()).orElseThrow().limits().maxRowsPerSecond())
            .hasValue(100_000);
      }
    }
  }

  @Test
  void triggersARunWatchesItAndRetriesItsFailure() {
    try (TestDatabase database = TestDatabase.create();
        var distribute = PostgresDistributeFeature.connect(database.url())) {
      distribute.migrate();
      try (var manager =
              TaskSchedulerManager.builder("billing", distribute)
                  .nodeName("web-1")
                  .threads(1)
                  .addJob(invoices())
                  .build();
          Dashboard dashboard =
              Dashboard.builder(manager.admin()).port(0).pathPrefix("/ops/muster").start()) {
        manager.start();
        browser.get(dashboard.uri().toString());
        see("#members", "web-1 leader");

        press(By.linkText("Jobs"));
        press(By.linkText("Trigger"));
        see("h1", "Trigger invoices?");
        browser
            .findElement(By.id("parameters"))
            .sendKeys("month=May", Keys.TAB, Keys.TAB, Keys.TAB, Keys.ENTER);
        see("#percent", "0%");

        steps.release(2);
        see("#percent", "50%");
        steps.release(100);
        see("h1", "failed");
        see("#failures", HTML_ERROR);
        assertNothingWasInjected();

        press(By.linkText(HTML_NAME));
        see("h1", HTML_NAME);
        see("pre", "DashboardBrowserTest");
        assertNothingWasInjected();

        broken.set(false);
        press(By.linkText("#1"));
        press(By.xpath("//button[.='Retry']"));
        see("h1", "succeeded");
        see("#percent", "100%");
        assertThat(browser.findElements(By.cssSelector(".timeline rect.failed"))).hasSize(1);
        see(".timeline .lane", "web-1");
        assertThat(handled)
            .containsExactlyInAnyOrder("a May", "b May", "c May", HTML_NAME + " May");
        assertThat(browser.manage().logs().get("browser").getAll()).isEmpty();
      }
    }
  }

  @Test
  void updatesKeepWhatIsTypedAndOutliveAnOutage() {
    try (TestDatabase database = TestDatabase.create();
        FaultProxy proxy = FaultProxy.to(database.url())) {
      StagedCluster cluster = new StagedCluster(database, database.pool(1), "billing");
      try (Dashboard dashboard =
          Dashboard.start(cluster.adminOn(TestDatabase.dataSource(proxy.url())), 0)) {
        proxy.refuse();
        browser.get(dashboard.uri() + "jobs");
        see("h1", "The database is not answering");
        proxy.heal();
        see("#jobs", "No jobs yet");

        browser.findElement(By.name("q")).sendKeys("half-typed");
        proxy.refuse();
        see("#stale", "out of date");
        see("#live", "Stale");
        assertThat(browser.findElement(By.id("stale")).getCssValue("position")).isEqualTo("fixed");
        cluster.job("invoices");
        proxy.heal();
        see("#jobs", "invoices");

        assertThat(browser.switchTo().activeElement().getDomProperty("value"))
            .isEqualTo("half-typed");
        assertThat(browser.findElement(By.id("stale")).isDisplayed()).isFalse();
      }
    }
  }

  @Test
  void findsChangesPausesAndRemovesAKeysSchedule() {
    try (TestCluster cluster = new TestCluster();
        Dashboard dashboard = Dashboard.start(cluster.admin(), 0)) {
      TaskQueue<String> mail = TaskQueue.of("mail", String.class);
      cluster.start("web-1", mail.job((task, payload) -> {}).build());
      for (String key : List.of(HTML_NAME, "zeta")) {
        cluster
            .admin()
            .putSchedule(
                mail.task("secret").key(key), Schedule.cron("0 3 29 2 *", ZoneId.of("Asia/Tokyo")));
      }
      browser.get(dashboard.uri() + "job?name=mail");
      press(By.linkText("schedules for its keys"));
      see("#schedules", "zeta");
      assertNothingWasInjected();

      press(By.linkText("Change"));
      see("h1", " in mail");
      retype("text", "0 9 1 * *; from 2090-01-01");
      see("#preview", "Sun 2090-01-01 09:00:00 +09:00");
      press(By.xpath("//button[.='Save this schedule']"));
      see("#schedules", "At 09:00");
      assertThat(browser.getPageSource()).doesNotContain("zeta", "secret");
      press(By.xpath("//button[.='Pause']"));
      see("#schedules", "paused");
      press(By.xpath("//button[.='Resume']"));
      see("#schedules form", "Pause");
      assertThat(cluster.admin().findSchedule(mail, HTML_NAME).orElseThrow().nextFiring())
          .contains(Instant.parse("2090-01-01T00:00:00Z"));

      press(By.linkText("Remove"));
      see("h1", "Remove the schedule of");
      assertNothingWasInjected();
      press(By.xpath("//button[.='Remove']"));
      see("#schedules", "zeta");
      assertThat(cluster.admin().findSchedule(mail, HTML_NAME)).isEmpty();
    }
  }

  @Test
  void makesACalendarAndOverridesAScheduleAfterSeeingItsFirings() {
    try (TestCluster cluster = new TestCluster();
        Dashboard dashboard = Dashboard.start(cluster.admin(), 0)) {
      Schedule code = Schedule.cron("0 3 29 2 *", ZoneId.of("Asia/Tokyo"));
      cluster.start("web-1", Job.named(HTML_NAME).schedule(code).handler(task -> {}).build());
      browser.get(dashboard.uri() + "calendars");
      press(By.linkText("New calendar"));
      see("h1", "New calendar");
      browser.findElement(By.id("off")).sendKeys("2090-01-02");
      browser.findElement(By.id("name")).sendKeys("bank", Keys.ENTER);
      see("#days-off", "2090-01-02");

      press(By.linkText("Jobs"));
      press(By.linkText(HTML_NAME));
      press(By.linkText("Change schedule"));
      see("h1", "Schedule of");
      assertThat(browser.findElement(By.id("text")).getDomProperty("value"))
          .isEqualTo("0 3 29 2 *");
      retype("text", "\"><img id=injected>");
      see(".error", "it needs 5 fields");
      assertNothingWasInjected();
      retype("text", "0 9 1 * *; from 2090-01-01; calendar bank next");
      see("#preview", "Tue 2090-01-03 09:00:00 +09:00");
      assertThat(cluster.admin().findJob(HTML_NAME).orElseThrow().schedule()).contains(code);

      press(By.xpath("//button[.='Save this schedule']"));
      see("#overridden", "The code says: At 03:00");
      see("main", "2090-01-03 00:00:00 UTC");
      press(By.xpath("//button[.='Reset schedule']"));
      see("#notice", "in force again");
      assertThat(cluster.admin().findJob(HTML_NAME).orElseThrow().schedule()).contains(code);
      assertThat(browser.manage().logs().get("browser").getAll()).isEmpty();
    }
  }

  private void retype(String field, String text) {
    browser.findElement(By.id(field)).clear();
    browser.findElement(By.id(field)).sendKeys(text, Keys.ENTER);
  }

  @Test
  void aDoubleClickOnPauseLeavesItPaused() {
    try (TestDatabase database = TestDatabase.create()) {
      StagedCluster cluster = new StagedCluster(database, database.pool(2), "billing");
      cluster.job("invoices");
      long run = cluster.run("invoices", "1min");
      try (Dashboard dashboard = Dashboard.start(cluster.admin(), 0)) {
        browser.get(dashboard.uri() + "run?id=" + run);

        new org.openqa.selenium.interactions.Actions(browser)
            .click(browser.findElement(By.xpath("//button[.='Pause']")))
            .pause(Duration.ofMillis(250))
            .click()
            .perform();

        see("h1", "paused");
        assertThat(cluster.admin().history(HistoryQuery.all()))
            .extracting(HistoryEntry::action)
            .containsExactly("paused");
        eventually(() -> browser.findElement(By.xpath("//button[.='Resume']")).click());
        see("h1", "running");
      }
    }
  }

  private Job invoices() {
    return Job.named("invoices")
        .tasks(TaskSource.of("a", "b", HTML_NAME, "c"))
        .retry(RetryPolicy.NONE)
        .handler(
            task -> {
              steps.acquire();
              if (task.name().equals(HTML_NAME) && broken.get()) {
                throw new IllegalStateException(HTML_ERROR);
              }
              handled.add(task.name() + " " + task.parameters().get("month"));
            })
        .build();
  }

  private void assertNothingWasInjected() {
    assertThat(browser.findElements(By.cssSelector("#injected, main script"))).isEmpty();
  }

  private void see(String selector, String text) {
    eventually(
        () -> assertThat(browser.findElement(By.cssSelector(selector)).getText()).contains(text));
  }

  private void press(By control) {
    eventually(() -> browser.findElement(control).sendKeys(Keys.ENTER));
  }

  /** The page may be loading or updating at any moment. */
  private static void eventually(Runnable step) {
    await()
        .atMost(Duration.ofSeconds(40))
        .ignoreExceptionsInstanceOf(WebDriverException.class)
        .untilAsserted(step::run);
  }
}
