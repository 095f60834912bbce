package dev.muster.dashboard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.admin.Admin;
import dev.muster.control.NightlyClose;
import dev.muster.fixture.TestCluster;
import dev.muster.job.Job;
import dev.muster.job.Schedule;
import dev.muster.job.TaskSource;
import dev.muster.workflow.Needs;
import dev.muster.workflow.Workflow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.openqa.selenium.By;
import org.openqa.selenium.Dimension;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.Rectangle;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;

/** A workflow's pages in Chromium. It leaves screenshots in {@code target/screenshots}. */
@Tag("ci")
class WorkflowBrowserTest {
  private static final String HTML = "<img id=injected src=x>";

  private final TestCluster cluster = new TestCluster();
  private final Admin admin = cluster.admin();
  private final NightlyClose close = new NightlyClose();
  private Dashboard dashboard;
  private ChromeDriver browser;

  @BeforeEach
  void open(@TempDir Path profile) {
    dashboard = Dashboard.start(admin, 0);
    browser = Chromium.start(profile);
    browser.manage().window().setSize(new Dimension(1240, 1000));
  }

  @AfterEach
  void quit() {
    browser.quit();
    dashboard.close();
    cluster.close();
  }

  @Test
  void aTenantIsFollowedMarkedAndRerunAndPastFiringsAreBackfilled() throws IOException {
    close.broken.add("meter/bolt");
    cluster.start(
        "web-1",
        close
            .workflow()
            .job()
            .schedule(Schedule.cron("0 2 1 1 *", ZoneId.of("Asia/Tokyo")))
            .build());
    long run = TestCluster.result(admin.trigger("close")).runId();

    visit("run?id=" + run);
    see("#step-notes", "it waited for step 'invoice', which failed");
    browser.findElement(By.name("follow")).sendKeys("bolt", Keys.ENTER);
    see("#followed", "it waited for task 'bolt' of step 'meter'");
    shoot("close");
    press(By.cssSelector("#followed a"));
    press(By.linkText("Mark as done"));
    eventually(() -> browser.findElement(By.id("reason")).sendKeys(HTML, Keys.ENTER));
    see("h1", "succeeded");
    assertThat(browser.findElements(By.id("injected"))).isEmpty();

    close.done.clear();
    visit("rerun?run=" + admin.steps(run).get(2).runId().orElseThrow());
    press(By.linkText("Include what follows from it"));
    see("#again", "mail: 3 tasks");
    shoot("rerun");
    String form = browser.findElement(By.tagName("form")).getDomAttribute("action");
    press(By.xpath("//button[.='Rerun']"));
    see("h1", "succeeded");
    assertThat(close.done).hasSize(7);
    visit("rerun?run=" + run);
    browser.executeScript(
        "document.forms[0].action = arguments[0]; document.forms[0].submit()", form);
    see("main", "has been reopened since this form was shown");

    visit("backfill?job=close&from=2021-01-01&to=2023-01-01");
    see("#preview", "3 firings, 0 succeeded, 3 to run");
    shoot("backfill");
    press(By.xpath("//button[.='Run 3 firings']"));
    eventually(
        () ->
            assertThat(browser.findElements(By.cssSelector("#firings .cell.blocked"))).hasSize(3));
    shoot("grid");
    see("main", "Change schedule");
    visit("job?name=meter");
    see("h1", "meter");
    assertThat(browser.findElements(By.linkText("Change schedule"))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 40})
  void noStepCoversAnother(int size) throws IOException {
    Random random = new Random(size);
    Workflow workflow = Workflow.named("graph");
    List<Job> jobs = new ArrayList<>();
    for (int i = 0; i < size; i++) {
      Job job =
          close.step(i == 1 ? HTML : "load-table-" + i, TaskSource.of("acme", "bolt"), task -> "");
      workflow.step(
          job,
          random
              .ints(i < 2 ? 0 : 1 + random.nextInt(2), Math.max(0, i - 12), Math.max(1, i))
              .distinct()
              .mapToObj(
                  earlier ->
                      random.nextBoolean()
                          ? Needs.each(jobs.get(earlier))
                          : Needs.all(jobs.get(earlier)))
              .toArray(Needs[]::new));
      jobs.add(job);
    }
    close.broken.add("load-table-20/bolt");
    cluster.start("web-1", workflow.job().build());

    visit("run?id=" + TestCluster.result(admin.trigger("graph")).runId());
    shoot("graph-" + size);
    List<Rectangle> boxes =
        browser.findElements(By.cssSelector(".step rect")).stream()
            .map(WebElement::getRect)
            .toList();
    assertThat(boxes)
        .hasSize(size)
        .allMatch(
            a ->
                boxes.stream()
                        .filter(
                            b -> Math.abs(a.x - b.x) < a.width && Math.abs(a.y - b.y) < a.height)
                        .count()
                    == 1);
    assertThat(browser.findElements(By.cssSelector(".step.critical"))).isNotEmpty();
    assertThat(browser.findElements(By.id("injected"))).isEmpty();
    assertThat(browser.manage().logs().get("browser").getAll()).isEmpty();
  }

  private void visit(String page) {
    browser.get(dashboard.uri() + page);
  }

  private void shoot(String name) throws IOException {
    Files.write(
        Files.createDirectories(Path.of("target/screenshots")).resolve(name + ".png"),
        browser.getScreenshotAs(OutputType.BYTES));
  }

  private void see(String selector, String text) {
    eventually(
        () -> assertThat(browser.findElement(By.cssSelector(selector)).getText()).contains(text));
  }

  private void press(By control) {
    eventually(() -> browser.findElement(control).sendKeys(Keys.ENTER));
  }

  private static void eventually(Runnable step) {
    await()
        .atMost(Duration.ofSeconds(40))
        .ignoreExceptionsInstanceOf(WebDriverException.class)
        .untilAsserted(step::run);
  }
}
