package dev.muster.release;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.Commands;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * One release's command takes up a sweep where the other's left it. {@code .ci/compatibility} runs
 * this.
 */
class CommandLineUpgradeCheck {
  private static final String CENTS = "SELECT DISTINCT cents FROM orders";
  private static final String ORDERS = "CREATE TABLE orders (id int PRIMARY KEY, cents int)";
  private static final String ROWS = "INSERT INTO orders SELECT generate_series(1, 100), 0";

  private final TestDatabase shop = TestDatabase.create();
  private final TestDatabase state = TestDatabase.create();

  @AfterEach
  void dropDatabases() {
    state.close();
    shop.close();
  }

  @ParameterizedTest(name = "{0}, then {1}, state elsewhere {2}")
  @CsvSource({"OLD, NEW, false", "OLD, NEW, true", "NEW, OLD, false", "NEW, OLD, true"})
  void resumesAHalfDoneSweep(Release first, Release second, boolean stateElsewhere)
      throws SQLException {
    shop.execute(ORDERS + ";" + ROWS);
    List<String> sweep = sweep(shop.url(), stateOptions(stateElsewhere));
    leaveHalfDone(first, sweep);

    assertEnds(second, sweep, "succeeded");
    assertEnds(first, sweep, "already_done");
    assertThat(shop.queryStrings(CENTS)).containsExactly("1");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void leavesAFinishedSweepFinished(boolean stateElsewhere) {
    shop.execute(ORDERS + ";" + ROWS);
    List<String> sweep = sweep(shop.url(), stateOptions(stateElsewhere));
    assertEnds(Release.OLD, sweep, "succeeded");

    assertEnds(Release.NEW, sweep, "already_done");
    assertThat(shop.queryStrings(CENTS)).containsExactly("1");
  }

  @Test
  void theBaselineFailsATaskThatMustWriteThroughTheParent() throws SQLException {
    shop.execute(
        ORDERS
            + """
             PARTITION BY RANGE (id);
            CREATE TABLE part PARTITION OF orders FOR VALUES FROM (1) TO (101);
            CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
            CREATE TRIGGER audit AFTER UPDATE ON orders EXECUTE FUNCTION audit();
            """
            + ROWS);
    List<String> sweep = sweep(shop.url(), "--attempts=1");
    leaveHalfDone(Release.NEW, sweep);

    Release.Reply old = Release.OLD.run(sweep);
    assertThat(old.exit()).as("%s", old).isOne();
    assertThat(old.out()).contains("not written by a sweep of this version");
    assertThat(shop.queryStrings(CENTS)).containsExactlyInAnyOrder("0", "1");

    assertEnds(Release.NEW, sweep, "succeeded");
    assertThat(shop.queryStrings(CENTS)).containsExactly("1");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void resumesASweepThatWasRestoredOnAnotherServer(boolean stateElsewhere, @TempDir Path directory)
      throws SQLException {
    shop.execute(ORDERS + ";" + ROWS);
    leaveHalfDone(Release.OLD, sweep(shop.url(), stateOptions(stateElsewhere)));
    try (PostgresServer server = TestPostgres.startPrivate()) {
      String dump = directory.resolve("dump").toString();
      Path programs = server.binaries();
      Commands.run(
          List.of(programs + "/pg_dump", "-Fc", "-f", dump, JdbcUrls.forLibpq(shop.url())));
      Commands.run(
          List.of(
              programs + "/pg_restore", "-C", "-O", "-d", JdbcUrls.forLibpq(server.url()), dump));
      String restored = JdbcUrls.withDatabase(server.url(), shop.name());
      List<String> sweep = sweep(restored, stateOptions(stateElsewhere));

      if (stateElsewhere) { // the baseline left nothing beside the table that says which it is
        Release.Reply unaided = Release.NEW.run(sweep);
        assertThat(unaided.exit()).as("%s", unaided).isNotZero();
        assertThat(unaided.out() + unaided.err()).contains("--accept-tables");
        sweep.add("--accept-tables");
      }
      assertEnds(Release.NEW, sweep, "succeeded");
      List<Integer> cents =
          Jdbi.create(restored)
              .withHandle(handle -> handle.select(CENTS).mapTo(Integer.class).list());
      assertThat(cents).containsExactly(1);
    }
  }

  /** The role owns nothing, and may not create or alter the progress table. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theGrantsThatTheBaselineDocumentedAreEnough(boolean stateElsewhere) {
    shop.execute(ORDERS + ";" + ROWS);
    TestDatabase home = stateElsewhere ? state : shop;
    assertEnds(Release.OLD, sweep(shop.url(), stateOptions(stateElsewhere)), "succeeded");
    String role = shop.createRole();
    home.execute(
        """
        GRANT USAGE ON SCHEMA muster TO %1$s;
        GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA muster TO %1$s;
        GRANT USAGE ON ALL SEQUENCES IN SCHEMA muster TO %1$s"""
            .formatted(role));
    shop.execute(
        "REVOKE CREATE ON SCHEMA public FROM PUBLIC; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO "
            + role);

    assertThat(Release.NEW.run(List.of("migrate", "--url", home.url())).exit()).isZero();

    String homeUrl = JdbcUrls.withDatabase(shop.urlAs(role), home.name());
    Release.Reply doctor = Release.NEW.run(List.of("doctor", "--url", homeUrl));
    assertThat(doctor.exit()).as("%s", doctor).isZero();
    List<String> again = sweep(shop.urlAs(role), "--again");
    if (stateElsewhere) {
      again.add("--state-url=" + homeUrl);
    }
    assertEnds(Release.NEW, again, "succeeded");
    assertThat(shop.queryStrings(CENTS)).containsExactly("2");
  }

  private String[] stateOptions(boolean elsewhere) {
    return elsewhere ? new String[] {"--state-url=" + state.url()} : new String[0];
  }

  private static List<String> sweep(String url, String... options) {
    List<String> arguments = new ArrayList<>(List.of("sweep", "--url=" + url, "--tables=orders"));
    arguments.add("--sql=UPDATE {table} SET cents = cents + {step}::int WHERE {range}");
    Collections.addAll(arguments, "--param=step=1", "--batch-size=10", "--json");
    Collections.addAll(arguments, options);
    return arguments;
  }

  /** Kills the command while a locked row keeps it from finishing. */
  private void leaveHalfDone(Release release, List<String> sweep) throws SQLException {
    try (Connection holder = shop.dataSource().getConnection()) {
      holder.setAutoCommit(false);
      holder.createStatement().execute("SELECT FROM orders WHERE id = 55 FOR UPDATE");
      try (ChildJvm command = release.start(sweep)) {
        TestCluster.await(
            "half a sweep from " + command,
            () -> shop.queryLong("SELECT sum(cents) FROM orders") >= 50);
      }
    }
    assertThat(shop.queryStrings(CENTS)).containsExactlyInAnyOrder("0", "1");
  }

  private static void assertEnds(Release release, List<String> sweep, String outcome) {
    Release.Reply reply = release.run(sweep);
    assertThat(reply.exit()).as("%s", reply).isZero();
    assertThat(reply.out()).containsPattern("\"outcome\" ?: ?\"" + outcome + "\"");
  }
}
