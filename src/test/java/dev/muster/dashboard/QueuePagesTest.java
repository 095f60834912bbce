package dev.muster.dashboard;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.admin.Admin;
import dev.muster.fixture.TestCluster;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Task;
import dev.muster.queue.TaskQueue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.chrome.ChromeDriver;

/**
 * A queue's pages in Chromium. With {@code -Dmuster.screenshots=DIRECTORY} it saves pictures of
 * them.
 */
@Tag("ci")
class QueuePagesTest {
  private static final TaskQueue<String> HOOKS = TaskQueue.of("webhooks", String.class);
  private static final String GROUP = "<b id=injected>acme</b>";

  private final List<String> delivered = new CopyOnWriteArrayList<>();
  private final AtomicBoolean broken = new AtomicBoolean(true);
  private final TestCluster cluster = new TestCluster();
  private ChromeDriver browser;

  @BeforeEach
  void open(@TempDir Path profile) {
    browser = Chromium.start(profile);
  }

  @AfterEach
  void quit() {
    browser.quit();
    cluster.close();
  }

  @Test
  void showsBlockedGroupsAndRetriesAndDiscardsTheirTasks() throws IOException {
    Admin admin = cluster.admin();
    admin.enqueue(
        List.of(
            HOOKS.task("bad 1").group(GROUP),
            HOOKS.task("good 1").group(GROUP),
            HOOKS.task("bad 2").group("globex"),
            HOOKS.task("good 2").group("globex"),
            HOOKS.task("bad 3"),
            HOOKS.task("flaky").group("initech"),
            HOOKS.task("later").after(Duration.ofDays(1))));
    try (Dashboard dashboard = Dashboard.start(admin, 0)) {
      long run = admin.findQueue("webhooks").orElseThrow().runId();
      assertThat(Reply.get(dashboard, "/queue?name=webhooks").body())
          .contains("No live node has this queue");
      assertThat(Reply.get(dashboard, "/tasks?run=" + run).body())
          .contains("no live node has the job");
      cluster.start(
          "web-1",
          HOOKS
              .job(this::deliver)
              .holdGroupOnFailure()
              .retry(RetryPolicy.attempts(2).withBackoff(Duration.ofHours(1), Duration.ofHours(1)))
              .build());

      assertThat(Reply.get(dashboard, "/job?name=webhooks").headers())
          .containsEntry("Location", "queue?name=webhooks");
      assertThat(Reply.get(dashboard, "/run?id=" + run).headers())
          .containsEntry("Location", "queue?name=webhooks");
      assertThat(Reply.get(dashboard, "/jobs").body())
          .contains("A queue")
          .doesNotContain("Trigger");
      assertThat(Reply.get(dashboard, "/confirm?do=trigger&target=webhooks").status())
          .isEqualTo(409);
      assertThat(Reply.get(dashboard, "/confirm?do=cancel&target=" + run).status()).isEqualTo(409);
      assertThat(Reply.get(dashboard, "/confirm?do=discard_task&target=x").status()).isEqualTo(400);
      assertThat(Reply.get(dashboard, "/queue?name=other").status()).isEqualTo(404);

      browser.get(dashboard.uri().toString());
      press(By.linkText("Queues"));
      see("#queues", "3 blocked groups");
      picture("queues");
      press(By.linkText("webhooks"));
      see("#groups", GROUP);
      see("#failures", "3 tasks");
      assertThat(browser.findElements(By.id("injected"))).isEmpty();
      picture("queue");
      press(By.cssSelector("#failed a[href^='task?']"));
      see(".heading", "Discard");
      browser.navigate().back();

      press(By.xpath("//*[@id='groups']//tr[contains(., 'globex')]//a[.='Discard']"));
      see("h1", "Discard task");
      press(By.xpath("//button[.='Discard']"));
      see("#notice", "was discarded");
      await("the group to go on", () -> delivered.contains("good 2"));

      broken.set(false);
      press(By.xpath("//*[@id='groups']//button[.='Retry']"));
      await("the group to go on", () -> delivered.contains("good 1"));
      see("#notice", "The task was queued again");
      press(By.xpath("//button[.='Retry all failed']"));
      see("#failed", "No failed tasks");
      await("the last task", () -> delivered.size() == 4);
      assertThat(delivered).containsExactly("good 2", "bad 1", "good 1", "bad 3");
    }
  }

  private void deliver(Task task, String text) {
    if (text.equals("flaky")) {
      throw new IllegalStateException("503 Service Unavailable");
    }
    if (text.startsWith("bad") && broken.get()) {
      throw new DoNotRetryException("410 Gone");
    }
    delivered.add(text);
  }

  private void picture(String name) throws IOException {
    String directory = System.getProperty("muster.screenshots");
    if (directory != null) {
      Files.write(Path.of(directory, name + ".png"), browser.getScreenshotAs(OutputType.BYTES));
    }
  }

  private void see(String selector, String text) {
    eventually(
        () -> assertThat(browser.findElement(By.cssSelector(selector)).getText()).contains(text));
  }

  private void press(By control) {
    eventually(() -> browser.findElement(control).sendKeys(Keys.ENTER));
  }

  private static void eventually(Runnable step) {
    Awaitility.await()
        .atMost(TestCluster.PATIENCE)
        .ignoreExceptionsInstanceOf(WebDriverException.class)
        .untilAsserted(step::run);
  }
}
