package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.PostgresDistributeFeature;
import dev.muster.admin.Admin;
import dev.muster.admin.RunQuery;
import dev.muster.fixture.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SweepCommandIT {
  private static final String SQL = "UPDATE {table} SET hits = hits + 1 WHERE {range}";
  private static final int ROWS = 4_000;

  private final TestDatabase database = TestDatabase.create();

  @BeforeEach
  void createTables() {
    fill(database);
  }

  @AfterEach
  void dropDatabase() {
    database.close();
  }

  @Test
  void killedHalfWayAndResumedByTwoProcessesItChangesEveryRowOnce() throws SQLException {
    killAndResumeTwice(
        sweep("--batch-size", "50", "--lock-timeout", "1m", "--threads", "2"), database);

    assertThat(CliProcess.run(database, sweep()).exits(0).out())
        .contains("nothing was changed", "--again");
    assertThat(hits(1)).isEqualTo(ROWS);
  }

  @Test
  @Tag("ci")
  void soItDoesWithItsStateInAnotherDatabase() throws SQLException {
    try (TestDatabase state = TestDatabase.create();
        TestDatabase other = TestDatabase.create()) {
      killAndResumeTwice(
          sweep(
              "--batch-size",
              "50",
              "--lock-timeout",
              "1m",
              "--threads",
              "2",
              "--name",
              "fill",
              "--state-url",
              state.url()),
          state);

      assertThat(
              database.queryStrings(
                  "SELECT tablename FROM pg_tables WHERE tablename LIKE 'muster%'"))
          .containsExactly("muster_progress");
      fill(other);
      assertThat(
              CliProcess.run(other, sweep("--name", "fill", "--state-url", state.url()))
                  .exits(3)
                  .err())
          .contains(database.name());
    }
  }

  @Test
  void aFailedSweepRefusesOtherSqlAndResumesWithItsOwn() {
    database.execute("ALTER TABLE orders_2 ADD CONSTRAINT stuck CHECK (id <> 1500 OR hits = 0)");
    String[] command = sweep("--batch-size", "100", "--attempts", "1");

    assertThat(CliProcess.run(database, command).exits(1).out())
        .contains("failed", "stuck")
        .doesNotContain("\tat ");
    assertThat(hits(1)).isBetween(1L, ROWS - 1L);
    assertThat(
            CliProcess.run(
                    database, "sweep", "--tables", "orders_*", "--sql", SQL.replace("+ 1", "+ 2"))
                .exits(3)
                .err())
        .contains("is unfinished", "--sql 'UPDATE {table} SET hits = hits + 1");

    database.execute("ALTER TABLE orders_2 DROP CONSTRAINT stuck");
    CliProcess.run(database, command).exits(0);
    assertThat(hits(1)).isEqualTo(ROWS);
  }

  @Test
  void aDryRunWritesNothing() {
    JsonNode trial =
        CliProcess.run(database, sweep("--dry-run", "--json", "--batch-size", "250"))
            .exits(0)
            .json();

    assertThat(trial.get("tables").findValuesAsText("name"))
        .containsExactlyInAnyOrder(database.name() + ".orders_1", database.name() + ".orders_2");
    assertThat(trial.at("/tables/0/key/0").asText()).isEqualTo("id");
    assertThat(trial.at("/estimatedRows").asInt()).isEqualTo(ROWS);
    assertThat(trial.at("/batch/changedRows").asInt()).isEqualTo(250);
    assertThat(trial.at("/batch/plan/0").asText()).startsWith("Update on orders_");
    assertThat(hits(0)).isEqualTo(ROWS);
    assertThat(database.queryString("SELECT to_regnamespace('muster')")).isNull();
  }

  @Test
  @Tag("ci")
  void successIsRememberedWhenTheRunIsGoneUntilToldToApplyAgain() {
    CliProcess.run(database, sweep()).exits(0);
    database.execute(
        "TRUNCATE muster.muster_runs, muster.muster_tasks, muster.muster_jobs CASCADE");

    assertThat(CliProcess.run(database, sweep("--json")).exits(0).json().get("outcome").asText())
        .isEqualTo("already_done");
    assertThat(hits(1)).isEqualTo(ROWS);

    assertThat(
            CliProcess.run(database, sweep("--json", "--again"))
                .exits(0)
                .json()
                .at("/run/progress/rows/changed")
                .asInt())
        .isEqualTo(ROWS);
    CliProcess.run(database, sweep()).exits(0);
    assertThat(hits(2)).isEqualTo(ROWS);
  }

  @Test
  @Tag("ci")
  void successCountsEvenIfNoProcessLivedToRecordIt() {
    CliProcess.run(database, sweep()).exits(0);
    assertThat(
            database.execute(
                "UPDATE muster.muster_data SET value = (value::jsonb - 'finishedAt')::text"))
        .isOne();

    assertThat(CliProcess.run(database, sweep()).exits(0).out()).contains("nothing was changed");
    assertThat(hits(1)).isEqualTo(ROWS);
  }

  @Test
  @Tag("ci")
  void everyPartOfTheChangeIsItsIdentityAndItsFormIsNot(@TempDir Path directory)
      throws IOException {
    String sql = "UPDATE {table}\nSET hits = hits + {step}\nWHERE {range}";
    List<String> command =
        List.of(
            "sweep",
            "--sql",
            sql,
            "--tables",
            "orders_1,orders_2",
            "--param",
            "step=7654321",
            "--from-key",
            "11",
            "--to-key",
            "20");
    CliProcess.run(database, command.toArray(String[]::new)).exits(0);

    Map<Integer, String> changes =
        Map.of(2, sql + " AND true", 4, "orders_1", 6, "step=2", 8, "12", 10, "21");
    changes.forEach(
        (index, value) -> {
          String[] changed = command.toArray(String[]::new);
          changed[index] = value;
          assertThat(CliProcess.run(database, changed).exits(3).err())
              .contains(command.get(index - 1), "--name")
              .doesNotContain("7654321");
        });
    Path file =
        Files.writeString(
            directory.resolve("fill.sql"), "\uFEFF" + sql.replace("\n", "\r\n") + ";\r\n");
    assertThat(
            CliProcess.run(
                    database,
                    "sweep",
                    "-f",
                    file.toString(),
                    "-t",
                    "orders_2",
                    "-t",
                    "orders_1",
                    "-p",
                    "step=7654321",
                    "--from-key",
                    "11",
                    "--to-key",
                    "20",
                    "--threads",
                    "1")
                .exits(0)
                .out())
        .contains("nothing was changed");
    assertThat(hits(7_654_321)).isEqualTo(20);

    CliProcess.run(database, sweep("--name", "second")).exits(0);
    assertThat(hits(1)).isEqualTo(ROWS - 20);
  }

  @Test
  @Tag("ci")
  void aMistakeIsRefusedBeforeItIsRecorded() {
    assertThat(
            CliProcess.run(
                    database,
                    "sweep",
                    "-t",
                    "orders_*",
                    "--sql",
                    SQL.replace("SET hits", "SET hist"))
                .exits(3)
                .err())
        .contains("hist")
        .hasLineCount(1);
    assertThat(CliProcess.run(database, "sweep", "-t", "order_*", "--sql", SQL).exits(3).err())
        .contains("order_*")
        .hasLineCount(1);
    assertThat(
            CliProcess.run(database, "sweep", "-t", "orders_*", "--sql", SQL + " AND id > {least}")
                .exits(3)
                .err())
        .contains("{least}", "--param");
    assertThat(
            CliProcess.run(
                    database, "sweep", "-t", "orders_*", "--sql", "UPDATE {table} SET hits = 5")
                .exits(2)
                .err())
        .contains("{range}");

    CliProcess.run(database, sweep()).exits(0);
    assertThat(hits(1)).isEqualTo(ROWS);
  }

  @Test
  @Tag("ci")
  void stoppedBySignalThenCancelledAndTriggeredItStillResumesOnce() {
    try (CliProcess first =
        CliProcess.start(database, sweep("--batch-size", "10", "--max-rows-per-second", "50"))) {
      first.await("some rows changed", () -> hits(1) >= 50);
      assertThat(first.terminate().exits(143).err())
          .contains("Repeat the command to resume")
          .doesNotContain("Exception");
    }
    assertThat(database.queryLong("SELECT count(*) FROM muster.muster_members")).isZero();
    assertThat(hits(1)).isLessThan(ROWS);
    assertThat(CliProcess.run(database, "status").exits(0).out()).contains("no leader", "no node");
    String job = "sweep-" + database.name();
    assertThat(CliProcess.run(database, "trigger", job).exits(3).err()).contains("--again");
    try (var distribute = PostgresDistributeFeature.connect(database.url())) {
      Admin admin = distribute.admin("sweeps");
      admin.cancel(admin.runs(RunQuery.all()).get(0).id());
      admin.trigger(job);
    }

    CliProcess.run(database, sweep()).exits(0);
    assertThat(hits(1)).isEqualTo(ROWS);
  }

  @Test
  @Tag("ci")
  void badRowsArePassedOverAndListed() {
    database.execute(
        "ALTER TABLE orders_1 ADD CHECK (id <> 1 OR hits = 0); ALTER TABLE orders_2 ADD CHECK (id <> 1 OR hits = 0)");

    JsonNode run =
        CliProcess.run(database, sweep("--skip-bad-rows", "5", "--json"))
            .exits(0)
            .json()
            .get("run");

    assertThat(run.get("badRows")).hasSize(2);
    assertThat(hits(1)).isEqualTo(ROWS - 2);
  }

  @Test
  @Tag("ci")
  void rowSecurityNeedsItsFlagAndThenTheSameRoleAndOptions() {
    Map<String, String> tenant = Map.of("MUSTER_JDBC_URL", restrictedUrl());
    String[] allowing = sweep("--allow-row-security");

    assertThat(CliProcess.run(tenant, sweep()).exits(3).err()).contains("--allow-row-security");
    CliProcess.run(tenant, allowing).exits(0);

    assertThat(hits(1)).isEqualTo(ROWS / 2 + 100);
    assertThat(CliProcess.run(database, allowing).exits(3).err())
        .contains("--allow-row-security as role");
    Map<String, String> other = new HashMap<>(tenant);
    other.put("PGOPTIONS", "-c app.tenant=2");
    CliProcess.run(other, allowing).exits(3);
  }

  @Test
  @Tag("ci")
  void aRoleThatWouldMissRowsOrReplicaLagMayNotResume() {
    database.execute("ALTER TABLE orders_2 ADD CONSTRAINT stuck CHECK (id < 1500 OR hits = 0)");
    assertThat(CliProcess.run(database, sweep("--skip-bad-rows", "1")).exits(1).out())
        .contains("--skip-bad-rows");
    database.execute("ALTER TABLE orders_2 DROP CONSTRAINT stuck");
    Map<String, String> tenant = Map.of("MUSTER_JDBC_URL", restrictedUrl());
    database.execute(
        """
        GRANT USAGE ON SCHEMA muster TO PUBLIC; GRANT ALL ON ALL TABLES IN SCHEMA muster TO PUBLIC;
        GRANT ALL ON ALL SEQUENCES IN SCHEMA muster TO PUBLIC""");

    assertThat(CliProcess.run(tenant, sweep()).exits(3).err()).contains("row-level security");
    database.execute("ALTER TABLE orders_2 DISABLE ROW LEVEL SECURITY");
    assertThat(CliProcess.run(tenant, sweep("--max-replica-lag", "10s")).exits(3).err())
        .contains("--max-replica-lag", "pg_monitor")
        .doesNotContain("backOffWhile");

    CliProcess.run(tenant, sweep()).exits(0);
    assertThat(hits(1)).isEqualTo(ROWS - 1);
  }

  @Test
  @Tag("ci")
  void aMachineInAnotherTimeZoneWritesWhatTheFirstWould() {
    database.execute("ALTER TABLE orders_2 ADD CONSTRAINT stuck CHECK (id <> 1500 OR hits = 0)");
    String sql =
        "UPDATE {table} SET hits = hits + extract(hour FROM timestamptz '2030-01-01 00:00Z') WHERE {range}";
    String[] command = {"sweep", "-t", "orders_*", "--sql", sql, "--attempts", "1"};
    CliProcess.run(Map.of("MUSTER_JDBC_URL", database.url(), "TZ", "Asia/Tokyo"), command).exits(1);
    database.execute("ALTER TABLE orders_2 DROP CONSTRAINT stuck");

    CliProcess.Ended second =
        CliProcess.run(Map.of("MUSTER_JDBC_URL", database.url(), "TZ", "Europe/Berlin"), command);

    assertThat(hits(9)).isEqualTo(ROWS);
    assertThat(second.exits(0).err()).contains("Asia/Tokyo");
  }

  @Test
  @Tag("ci")
  void aFailureIsReportedAsOneEvenIfAnotherProcessReopensTheRunAtOnce() {
    CliProcess.run(database, "migrate").exits(0);
    database.execute(
        """
        ALTER TABLE orders_2 ADD CHECK (id <> 1500 OR hits = 0);
        CREATE FUNCTION reopen() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          UPDATE muster.muster_runs SET state = 'waiting', finished_at = NULL, outcome = NULL WHERE state = 'failed';
          RETURN NULL;
        END $$;
        CREATE TRIGGER on_leaving AFTER DELETE ON muster.muster_members FOR EACH ROW EXECUTE FUNCTION reopen()""");

    JsonNode ended = CliProcess.run(database, sweep("--attempts", "1", "--json")).exits(1).json();

    assertThat(ended.get("outcome").asText()).isEqualTo("failed");
    assertThat(ended.at("/run/state").asText()).isEqualTo("waiting");
  }

  /**
   * Locked rows hold the sweep half-way, until the first process is dead and two more have joined.
   */
  private void killAndResumeTwice(String[] command, TestDatabase state) throws SQLException {
    try (Connection blocker = database.dataSource().getConnection();
        Statement statement = blocker.createStatement()) {
      blocker.setAutoCommit(false);
      statement.execute(
          "SELECT FROM orders_1 WHERE id = 1010 FOR UPDATE; SELECT FROM orders_2 WHERE id = 1010 FOR UPDATE");
      try (CliProcess first = CliProcess.start(database, command)) {
        first.await(
            "batches are open and blocked",
            () ->
                database.queryLong(
                        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%hits + 1%'")
                    == 2);
      }
      assertThat(hits(1)).isBetween(1L, ROWS - 1L);
      long dead = state.queryLong("SELECT max(id) FROM muster.muster_members");
      try (CliProcess second = CliProcess.start(database, command);
          CliProcess third = CliProcess.start(database, command)) {
        second.await(
            "both have joined",
            () ->
                state.queryLong("SELECT count(*) FROM muster.muster_members WHERE id > ?", dead)
                    == 2);
        blocker.rollback();
        assertThat(second.end().exits(0).out()).contains("succeeded", "4,000 changed");
        assertThat(third.end().exits(0).out()).contains("succeeded", "4,000 changed");
      }
    }
    assertThat(hits(1)).isEqualTo(ROWS);
    assertThat(state.queryLong("SELECT count(*) FROM muster.muster_runs")).isOne();
  }

  /** Logs in as a new role that may sweep, and sees only the first 100 rows of orders_2. */
  private String restrictedUrl() {
    String role = database.createRole();
    database.execute(
        """
        GRANT CREATE ON DATABASE %2$s TO %1$s; GRANT SELECT, UPDATE ON orders_1, orders_2 TO %1$s;
        ALTER TABLE orders_2 ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON orders_2 USING (id <= 100)"""
            .formatted(role, database.name()));
    return database.urlAs(role);
  }

  private static void fill(TestDatabase target) {
    for (String table : List.of("orders_1", "orders_2")) {
      target.execute(
          "CREATE TABLE %1$s (id int PRIMARY KEY, hits int NOT NULL DEFAULT 0); INSERT INTO %1$s SELECT generate_series(1, %2$s); ANALYZE %1$s"
              .formatted(table, ROWS / 2));
    }
  }

  private static String[] sweep(String... more) {
    return Stream.concat(Stream.of("sweep", "--tables", "orders_*", "--sql", SQL), Stream.of(more))
        .toArray(String[]::new);
  }

  private long hits(int times) {
    return database.queryLong(
        "SELECT count(*) FROM (TABLE orders_1 UNION ALL TABLE orders_2) o WHERE hits = ?", times);
  }
}
