package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.cli.connect.DatabaseUrl;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A database administrator's jobs, from the command line. */
@Tag("ci")
class MaintenanceIT {
  private static final String TABLE =
      "CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL DEFAULT 0); INSERT INTO t SELECT generate_series(1, %s)";

  private final TestDatabase database = TestDatabase.create();

  @AfterEach
  void dropDatabase() {
    database.close();
  }

  private CliProcess.Ended muster(String... arguments) {
    return CliProcess.run(database, arguments);
  }

  @Test
  void aNightlyPurgeTakesNewValuesAndVerifyGatesOnIt() {
    database.execute(
        "CREATE SCHEMA audit; CREATE TABLE audit.log (at int); INSERT INTO audit.log SELECT generate_series(1, 30000); CREATE INDEX ON audit.log (at)");
    String[] verify = {"verify", "-t", "audit.log", "--where", "at <= 200", "--json"};

    String first =
        muster(
                "purge",
                "-t",
                "audit.log",
                "--by",
                "at",
                "--where",
                "at <= {old}",
                "-p",
                "old=100",
                "--batch-size",
                "1k")
            .exits(0)
            .err();
    assertThat(first).contains("Creating the schema 'muster'");
    assertThat(muster(verify).exits(1).json().get("matching").asLong()).isEqualTo(100);
    JsonNode second =
        muster(
                "purge",
                "-t",
                "audit.log",
                "--by",
                "at",
                "--where",
                "at <= {old}",
                "-p",
                "old=200",
                "--again",
                "--json")
            .exits(0)
            .json();

    assertThat(second.at("/run/progress/rows/visited").asLong()).isEqualTo(100);
    muster(verify).exits(0);
  }

  @Test
  void aDryRunNamesTheIndexAndAMistypedExclusion() {
    database.execute(
        TABLE.formatted(20_000)
            + "; ALTER TABLE t RENAME TO log_keep; UPDATE log_keep SET n = id; CREATE INDEX ON log_keep (n); ANALYZE");

    assertThat(muster("purge", "-t", "log_*", "--where", "n < 50", "--dry-run").exits(0).out())
        .contains("add --by n");
    for (String last : List.of("--dry-run", "--json")) {
      assertThat(
              muster("purge", "-t", "log_*", "--exclude", "log_kep", "--where", "true", last)
                  .exits(3)
                  .err())
          .contains("did you mean", "log_keep?");
    }
    assertThat(database.queryLong("SELECT count(*) FROM log_keep")).isEqualTo(20_000);
  }

  @Test
  void aPurgeThatATriggerUndoesIsRefused() {
    database.execute(
        TABLE.formatted(5)
            + "; CREATE FUNCTION spare() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'; CREATE TRIGGER spare BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION spare()");

    assertThat(muster("purge", "-t", "t", "--where", "true").exits(3).err())
        .contains("let only 0 of");
  }

  @Test
  void aSweepIsSteeredAndAmendedWhileItRuns() {
    database.execute(TABLE.formatted(2_000));
    try (CliProcess slow =
        CliProcess.start(
            database,
            "sweep",
            "-t",
            "t",
            "--sql",
            "UPDATE {table} SET n = n + 1 WHERE {range}",
            "--max-rows-per-second=5",
            "--threads=1",
            "--name=fix")) {
      slow.await("a few batches", () -> database.queryLong("SELECT sum(n) FROM t") > 1);
      assertThat(muster("status").exits(0).out()).contains("throttled to 5 rows a second");

      try (CliProcess amended =
          CliProcess.start(
              database,
              "sweep",
              "-t",
              "t",
              "--sql",
              "UPDATE {table} SET n = n + 10 WHERE {range}",
              "--max-rows-per-second=5",
              "--threads=1",
              "--name=fix",
              "--amend")) {
        assertThat(slow.end().exits(3).err()).contains("amended");
        muster("steer", "fix", "--max-rows-per-second", "1M").exits(0);

        long old = database.queryLong("SELECT count(*) FROM t WHERE n = 1");
        assertThat(amended.end().exits(0).out())
            .contains(
                "Version 1",
                "from '1' to '" + old + "'",
                "Version 2",
                "after '" + old + "' to '2000'");
        assertThat(database.queryLong("SELECT count(*) FROM t WHERE n = 10"))
            .isEqualTo(2_000 - old);
      }
    }
  }

