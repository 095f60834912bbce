package dev.muster.demo;

import static dev.muster.fixture.TestCluster.await;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("ci")
class DemoTest {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private static PostgresServer server;
  private static TestDatabase pgbench;
  private static String readerUrl;

  @BeforeAll
  static void makeADatabaseThatTheDemoMayOnlyRead() {
    server = TestPostgres.startPrivate();
    pgbench = server.createDatabase();
    server.run("pgbench", "-i", "-q", "-s", "10", JdbcUrls.forLibpq(pgbench.url()));
    pgbench.execute(
        """
        CREATE SCHEMA "Other";
        CREATE TABLE "Other"."100% ""odd""\" (t text, n int, PRIMARY KEY (t, n));
        INSERT INTO "Other"."100% ""odd""\" SELECT i % 7, i FROM generate_series(1, 5000) i;
        CREATE TABLE empty (id int PRIMARY KEY)""");
    String reader = pgbench.createRole();
    pgbench.execute("GRANT pg_read_all_data TO " + reader);
    pgbench.execute("ALTER ROLE " + reader + " SET default_transaction_read_only = on");
    readerUrl = pgbench.urlAs(reader);
  }

  @AfterAll
  static void stopTheServer() {
    server.close();
  }

  @Test
  void survivesTheKillKeepsTheDashboardUpAndLeavesNoProcess() throws IOException {
    try (var demo = demo("-Ddashboard").start()) {
      demo.awaitLine("Half-way: kill -9");
      demo.awaitLine("is the new leader");
      demo.awaitLine("PASSED: 8 of 8 tables");
      URI dashboard = URI.create(demo.awaitLine("stays at").replaceAll(".* (http\\S+) .*", "$1"));
      try (InputStream page = dashboard.toURL().openStream()) {
        assertThat(new String(page.readAllBytes(), UTF_8))
            .contains("node-", ">close<", ">webhooks<");
      }
      List<ProcessHandle> started =
          ProcessHandle.of(demo.pid()).orElseThrow().descendants().toList();
      assertThat(started).hasSizeGreaterThanOrEqualTo(2);

      demo.send("");
      assertThat(demo.awaitExit()).isZero();
      assertThat(demo.lines()).noneMatch(line -> line.contains("\033"));
      // A zombie that nobody has reaped yet has no command.
      await(
          "its processes to end",
          () -> started.stream().allMatch(p -> p.info().command().isEmpty()));
    }
  }

  @Test
  void failsIfOneRowIsChangedTwice() throws SQLException {
    var builder =
        demo().environment("MUSTER_TEST_DB", "url").environment("MUSTER_JDBC_URL", server.url());
    try (var demo = builder.start()) {
      demo.awaitLine("Half-way");
      String name =
          pgbench.queryString(
              "SELECT max(datname) FROM pg_database WHERE datname LIKE 'test%' AND datname <> current_database()");
      try (Connection connection =
          TestDatabase.dataSource(JdbcUrls.withDatabase(server.url(), name)).getConnection()) {
        connection
            .createStatement()
            .execute("UPDATE orders_web SET cents = cents + amount * 100 WHERE id = 1");
      }

      assertThat(demo.awaitExit(PATIENCE)).isOne();
      assertThat(output(demo))
          .containsPattern(
              "WRONG us.orders_web +59,999 rows changed once, 0 missed, 1 changed again")
          .contains("FAILED: 7 of 8 tables");
    }
  }

  @Test
  void readsAnExistingDatabaseAndListsWhatItLeavesOut() {
    try (var demo = demo("-Durl=" + readerUrl).start()) {
      assertThat(demo.awaitExit(PATIENCE)).as(() -> output(demo)).isZero();
      assertThat(output(demo))
          .contains("no key: db.pgbench_history", "is the new leader", "PASSED: 5 of 5 tables")
          .containsPattern("ok +db.pgbench_accounts +1,000,000 rows")
          .doesNotContain("secret-");
    }
  }

  @Test
  void failsIfTheDataDiffersFromWhatItRead() {
    try (var demo = demo("-Durl=" + readerUrl).start()) {
      demo.awaitLine("Half-way");
      pgbench.execute("UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid % 1000 = 0");

      assertThat(demo.awaitExit(PATIENCE)).isOne();
      assertThat(output(demo)).contains("WRONG db.pgbench_accounts", "FAILED: 4 of 5 tables");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "-Durl=postgres://db,  must look like 'jdbc:postgresql://",
    "-Ddashboard=maybe,    give a port number",
    "-Durl=EMPTY,          no table with a primary key",
    "-Durl=MISSING,        does not exist"
  })
  void aBadOptionNamesTheFix(String option, String message) {
    String filled =
        option
            .replace("EMPTY", server.url())
            .replace("MISSING", JdbcUrls.withDatabase(server.url(), "missing"));
    try (var demo = demo(filled).start()) {
      assertThat(demo.awaitExit()).isEqualTo(2);
      assertThat(output(demo)).contains(message).doesNotContain("\tat ");
    }
  }

  private static ChildJvm.Builder demo(String... options) {
    return ChildJvm.builder(Demo.class).jvmArguments(options);
  }

  private static String output(ChildJvm demo) {
    return String.join("\n", demo.lines());
  }
}
