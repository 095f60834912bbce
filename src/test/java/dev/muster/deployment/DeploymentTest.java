package dev.muster.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.internal.migration.Migrations;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The same {@link Tour} on each kind of server, pooler, role and pool that Muster supports. */
@Tag("ci")
class DeploymentTest {
  private static final String SESSION =
      """
      SELECT name || '=' || setting FROM pg_settings WHERE source = 'session' AND setting <> reset_val
        AND name NOT IN ('TimeZone', 'DateStyle', 'client_encoding') -- PgBouncer sets these for each client
        AND NOT (name = 'application_name' AND setting = 'bystander')
      UNION ALL SELECT 'role ' || current_setting('role') WHERE current_setting('role') <> 'none'
      UNION ALL SELECT 'listens to ' || pg_listening_channels()
      UNION ALL SELECT 'prepared ' || statement FROM pg_prepared_statements WHERE statement NOT IN ('BEGIN', 'COMMIT', 'ROLLBACK')
      UNION ALL SELECT 'advisory lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()""";

  @ParameterizedTest
  @CsvSource({"MUSTER_PG_OLDEST_BIN, 13", "MUSTER_PG_NEWEST_BIN, 18"})
  void onPostgres(String variable, String version) throws Exception {
    String binaries = System.getenv(variable);
    assertThat(binaries)
        .withFailMessage(
            "Set %s to the bin directory of PostgreSQL %s, as .ci/run does.", variable, version)
        .isNotNull();
    try (PostgresServer server = PostgresServer.create(Path.of(binaries), Map.of());
        TestDatabase own = server.createDatabase();
        TestDatabase remote = server.createDatabase()) {
      assertThat(own.queryString("SHOW server_version")).startsWith(version + ".");
      new Tour(own, remote).run();
    }
  }

  @Test
  void throughPgBouncerLeavingNothingInItsSessions() throws Exception {
    try (TestDatabase own = TestDatabase.create();
        TestDatabase remote = TestDatabase.create();
        PgBouncer toOwn = new PgBouncer(own);
        PgBouncer toRemote = new PgBouncer(remote)) {
      new Tour(own, remote).urls(toOwn.url(), toRemote.url()).run();

      assertThat(leftInSessions(toOwn, PgBouncer.SERVER_CONNECTIONS)).isEmpty();
      assertThat(leftInSessions(toRemote, PgBouncer.SERVER_CONNECTIONS)).isEmpty();
      try (Connection careless = TestDatabase.dataSource(toOwn.url()).getConnection()) {
        careless.createStatement().execute("SET search_path = leaked");
        assertThat(leftInSessions(toOwn, PgBouncer.SERVER_CONNECTIONS))
            .containsExactly("search_path=leaked");
      }
    }
  }

  @Test
  void asARoleWithOnlyTheDocumentedGrants() throws Exception {
    String docs = Files.readString(Path.of("docs", "deploying.md"));
    Matcher grants =
        Pattern.compile("(?s)```sql\\R(GRANT USAGE ON SCHEMA muster .*?)```").matcher(docs);
    assertThat(grants.find()).isTrue();
    try (TestDatabase own = TestDatabase.create();
        TestDatabase remote = TestDatabase.create()) {
      Tour tour = new Tour(own, remote);
      String role = own.createRole();
      own.execute(Migrations.script("muster"));
      own.execute(grants.group(1).replace("app_role", role));
      own.execute(
          "GRANT INSERT ON payments TO " + role + "; GRANT SELECT, UPDATE ON orders TO " + role);
      remote.execute(
          "GRANT CREATE ON SCHEMA public TO "
              + role
              + "; GRANT SELECT, UPDATE ON orders TO "
              + role);

      tour.urls(own.urlAs(role), JdbcUrls.withDatabase(own.urlAs(role), remote.name())).run();
    }
  }

  @Test
  void onPoolsWithAutoCommitOff() throws Exception {
    tour(tour -> tour.pools(config -> config.setAutoCommit(false)));
  }

  @Test
  void onSerializablePools() throws Exception {
    tour(tour -> tour.pools(config -> config.setTransactionIsolation("TRANSACTION_SERIALIZABLE")));
  }

  @Test
  void onFourConnectionsUnderThirtyTwoThreads() throws Exception {
    tour(tour -> tour.pools(config -> config.setMaximumPoolSize(4)).threads(32));
  }

  @Test
  void onAServerWithShortTimeouts() throws Exception {
    try (PostgresServer server = TestPostgres.startPrivate();
        TestDatabase own = server.createDatabase();
        TestDatabase remote = server.createDatabase()) {
      Tour tour = new Tour(own, remote);
      for (TestDatabase database : List.of(own, remote)) {
        for (String timeout :
            List.of("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout")) {
          database.execute("ALTER DATABASE %s SET %s = '1s'".formatted(database.name(), timeout));
        }
      }
      tour.run();
    }
  }

  private static void tour(UnaryOperator<Tour> setUp) throws Exception {
    try (TestDatabase own = TestDatabase.create();
        TestDatabase remote = TestDatabase.create()) {
      setUp.apply(new Tour(own, remote)).run();
    }
  }

  /** Each open transaction pins a server connection, so that all of them are seen. */
  private static List<String> leftInSessions(PgBouncer pooler, int sessions) throws SQLException {
    List<String> found = new ArrayList<>();
    if (sessions > 0) {
      try (Connection bystander =
          TestDatabase.dataSource(
                  JdbcUrls.withParameter(pooler.url(), "ApplicationName", "bystander"))
              .getConnection()) {
        bystander.setAutoCommit(false);
        ResultSet rows = bystander.createStatement().executeQuery(SESSION);
        while (rows.next()) {
          found.add(rows.getString(1));
        }
        found.addAll(leftInSessions(pooler, sessions - 1));
        bystander.rollback();
      }
    }
    return found;
  }
}
