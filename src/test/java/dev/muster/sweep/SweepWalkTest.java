package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskQuery;
import dev.muster.admin.TaskState;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.RetryPolicy;
import dev.muster.job.RunResult;
import dev.muster.job.TaskFailure;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Walks by another index or by position, further passes, and the gate. */
@Tag("ci")
class SweepWalkTest extends SweepCase {
  private static final String DELETE = "DELETE FROM {table} WHERE {range}";

  private String table(String columns, String rows) {
    String table = TestDatabase.uniqueName("t");
    rig.database.execute(
        ("CREATE TABLE %1$s (" + columns + "); INSERT INTO %1$s " + rows + "; ANALYZE %1$s")
            .formatted(table));
    return table;
  }

  private String events(int rows) {
    String table =
        table(
            "id uuid PRIMARY KEY, at timestamptz, n int DEFAULT 0",
            "SELECT md5(i::text)::uuid, timestamptz '2026-01-01Z' + i * interval '1 minute' FROM generate_series(0, "
                + (rows - 1)
                + ") i");
    rig.database.execute("CREATE INDEX ON " + table + " (at)");
    return table;
  }

  private long count(String table) {
    return rig.database.queryLong("SELECT count(*) FROM " + table);
  }

  @Test
  void visitsOnlyTheStretchThatTheFilterSelectsInTheSessionsZone() {
    String table = events(5_000);
    Sweep sweep =
        rig.sweep(table)
            .by("at")
            .setting("TimeZone", "America/New_York")
            .value("day", "2026-01-01")
            .where("n = 0 AND at BETWEEN '2000-01-01' AND {day}");

    RunResult result = succeeded(rig.run(3, sweep.job("purge", DELETE)));

    assertThat(count(table)).isEqualTo(5_000 - 301);
    assertThat(rig.admin().progress(result.runId()).orElseThrow().rowsVisited()).isEqualTo(301);
  }

  @Test
  void anOrInTheFilterNarrowsNothingAway() {
    String table = events(200);
    rig.database.execute("UPDATE " + table + " SET n = 7 WHERE at > '2026-01-01 03:00Z'");

    succeeded(
        rig.run(
            2,
            rig.sweep(table)
                .by("at")
                .where("at < '2026-01-01 00:10Z' AND n = 0 OR n = 7")
                .job("purge", DELETE)));

    assertThat(count(table)).isEqualTo(171);
  }

  @Test
  void descendsTheKeyWithinItsBounds() {
    String table = rig.table(100);
    List<Integer> seen = new CopyOnWriteArrayList<>();

    succeeded(
        rig.run(
            1,
            rig.sweep(table)
                .descending()
                .fromKey(11)
                .toKey(45)
                .job("down", batch -> seen.addAll(batch.rows(row -> row.getInt("id"))))));

    assertThat(seen).isEqualTo(IntStream.range(0, 35).mapToObj(i -> 45 - i).toList());
  }

  @Test
  void aTrialNamesTheIndexThatWouldSpareTheTable() {
    String table = events(20_000);
    Function<String, Optional<String>> advice =
        condition ->
            rig.sweep(table)
                .preview()
                .tryBatch(DELETE + " AND " + condition, Map.of())
                .orElseThrow()
                .betterIndex();

    assertThat(advice.apply("at < '2026-01-02'")).contains("at");
    assertThat(advice.apply("at > '2026-01-02'")).isEmpty();
  }

  @Test
  void aMissingIndexIsRefused() {
    assertThat(error(rig.run(1, rig.sweep(rig.table(5)).by("n").job("job", DELETE))))
        .contains("no index that starts with 'n'");
  }

