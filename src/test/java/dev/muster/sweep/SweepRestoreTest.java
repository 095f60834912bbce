package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.job.Databases;
import dev.muster.job.RunResult;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A half-done sweep whose tables move to another database or server. */
@Tag("ci")
class SweepRestoreTest {
  private static PostgresServer server;

  @BeforeAll
  static void startServer() {
    server = TestPostgres.startPrivate();
  }

  @AfterAll
  static void stopServer() {
    server.close();
  }

  @Test
  void resumesByItselfWhenMustersTablesMoveToo() {
    try (SweepRig before = new SweepRig(server.createDatabase())) {
      String table = before.table(100);
      RunResult failed = before.halfDone(before.sweep(table));
      try (SweepRig after = before.movedTo(restore(before.database))) {
        succeeded(after.resume(failed, after.sweep(table)));
        assertThat(after.counts(table)).isEqualTo("1=100");
      }
    }
  }

  @Test
  void aRestoreDoesNotHideThatTheTableWasReplaced() {
    try (SweepRig before = new SweepRig(server.createDatabase())) {
      String table = before.table(100);
      RunResult failed = before.halfDone(before.sweep(table));
      before.database.execute(
          "ALTER TABLE %1$s RENAME TO old; CREATE TABLE %1$s (LIKE old INCLUDING ALL)"
              .formatted(table));
      try (SweepRig after = before.movedTo(restore(before.database))) {
        assertThat(error(after.resume(failed, after.sweep(table))))
            .contains("was renamed to", "old");
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void resumesByItselfWithAProgressTableAndOtherwiseOnAnOperatorsWord(boolean progressTable) {
    try (SweepRig rig = new SweepRig();
        TestDatabase before = server.createDatabase()) {
      String table = SweepRig.table(before, 100);
      RunResult failed = rig.halfDone(sweep(before, table, progressTable));
      try (TestDatabase after = restore(before)) {
        RunResult result = rig.resume(failed, sweep(after, table, progressTable));
        if (!progressTable) {
          assertThat(error(result)).contains("planned in another database", "acceptTables");
          rig.admin().acceptTables(failed.runId());
          result = rig.retry(failed);
        }
        succeeded(result);
        assertThat(SweepRig.counts(after, table)).isEqualTo("1=100");
      }
    }
  }

  @Test
  void resumesByItselfAfterPgUpgrade() {
    try (PostgresServer old =
            PostgresServer.create(Path.of(System.getenv("MUSTER_PG_OLDEST_BIN")), Map.of());
        PostgresServer upgraded =
            PostgresServer.create(Path.of(System.getenv("MUSTER_PG_NEWEST_BIN")), Map.of())) {

      SweepRig before = new SweepRig(old.createDatabase());
      String table = before.table(100);
      RunResult failed = before.halfDone(before.sweep(table));
      upgraded.upgradeFrom(old);
      try (before) {
        succeeded(before.resume(failed, before.sweep(table)));
        assertThat(before.counts(table)).isEqualTo("1=100");
      }
    }
  }

  private static Sweep sweep(TestDatabase database, String table, boolean progressTable) {
    Databases databases = Databases.of("far", database.dataSource());
    return Sweep.over(progressTable ? databases.withProgressTable() : databases.withAtLeastOnce())
        .tables(table)
        .batchSize(10);
  }

  private static TestDatabase restore(TestDatabase from) {
    TestDatabase to = server.createDatabase();
    String dump = server.dataDirectory().resolve(from.name() + ".dump").toString();

    server.run("pg_dump", "-Fc", "-f", dump, from.url().substring("jdbc:".length()));
    server.run("pg_restore", "-d", to.url().substring("jdbc:".length()), dump);
    return to;
  }
}
