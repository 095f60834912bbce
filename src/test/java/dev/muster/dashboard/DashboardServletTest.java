package dev.muster.dashboard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.admin.Admin;
import dev.muster.admin.HistoryEntry;
import dev.muster.admin.HistoryQuery;
import dev.muster.admin.StagedCluster;
import dev.muster.fixture.TestDatabase;
import java.io.IOException;
import java.net.CookieManager;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.apache.catalina.Context;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.startup.Tomcat;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The servlet in Tomcat, with no sign-in before it. Roles are tried in {@code src/it}. */
class DashboardServletTest {
  private static final String PAUSE = "/action?do=pause_job&target=invoices";
  private static final Tomcat TOMCAT = new Tomcat();
  private static TestDatabase database;
  private static Admin admin;

  private final HttpClient browser =
      HttpClient.newBuilder().cookieHandler(new CookieManager()).build();

  @BeforeAll
  static void start(@TempDir Path directory) throws LifecycleException {
    database = TestDatabase.create();
    var cluster = new StagedCluster(database, database.pool(2), "billing");
    cluster.job("invoices");
    admin = cluster.admin();
    TOMCAT.setSilent(true);
    TOMCAT.setBaseDir(directory.toString());
    TOMCAT.setPort(0);
    TOMCAT.getConnector().setProperty("address", "127.0.0.1");
    Context context = TOMCAT.addContext("/shop", null);
    Map.of(
            "plain", DashboardServlet.builder(admin),
            "roles", DashboardServlet.builder(admin).viewRole("staff").actRole("ops"),
            "open", DashboardServlet.builder(admin).viewersAct(true))
        .forEach(
            (name, servlet) -> {
              Tomcat.addServlet(context, name, servlet.build());
              context.addServletMappingDecoded("/" + name + "/*", name);
            });
    TOMCAT.start();
  }

  @AfterAll
  static void stop() throws LifecycleException {
    TOMCAT.stop();
    TOMCAT.destroy();
    database.close();
  }

  @Test
  void itIsReadOnlyUntilToldOtherwiseAndRolesShutOutTheAnonymous() throws Exception {
    HttpResponse<String> page = send("/plain/job?name=invoices", null);

    assertThat(page.body()).contains("Read-only").doesNotContain("<form");
    assertThat(page.headers().firstValue("Content-Security-Policy")).isPresent();
    assertThat(send("/plain" + PAUSE, "token=" + token(page)).body())
        .contains("has not said who may act");
    assertThat(send("/roles/jobs", null).statusCode()).isEqualTo(403);
    assertThat(send("/plain", null).headers().firstValue("Location")).contains("./plain/");
    assertThatThrownBy(
            () -> DashboardServlet.builder(admin).viewersAct(true).actRole("ops").build())
        .hasMessageContaining("one or the other");
  }

  @Test
  void aFormMustRepeatItsCookieAndComeFromTheSameSite() throws Exception {
    assertThat(send("/open" + PAUSE, "token=").statusCode()).isEqualTo(403);
    String form =
        "token="
            + new Reply(200, Map.of(), send("/open/job?name=invoices", null).body()).field("token");
    assertThat(send("/open" + PAUSE, "token=" + "0".repeat(32)).statusCode()).isEqualTo(403);
    assertThat(send("/open" + PAUSE, form, "Sec-Fetch-Site", "same-site").statusCode())
        .isEqualTo(403);
    assertThat(admin.findJob("invoices").orElseThrow().paused()).isFalse();

    assertThat(send("/open" + PAUSE, form).statusCode()).isEqualTo(303);

    assertThat(admin.history(HistoryQuery.all()))
        .extracting(HistoryEntry::action, HistoryEntry::actor)
        .containsExactly(tuple("paused", Optional.of("anonymous")));
  }

  private static String token(HttpResponse<String> page) {
    return page.headers().firstValue("Set-Cookie").orElseThrow().split("[=;]")[1];
  }

  private HttpResponse<String> send(String path, String form, String... header)
      throws IOException, InterruptedException {
    var request =
        HttpRequest.newBuilder(
            URI.create(
                "http://127.0.0.1:" + TOMCAT.getConnector().getLocalPort() + "/shop" + path));
    if (form != null) {
      request
          .POST(HttpRequest.BodyPublishers.ofString(form))
          .header("Content-Type", "application/x-www-form-urlencoded");
    }
    if (header.length > 0) {
      request.headers(header);
    }
    return browser.send(request.build(), HttpResponse.BodyHandlers.ofString());
  }
}