  @Test
  void aScheduleKeepsTheProcessUpAndARunHasALongestTime() {
    database.execute(TABLE.formatted(100));
    try (CliProcess node =
        CliProcess.start(
            database,
            "purge",
            "-t",
            "t",
            "--where",
            "n = 0",
            "--schedule",
            "* * * * * *",
            "--max-run-time=2s",
            "--max-rows-per-second=200")) {
      node.await("a first run", () -> node.out().contains(": succeeded"));
      assertThat(database.queryLong("SELECT count(*) FROM t")).isZero();
      database.execute("INSERT INTO t SELECT generate_series(1, 50000)");
      node.await("a run that is cut short", () -> node.out().contains("deadline"));
      assertThat(database.queryLong("SELECT count(*) FROM t")).isBetween(1L, 49_999L);
      assertThat(
              muster("purge", "-t", "t", "--where", "n = 1", "--schedule", "* * * * * *")
                  .exits(3)
                  .err())
          .contains("stop its processes");
      node.terminate();
    }
  }

  @Test
  void aFleetSharesAFewConnections() {
    String role = database.createRole();
    String prefix = TestDatabase.uniqueName("tenant");
    List<String> names = IntStream.range(0, 8).mapToObj(i -> prefix + "_" + i).toList();
    // Its first database takes five; with one for each tenant, the server would refuse the role.
    database.execute(
        "ALTER ROLE %1$s CONNECTION LIMIT 10 CREATEDB; GRANT CREATE ON DATABASE %2$s TO %1$s"
            .formatted(role, database.name()));
    Function<String, Jdbi> tenant =
        name -> Jdbi.create(database.urlAs(role).replace(database.name(), name));
    try {
      for (String name : names) {
        database.execute("CREATE DATABASE " + name + " OWNER " + role);
        tenant.apply(name).useHandle(handle -> handle.execute(TABLE.formatted(50)));
      }

      String errors =
          muster(
                  "sweep",
                  "--url",
                  database.urlAs(role),
                  "--databases",
                  prefix + "*",
                  "-t",
                  "t",
                  "--sql",
                  "UPDATE {table} SET n = n + 1 WHERE {range}",
                  "--threads=1",
                  "--batch-size=20",
                  "--attempts=1")
              .exits(0)
              .err();

      assertThat(errors).doesNotContain("too many");
      for (String name : names) {
        List<Integer> values =
            tenant
                .apply(name)
                .withHandle(
                    handle ->
                        handle.createQuery("SELECT DISTINCT n FROM t").mapTo(int.class).list());
        assertThat(values).containsExactly(1);
      }

      database.execute("ALTER DATABASE " + names.get(0) + " ALLOW_CONNECTIONS false");
      assertThat(
              muster(
                      "verify",
                      "--url",
                      database.url(),
                      "--databases",
                      prefix + "*",
                      "-t",
                      "t",
                      "--where",
                      "n = 0")
                  .exits(3)
                  .err())
          .contains(names.get(0));
    } finally {
      names.forEach(name -> database.execute("DROP DATABASE IF EXISTS " + name + " WITH (FORCE)"));
    }
  }

  @Test
  void eachResumesAtTheSchemasThatFailed() {
    database.execute("CREATE SCHEMA a1; CREATE SCHEMA a2; CREATE TABLE a1.t (); CREATE TABLE t ()");
    String[] each = {
      "each", "--schemas", "a*", "--sql", "ALTER TABLE {schema}.t ADD note text", "--attempts=1"
    };

    assertThat(muster(each).exits(1).out()).contains("a2.t");
    database.execute("CREATE TABLE a2.t ()");
    muster(each).exits(0);

    assertThat(
            database.queryStrings(
                "SELECT table_schema FROM information_schema.columns WHERE column_name = 'note'"))
        .containsExactlyInAnyOrder("a1", "a2");
  }

  @Test
  void psqlsOptionsNameTheDatabase() {
    DatabaseUrl url = DatabaseUrl.of("test", database.url(), Map.of());
    InetSocketAddress server = JdbcUrls.address(database.url());
    database.execute(TABLE.formatted(3));

    CliProcess.Ended ended =
        CliProcess.run(
            Map.of("PGPASSWORD", url.properties().get("password")),
            "verify",
            "-t",
            "t",
            "--host",
            server.getHostString(),
            "--port",
            "" + server.getPort(),
            "-U",
            url.properties().get("user"),
            "-d",
            database.name());

    assertThat(ended.exits(1).out()).contains("3 rows");
  }
}
