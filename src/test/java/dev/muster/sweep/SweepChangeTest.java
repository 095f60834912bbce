package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.result;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.entry;
import static org.awaitility.Awaitility.await;

import dev.muster.admin.TableProgress;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tables that change while they are swept. */
class SweepChangeTest extends SweepCase {
  private static final String REPLACE =
      "ALTER TABLE %1$s RENAME TO %1$s_old; CREATE TABLE %1$s (LIKE %1$s_old INCLUDING ALL)";

  /** Between two batches of one attempt, and between two attempts. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void failsIfItsTableIsRenamedAndAnotherTakesTheName(boolean betweenBatches) {
    String table = rig.table(100);
    RunResult failed = changeHalfWay(betweenBatches, rig.sweep(table), REPLACE.formatted(table));
    assertThat(error(failed)).contains("was renamed to", table + "_old");
    assertThat(rig.counts(table + "_old")).isEqualTo("0=50 1=50");

    rig.database.execute("DROP TABLE %1$s; ALTER TABLE %1$s_old RENAME TO %1$s".formatted(table));
    succeeded(rig.resume(failed, rig.sweep(table)));
    assertThat(rig.counts(table)).isEqualTo("1=100");
  }

  @ParameterizedTest
  @ValueSource(strings = {"read committed", "repeatable read"})
  void noticesAReplacementThatCommitsWhileABatchWaitsForItsLock(String isolation)
      throws SQLException {
    String table = rig.table(100);
    Databases databases =
        Databases.of(
            "db",
            rig.database.pool(
                3,
                pool ->
                    pool.setConnectionInitSql(
                        "SET default_transaction_isolation = '" + isolation + "'")));
    Sweep sweep =
        Sweep.over(databases).tables(table).batchSize(10).lockTimeout(Duration.ofSeconds(30));
    try (Connection other = rig.database.dataSource().getConnection()) {
      other.setAutoCommit(false);
      Run run =
          rig.trigger(
              1, halfWay(sweep, () -> other.createStatement().execute(REPLACE.formatted(table))));
      await()
          .until(
              () ->
                  rig.database.queryLong(
                          "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = ?::regclass",
                          table)
                      > 0);
      other.commit();
      assertThat(error(result(run))).contains("was renamed to");
    }
    assertThat(rig.counts(table + "_old")).isEqualTo("0=50 1=50");
  }

  @Test
  void failsIfItsSchemaIsSwappedForAnother() {
    String table = rig.database.createSchema() + ".t";
    String schema = table.split("[.]")[0];
    rig.database.execute(
        "CREATE TABLE %1$s (id int PRIMARY KEY, n int DEFAULT 0); INSERT INTO %1$s SELECT generate_series(1, 100)"
            .formatted(table));
    RunResult failed =
        changeHalfWay(
            true,
            rig.sweep("db." + table),
            "ALTER SCHEMA %1$s RENAME TO %1$s_old; CREATE SCHEMA %1$s; CREATE TABLE %1$s.t (LIKE %1$s_old.t INCLUDING ALL)"
                .formatted(schema));
    assertThat(error(failed)).contains("was renamed to");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void failsIfItsKeysCollationChanges(boolean betweenBatches) {
    String table = TestDatabase.uniqueName("t");
    rig.database.execute(
        "CREATE TABLE %1$s (k text COLLATE \"C\" PRIMARY KEY, id int, n int DEFAULT 0); INSERT INTO %1$s SELECT CASE WHEN i <= 50 THEN 'Z' ELSE 'a' END || 1000 + i, i FROM generate_series(1, 100) i"
            .formatted(table));
    RunResult failed =
        changeHalfWay(
            betweenBatches,
            rig.sweep(table),
            "ALTER TABLE " + table + " ALTER k TYPE text COLLATE \"und-x-icu\"");
    assertThat(error(failed)).contains("k text COLLATE c", "k text COLLATE und-x-icu");
    assertThat(rig.counts(table)).isEqualTo("0=50 1=50");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      ALTER TABLE %1$s ALTER id TYPE text | now has (id text
      ALTER TABLE %1$s RENAME id TO old; ALTER TABLE %1$s ADD id int; UPDATE %1$s SET id = 101 - old | another column
      ALTER TABLE %1$s RENAME id TO other | id is missing
      """)
  void failsIfItsKeyBecomesAnother(String change, String message) {
    String table = rig.table(100);
    assertThat(error(changeHalfWay(true, rig.sweep(table), change.formatted(table))))
        .contains(message);
    assertThat(rig.counts(table)).isEqualTo("0=50 1=50");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ALTER TABLE %s ALTER id TYPE bigint",
        "ALTER TABLE %s ADD note text DEFAULT random()",
        "VACUUM FULL %s",
        "REINDEX TABLE %s",
        "GRANT SELECT ON %s TO PUBLIC"
      })
  void goesOnThroughAChangeThatLeavesItsKeysInOrder(String change) {
    String table = rig.table(100);
    succeeded(changeHalfWay(true, rig.sweep(table), change.formatted(table)));
    assertThat(rig.counts(table)).isEqualTo("1=100");
  }

  @Test
  void listsADroppedTableAsUnfinished() {
    String table = rig.table(100);
    RunResult result =
        succeeded(
            changeHalfWay(
                true,
                rig.sweep(table),
                "CREATE TABLE %1$s_next AS TABLE %1$s; DROP TABLE %1$s".formatted(table)));
    assertThat(result.unfinishedTables()).containsExactly(entry("db." + table, "it was dropped"));
    assertThat(rig.admin().tables(result.runId(), 10))
        .map(TableProgress::unfinished)
        .containsExactly(Optional.of("it was dropped"));
  }

  @Test
  void takesASuccessorUnderTheSameNameOnlyOnAnOperatorsWord() {
    String table = rig.table(100);
    RunResult failed =
        changeHalfWay(
            true,
            rig.sweep(table),
            "CREATE TABLE %1$s_next (LIKE %1$s INCLUDING ALL); INSERT INTO %1$s_next TABLE %1$s; DROP TABLE %1$s; ALTER TABLE %1$s_next RENAME TO %1$s"
                .formatted(table));
    assertThat(error(failed)).contains("another table now has its name", "acceptTables");
    assertThat(error(rig.retry(failed))).contains("another table now has its name");

    rig.admin().acceptTables(failed.runId());
    assertThat(succeeded(rig.resume(failed, rig.sweep(table))).unfinishedTables()).isEmpty();
    assertThat(rig.counts(table)).isEqualTo("1=100");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      PARTITION BY RANGE (id) | PARTITION OF %1$s FOR VALUES FROM (%2$s) TO (%3$s) | ALTER TABLE %1$s DETACH PARTITION %1$s_b
      '' | (PRIMARY KEY (id)) INHERITS (%1$s) | ALTER TABLE %1$s_b NO INHERIT %1$s
      """)
  void leavesAPartThatIsDetachedBeforeItsTurn(String parent, String part, String detach) {
    String table = TestDatabase.uniqueName("t");
    rig.database.execute(
        "CREATE TABLE %s (id int PRIMARY KEY, n int DEFAULT 0) %s".formatted(table, parent));
    rig.database.execute(
        "CREATE TABLE %1$s_a %2$s; INSERT INTO %1$s_a SELECT generate_series(1, 100)"
            .formatted(table, part.formatted(table, 1, 101)));
    rig.database.execute(
        "CREATE TABLE %1$s_b %2$s; INSERT INTO %1$s_b SELECT generate_series(101, 120)"
            .formatted(table, part.formatted(table, 101, 121)));
    RunResult result =
        succeeded(
            rig.run(
                1, halfWay(rig.sweep(table), () -> rig.database.execute(detach.formatted(table)))));
    assertThat(rig.counts(table + "_a")).isEqualTo("1=100");
    assertThat(rig.counts(table + "_b")).isEqualTo("0=20");
    assertThat(result.unfinishedTables()).containsOnlyKeys("db." + table + "_b");
    assertThat(result.unfinishedTables().values()).singleElement().asString().contains("detached");
  }

  @Test
  void failsIfAPolicyBeginsToHideRows() {
    String table = rig.table(100);
    String role = rig.database.createRole();
    rig.database.execute(
        "GRANT ALL ON ALL TABLES IN SCHEMA public, muster TO %1$s; GRANT USAGE ON SCHEMA muster TO %1$s"
            .formatted(role));
    Sweep sweep =
        Sweep.over(
                Databases.of("db", TestDatabase.dataSource(rig.database.urlAs(role)))
                    .withAtLeastOnce())
            .tables(table)
            .batchSize(10);
    assertThat(
            error(
                changeHalfWay(true, sweep, "ALTER TABLE " + table + " ENABLE ROW LEVEL SECURITY")))
        .contains("row-level security");
    assertThat(rig.counts(table)).isEqualTo("0=50 1=50");
  }

  @Test
  void aTableThatIsLockedAtPlanningHoldsUpNoOther() throws SQLException {
    String locked = rig.table(30);
    String free = rig.table(30);
    try (Connection other = rig.database.dataSource().getConnection()) {
      other.setAutoCommit(false);
      other.createStatement().execute("LOCK " + locked);
      Run run =
          rig.trigger(
              1,
              rig.sweep(locked, free)
                  .lockTimeout(Duration.ofMillis(50))
                  .job("job", INCREMENT)
                  .retry(RetryPolicy.NONE));
      await().until(() -> rig.counts(free).equals("1=30"));
      await()
          .until(
              () ->
                  rig.database.queryLong(
                          "SELECT max(token) FROM muster.muster_tasks WHERE run_id = ?", run.id())
                      > 2);
      other.rollback();
      succeeded(result(run));
    }
    assertThat(rig.counts(locked)).isEqualTo("1=30");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      @_k | ALTER TYPE @_k RENAME TO @_old; CREATE TYPE @_k AS ENUM ('b', 'a'); ALTER TABLE @ ALTER k TYPE @_k USING k::text::@_k | 0=50 1=50
      @_k | ALTER TYPE @_k ADD VALUE 'between' BEFORE 'b' | 1=100
      text COLLATE @_c | ALTER COLLATION @_c RENAME TO @_old; CREATE COLLATION @_c FROM "und-x-icu"; ALTER TABLE @ ALTER k TYPE text COLLATE @_c | 0=50 1=50
      """)
  void judgesAnEnumOrACollationByItsOrderAndNotItsName(String type, String change, String counts) {
    String table = TestDatabase.uniqueName("t");
    rig.database.execute(
        """
        CREATE TYPE @_k AS ENUM ('a', 'b'); CREATE COLLATION @_c FROM "C";
        CREATE TABLE @ (k %s, id int, n int DEFAULT 0, PRIMARY KEY (k, id));
        INSERT INTO @ SELECT 'a', generate_series(1, 50); INSERT INTO @ SELECT 'b', generate_series(51, 100)"""
            .formatted(type)
            .replace("@", table));

    RunResult result = changeHalfWay(false, rig.sweep(table), change.replace("@", table));

    assertThat(rig.counts(table)).isEqualTo(counts);
    assertThat(result.failures())
        .hasSize(counts.equals("1=100") ? 0 : 1)
        .allMatch(failure -> failure.error().contains("had the key"));
  }

  @Test
  void failsIfAHandlerTakesItsKeysOperatorsOffTheSearchPath() {
    String table = TestDatabase.uniqueName("t");
    rig.database.execute(
        """
        CREATE EXTENSION IF NOT EXISTS citext; CREATE TABLE @ (k citext PRIMARY KEY, n int DEFAULT 0);
        INSERT INTO @ SELECT CASE WHEN i % 2 = 0 THEN 'A' ELSE 'a' END || 1000 + i FROM generate_series(1, 100) i"""
            .replace("@", table));

    RunResult failed =
        rig.run(
            1,
            rig.sweep(table)
                .job(
                    "job",
                    batch -> {
                      batch.connection().setSchema("pg_catalog");
                      batch.execute(INCREMENT);
                    })
                .retry(RetryPolicy.NONE));

    assertThat(error(failed)).contains("not on the search_path", "public");
    assertThat(rig.counts(table)).isEqualTo("0=100");
  }

  @Test
  void anOperatorsWordDoesNotCoverASuccessorWithPartitions() {
    String table = rig.table(100);
    RunResult failed =
        changeHalfWay(
            true,
            rig.sweep(table),
            """
        ALTER TABLE @ RENAME TO @_old; CREATE TABLE @ (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
        CREATE TABLE @_a PARTITION OF @ DEFAULT; INSERT INTO @ TABLE @_old; DROP TABLE @_old"""
                .replace("@", table));

    rig.admin().acceptTables(failed.runId());

    assertThat(error(rig.resume(failed, rig.sweep(table)))).contains("now has partitions");
  }

  @Test
  void leavesATableThatBecomesItsHeirInTheMiddleOfABatch() {
    String table = rig.table(10);
    String other = rig.table(10);
    AtomicBoolean changed = new AtomicBoolean();

    succeeded(
        rig.run(
            1,
            rig.sweep(table)
                .job(
                    "job",
                    batch -> {
                      if (changed.compareAndSet(false, true)) {
                        rig.database.execute("ALTER TABLE " + other + " INHERIT " + table);
                      }
                      batch.execute(INCREMENT);
                    })));

    assertThat(rig.counts("ONLY " + table)).isEqualTo("1=10");
    assertThat(rig.counts(other)).isEqualTo("0=10");
  }

  private RunResult changeHalfWay(boolean betweenBatches, Sweep sweep, String change) {
    if (betweenBatches) {
      return rig.run(1, halfWay(sweep, () -> rig.database.execute(change)));
    }
    RunResult failed = rig.halfDone(sweep);
    rig.database.execute(change);
    return rig.resume(failed, sweep);
  }

  /**
   * Makes the change once, after the batch that ends at row 50 and before the next takes its lock.
   */
  private Job.Builder halfWay(Sweep sweep, Callable<?> change) {
    AtomicInteger visited = new AtomicInteger();
    AtomicBoolean changed = new AtomicBoolean();
    return sweep
        .backOffWhile(
            database -> {
              if (visited.get() == 50 && changed.compareAndSet(false, true)) {
                assertThatCode(change::call).doesNotThrowAnyException();
              }
              return false;
            })
        .job("job", batch -> visited.addAndGet((int) batch.execute(INCREMENT)))
        .retry(RetryPolicy.NONE);
  }
}