  @Test
  void aStatementMayMoveRowsAlongTheIndexOnlyOutOfTheFilter() {
    String table = rig.table(50);
    rig.database.execute("CREATE INDEX ON " + table + " (n)");

    assertThat(error(rig.run(1, rig.sweep(table).by("n").job("again", INCREMENT))))
        .contains("would be changed again");
    assertThat(rig.counts(table)).isEqualTo("0=50");
    succeeded(rig.run(2, rig.sweep(table).by("n").where("n = 0").job("once", INCREMENT)));
    assertThat(rig.counts(table)).isEqualTo("1=50");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      b | UPDATE {table} SET a = a + 20, n = n + 1 WHERE {range}
      a | SELECT %s_bump(id) FROM {table} WHERE {range}
      """)
  void aRowThatMovesIndirectlyMustLeaveTheFilterToo(String by, String statement) {
    String table =
        table(
            "id int PRIMARY KEY, a int, n int, b int GENERATED ALWAYS AS (a * 2) STORED",
            "SELECT i, i, 0 FROM generate_series(1, 40) i");
    rig.database.execute(
        "CREATE INDEX ON %1$s (%2$s); CREATE FUNCTION %1$s_bump(int) RETURNS void LANGUAGE sql AS 'UPDATE %1$s SET a = a + 20, n = n + 1 WHERE id = $1'"
            .formatted(table, by));
    String sql = statement.replace("%s", table);

    assertThat(error(rig.run(1, rig.sweep(table).by(by).job("again", sql))))
        .contains("would be changed again");
    assertThat(rig.counts(table)).isEqualTo("0=40");
    succeeded(rig.run(2, rig.sweep(table).by(by).where("n = 0").job("once", sql)));
    assertThat(rig.counts(table)).isEqualTo("1=40");
  }

  @Test
  void aRowMayBeReplacedOnlyWithinItsBatch() {
    String table = rig.table(40);
    String sql =
        "WITH x AS (DELETE FROM {table} WHERE {range} RETURNING *) INSERT INTO {table} SELECT id + %s, n + 1 FROM x";

    assertThat(error(rig.run(1, rig.sweep(table).by("id").job("away", sql.formatted(100)))))
        .contains("could be changed again");
    assertThat(rig.counts(table)).isEqualTo("0=40");
    succeeded(rig.run(2, rig.sweep(table).by("id").job("in-place", sql.formatted(0))));
    assertThat(rig.counts(table)).isEqualTo("1=40");
  }

  @Test
  void aKeyThatWouldBeMovedAgainIsRefusedEvenInAnotherTasksRange() {
    String table =
        table("id int PRIMARY KEY, n int", "SELECT i * 100, 0 FROM generate_series(1, 40) i");
    String sql = "UPDATE {table} SET id = id + 2001, n = n + 1 WHERE {range}";

    assertThatThrownBy(() -> rig.sweep(table).preview().tryBatch(sql, Map.of()))
        .hasMessageContaining("would be changed again");
    assertThat(error(rig.run(4, rig.sweep(table).job("job", sql))))
        .contains("would be changed again");
    assertThat(count(table + " WHERE n > 1")).isZero();
  }

  @ParameterizedTest
  @CsvSource({
    "id, true, true",
    "id + 100000, true, true",
    "id + 1001, n = 0, true",
    "id + 1001, true, n = 0"
  })
  void aKeyMayBeSetWhereNoRowIsChangedTwice(String key, String filter, String condition) {
    String table =
        table("id int PRIMARY KEY, n int", "SELECT i * 100, 0 FROM generate_series(1, 40) i");
    String sql =
        "UPDATE {table} SET id = %s, n = n + 1 WHERE {range} AND %s".formatted(key, condition);

    succeeded(rig.run(2, rig.sweep(table).where(filter).job("job", sql)));

    assertThat(rig.counts(table)).isEqualTo("1=40");
  }

  @Test
  void anArrayIsNotWalkedWithoutArrayNulls() {
    String table =
        table("a text[], n int", "SELECT ARRAY[NULL, i::text], 0 FROM generate_series(1, 20) i");
    rig.database.execute("CREATE INDEX ON " + table + " (a)");
    Sweep sweep = rig.sweep(table).by("a").setting("array_nulls", "off");

    assertThat(error(rig.run(1, sweep.job("job", INCREMENT).retry(RetryPolicy.NONE))))
        .contains("need array_nulls");
    assertThat(rig.counts(table)).isEqualTo("0=20");
  }

  @Test
  void aTableWithNoIndexIsWalkedByPosition() {
    String table =
        table(
            "n int, filler text",
            "SELECT i %% 2 * 5, repeat('x', 200) FROM generate_series(1, 3000) i");

    succeeded(
        rig.run(
            3, rig.sweep(table).batchSize(50).byPosition().where("n = 0").job("fill", INCREMENT)));

    assertThat(rig.counts(table)).isEqualTo("1=1500 5=1500");
  }

  @Test
  void rowsThatARewriteMovesBehindTheCursorAreCaughtByTheNextPass() {
    String table = table("n int", "SELECT 0 FROM generate_series(1, 2000)");
    AtomicInteger asked = new AtomicInteger();
    Sweep sweep = rig.sweep(table).batchSize(200).byPosition();
    sweep.backOffWhile(
        database ->
            asked.incrementAndGet() == 5
                && rig.database.execute("ALTER TABLE " + table + " ALTER n TYPE bigint") < 0);

    RunResult result = succeeded(rig.run(1, sweep.job("purge", DELETE)));

    assertThat(count(table)).isZero();
    assertThat(rig.admin().tasks(TaskQuery.ofRun(result.runId())))
        .map(TaskInfo::name)
        .contains("db." + table + " pass 2");
  }

  @Test
  void aChangeThatLeavesItsRowsInTheFilterIsNeverCommitted() {
    String table = table("n int", "SELECT 0 FROM generate_series(1, 30)");
    Sweep sweep = rig.sweep(table).byPosition().where("n < 3");

    assertThatThrownBy(() -> sweep.preview().tryBatch(INCREMENT, Map.of()))
        .hasMessageContaining("still passes the filter");
    RunResult result = rig.run(1, sweep.job("job", batch -> batch.execute(INCREMENT)));

    assertThat(error(result)).contains("still passes the filter");
    assertThat(rig.counts(table)).isEqualTo("0=30");
  }

  @Test
  void emptiesATableThatRefersToItselfAndARetryAllowsMorePasses() {
    String table =
        table(
            "id int PRIMARY KEY, parent int REFERENCES %1$s",
            "SELECT i, nullif(i / 3, 0) FROM generate_series(1, 60) i");

    RunResult result = rig.run(2, rig.sweep(table).untilDone(1).job("purge", DELETE));
    assertThat(error(result)).contains("after pass 1", "no further pass");
    for (int retries = 0; retries < 4 && !result.succeeded(); retries++) {
      result = rig.retry(result);
    }

    succeeded(result);
    assertThat(count(table)).isZero();
  }

  @Test
  void givesUpAfterAPassThatChangedNothing() {
    String table = rig.table(30);

    RunResult result =
        rig.run(2, rig.sweep(table).untilDone(50).job("purge", DELETE + " AND id > 4"));

    assertThat(error(result)).contains("after pass 2", "4 rows", "changed none");
  }

  @Test
  void aRetriedRunIsCheckedToo() {
    String table = rig.table(30);
    rig.database.execute(
        "ALTER TABLE " + table + " ADD CONSTRAINT stuck CHECK (id <> 25 OR n = 0)");
    RunResult failed =
        rig.run(
            2,
            rig.sweep(table)
                .where("n = 0")
                .untilDone(3)
                .job("fill", INCREMENT)
                .retry(RetryPolicy.NONE));
    assertThat(failed.failures())
        .map(TaskFailure::error)
        .hasSize(2)
        .anyMatch(error -> error.contains("stuck"))
        .anyMatch(error -> error.contains("not checked"));
    rig.database.execute(
        "ALTER TABLE %1$s DROP CONSTRAINT stuck; INSERT INTO %1$s VALUES (-1)".formatted(table));

    succeeded(rig.retry(failed));

    assertThat(rig.counts(table)).isEqualTo("1=31");
  }

  @Test
  void theGateCountsTablesWithAndWithoutAKeyAndNeedsNoRun() {
    String keyed = rig.table(30);
    String keyless = table("n int", "VALUES (0), (1)");
    Sweep sweep = rig.sweep(keyed, keyless).where("n = 0");

    assertThat(sweep.remaining()).isEqualTo(Map.of("db." + keyed, 30L, "db." + keyless, 1L));
    assertThat(rig.sweep(keyed).fromKey(21).remaining()).containsValue(10L);
    assertThatThrownBy(sweep::requireDone).hasMessageContaining(keyed + ": 30 rows");
    rig.database.execute("UPDATE %s SET n = 1; DELETE FROM %s".formatted(keyed, keyless));
    assertThatCode(sweep::requireDone).doesNotThrowAnyException();
  }

  @Test
  void aMissingColumnIsTriedInOneAttempt() {
    RunResult result =
        rig.run(1, rig.sweep(rig.table(5)).job("job", "UPDATE {table} SET m = 1 WHERE {range}"));

    assertThat(error(result)).contains("column \"m\"");
    assertThat(rig.admin().tasks(TaskQuery.ofRun(result.runId()).state(TaskState.FAILED)))
        .map(TaskInfo::failures)
        .containsExactly(1);
  }
}
