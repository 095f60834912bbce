package dev.muster.release;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.dashboard.Chromium;
import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.TestDatabase;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.chrome.ChromeDriver;

/** Drives {@code src/it/web} in Chromium: two instances behind Spring Security and a balancer. */
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class WebApplicationCheck {
  private static final String HTML = "<b id=injected>no route</b> <!channel>";

  @TempDir Path project;
  @TempDir Path profile;
  private ChromeDriver browser;

  @BeforeEach
  void open() {
    browser = Chromium.start(profile);
  }

  @AfterEach
  void quit() {
    browser.quit();
  }

  @ParameterizedTest
  @ValueSource(strings = {"boot3", "boot4"})
  void anOperatorRepairsAFailureThatAViewerCanOnlySee(String line) throws IOException {
    ApplicationsCheck.buildIn(
        project,
        "web",
        "package",
        "-Dboot.version=" + System.getProperty(line + ".version"),
        line.equals("boot4") ? "-Pboot4" : "-P-boot4");
    try (TestDatabase database = TestDatabase.create();
        ChildJvm first = instance(database);
        ChildJvm second = instance(database);
        LoadBalancer site = new LoadBalancer(port(first), port(second))) {
      database.execute("CREATE TABLE outage AS SELECT ?::text AS cause", HTML);
      assertThat(first.lines())
          .contains("mustache views false")
          .anyMatch(text -> text.contains("WARN") && text.contains("maximum-pool-size by 2"))
          .noneMatch(text -> text.contains("Cannot find template location"));

      signIn(site, "customer");
      see("body", "with the role 'STAFF'");
      browser.get(site.url("/bill"));
      String trace = browser.findElement(By.tagName("body")).getText();
      assertThat(trace).matches("trace [0-9a-f]{32}");

      signIn(site, "vic");
      see("#attention", HTML);
      press(By.cssSelector("#attention a"));
      see("h1", "failed");
      see("header", "Read-only");
      assertThat(browser.findElements(By.tagName("form"))).isEmpty();
      assertThat(postRetryByHand(site)).contains("Acting needs the role &#39;OPS&#39;");

      signIn(site, "ada");
      press(By.cssSelector("#attention a"));
      press(By.linkText("eu"));
      see(".log", "WARN  " + trace + " WebApplication: The gateway said " + HTML);
      database.execute("DELETE FROM outage");
      press(By.linkText("#1"));
      press(By.xpath("//button[.='Retry']"));
      see("h1", "succeeded");
      press(By.linkText("History"));
      see("#history tbody tr", "ada via dashboard");
      see("#history tbody tr", "retried");

      press(By.linkText("Jobs"));
      press(By.linkText("Trigger"));
      see("h1", "Trigger invoices?");
      browser.findElement(By.id("parameters")).sendKeys("région=Zürich");
      press(By.xpath("//button[.='Trigger']"));
      see(".heading", "région=Zürich");
    }
  }

  private ChildJvm instance(TestDatabase database) {
    return ChildJvm.builder(
            project.resolve("target/app.jar").toString(),
            "org.springframework.boot.loader.launch.JarLauncher")
        .arguments("--server.address=127.0.0.1", "--server.port=0")
        .environment("SPRING_DATASOURCE_URL", database.url())
        .start();
  }

  private static int port(ChildJvm instance) {
    return Integer.parseInt(instance.awaitLine("serving on ").replaceAll("\\D", ""));
  }

  private void signIn(LoadBalancer site, String user) {
    browser.get("about:blank"); // a live page would go on asking, and open a session of its own
    browser.executeCdpCommand("Network.clearBrowserCookies", Map.of());
    browser.get(site.url("/ops/muster"));
    browser.findElement(By.name("username")).sendKeys(user);
    browser.findElement(By.name("password")).sendKeys("secret", Keys.ENTER);
    eventually(() -> assertThat(browser.getCurrentUrl()).contains("/ops/muster"));
  }

  /** With both of the viewer's own tokens, so that only the role can refuse it. */
  private String postRetryByHand(LoadBalancer site) {
    String token = browser.manage().getCookieNamed("muster_form").getValue();
    return (String)
        browser.executeAsyncScript(
            """
            const [login, token, done] = arguments;
            (async () => {
              const csrf = (await (await fetch(login)).text()).match(/name="_csrf"[^>]*value="([^"]+)"/)[1];
              const body = new URLSearchParams({ token, _csrf: csrf });
              done(await (await fetch('action?do=retry&target=1', { method: 'POST', body })).text());
            })();""",
            site.url("/login"),
            token);
  }

  private void see(String selector, String text) {
    eventually(
        () -> assertThat(browser.findElement(By.cssSelector(selector)).getText()).contains(text));
    assertThat(browser.findElements(By.id("injected"))).isEmpty();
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
