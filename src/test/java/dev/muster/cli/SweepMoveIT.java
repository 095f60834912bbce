package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A sweep with its state elsewhere, whose database is dumped and restored on another server. */
@Tag("ci")
class SweepMoveIT {
  private static final String TABLE =
      "CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 0); INSERT INTO t SELECT generate_series(1, 100)";

  private static PostgresServer oldServer;
  private static PostgresServer newServer;

  private final TestDatabase state = TestDatabase.create();
  private final TestDatabase source = oldServer.createDatabase();
  private final String target =
      source.url().replace(":" + oldServer.port(), ":" + newServer.port());

  @BeforeAll
  static void startServers() {
    oldServer = TestPostgres.startPrivate();
    newServer = TestPostgres.startPrivate();
  }

  @AfterAll
  static void stopServers() {
    oldServer.close();
    newServer.close();
  }

  @BeforeEach
  void createDatabases() {
    source.execute(TABLE);
    psql(newServer.url(), "-c", "CREATE DATABASE " + source.name());
  }

  @AfterEach
  void dropDatabases() {
    state.close();
    source.close();
  }

  @Test
  void itResumesByItselfWhereItsProgressMovedWithTheTables() {
    failHalfWay();
    restore();

    assertThat(sweep(target).exits(0).err()).contains("follows its database");
    assertThat(counts()).containsExactly("1=100");
    assertThat(sweep(source.url()).exits(3).err()).contains("--accept-tables");
  }

  @Test
  void withoutAProgressTableItResumesOnTheOperatorsWord() {
    failHalfWay("--at-least-once");
    restore();

    assertThat(sweep(target, "--at-least-once").exits(3).err()).contains("--accept-tables");
    sweep(target, "--at-least-once", "--accept-tables").exits(0);
    assertThat(counts()).containsExactly("1=100");
  }

  @Test
  void aFinishedSweepMovesOnTheOperatorsWordAndThenGoesOnNightly() {
    sweep(source.url()).exits(0);
    restore();

    assertThat(sweep(target, "--again").exits(3).err()).contains("--accept-tables");
    assertThat(sweep(target, "--accept-tables").exits(0).out()).contains("nothing was changed");
    sweep(target, "--again").exits(0);
    assertThat(counts()).containsExactly("2=100");
  }

  @Test
  void anotherShardOfTheSameNameIsNeitherChangedNorReportedDone() {
    psql(target, "-c", TABLE);
    failHalfWay();

    assertThat(sweep(target).exits(3).err()).contains("--name");
    sweep(source.url()).exits(0);
    sweep(target).exits(3);
    assertThat(counts()).containsExactly("0=100");
  }

  private void failHalfWay(String... more) {
    source.execute("ALTER TABLE t ADD CONSTRAINT stuck CHECK (id <> 50 OR n = 0)");
    sweep(source.url(), more).exits(1);
    source.execute("ALTER TABLE t DROP CONSTRAINT stuck");
  }

  private void restore() {
    String dump = oldServer.dataDirectory().resolve("dump.sql").toString();
    oldServer.run("pg_dump", "-f", dump, "-d", libpq(source.url()));
    psql(target, "-f", dump);
  }

  private CliProcess.Ended sweep(String url, String... more) {
    return CliProcess.run(
        Map.of("MUSTER_JDBC_URL", url, "MUSTER_STATE_URL", state.url()),
        Stream.concat(
                Stream.of(
                    "sweep",
                    "--tables=t",
                    "--sql=UPDATE {table} SET n = n + 1 WHERE {range}",
                    "--batch-size=10",
                    "--attempts=1",
                    "--threads=1"),
                Stream.of(more))
            .toArray(String[]::new));
  }

  private List<String> counts() {
    return psql(target, "-c", "SELECT n || '=' || count(*) FROM t GROUP BY n").lines().toList();
  }

  private static String psql(String url, String option, String value) {
    return newServer.run("psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", libpq(url), option, value);
  }

  private static String libpq(String url) {
    return url.substring("jdbc:".length());
  }
}
