package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.RunResult;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A sweep of a partitioned or inherited table does what its statement does on that table. */
class SweepParentTest extends SweepCase {
  /** Each has a part that has parts of its own. */
  enum Layout {
    RANGE(
        """
        CREATE TABLE @ (id int PRIMARY KEY, n int DEFAULT 0) PARTITION BY RANGE (id);
        CREATE TABLE @_a PARTITION OF @ DEFAULT;
        CREATE TABLE @_b PARTITION OF @ FOR VALUES FROM (41) TO (101) PARTITION BY RANGE (id);
        CREATE TABLE @_c PARTITION OF @_b FOR VALUES FROM (41) TO (71);
        CREATE TABLE @_d PARTITION OF @_b DEFAULT;
        INSERT INTO @ SELECT generate_series(1, 100)"""),
    HASH(
        """
        CREATE TABLE @ (id int PRIMARY KEY, n int DEFAULT 0) PARTITION BY HASH (id);
        CREATE TABLE @_a PARTITION OF @ FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE @_b PARTITION OF @ FOR VALUES WITH (MODULUS 2, REMAINDER 1) PARTITION BY LIST (id);
        CREATE TABLE @_c PARTITION OF @_b DEFAULT;
        INSERT INTO @ SELECT generate_series(1, 100)"""),
    INHERITS(
        """
        CREATE TABLE @ (id int PRIMARY KEY, n int DEFAULT 0);
        CREATE TABLE @_a (PRIMARY KEY (id)) INHERITS (@);
        CREATE TABLE @_b (PRIMARY KEY (id), CHECK (id % 3 = 2)) INHERITS (@_a);
        INSERT INTO @ SELECT generate_series(3, 100, 3);
        INSERT INTO @_a SELECT generate_series(1, 100, 3);
        INSERT INTO @_b SELECT generate_series(2, 100, 3)""");

    final String sql;

    Layout(String sql) {
      this.sql = sql;
    }
  }

  private String table;

  @ParameterizedTest
  @EnumSource
  void keepsToTheParentsPolicy(Layout layout) {
    create(
        layout.sql
            + "; ALTER TABLE @ ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON @ USING (id % 10 = 0)");
    Sweep sweep = asRoleWith("ALL ON ALL TABLES IN SCHEMA public");
    String purge = "DELETE FROM {table} WHERE {range}";
    assertThat(error(rig.run(1, sweep.job("job", purge)))).contains("row-level security");
    rig.stopNodes();
    succeeded(rig.run(2, sweep.allowingRowSecurity().job("job", purge)));
    assertThat(rig.counts(table)).isEqualTo("0=90");
  }

  @ParameterizedTest
  @EnumSource
  void needsAGrantOnTheParentAlone(Layout layout) {
    create(layout.sql);
    succeeded(rig.run(2, asRoleWith("SELECT, UPDATE ON " + table).job("job", INCREMENT)));
    assertThat(rig.counts(table)).isEqualTo("1=100");
  }

  @ParameterizedTest
  @EnumSource
  void firesTheParentsStatementTriggers(Layout layout) {
    create(
        layout.sql
            + """
        ; CREATE TABLE audit_@ (id int, n int);
        CREATE FUNCTION audit_@() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit_@ TABLE changed; RETURN NULL; END';
        CREATE TRIGGER audit AFTER UPDATE ON @ REFERENCING NEW TABLE AS changed EXECUTE FUNCTION audit_@()""");
    succeeded(
        rig.run(
            2, rig.sweep(table).job("job", "UPDATE {table} AS t SET n = t.n + 1 WHERE {range:t}")));
    assertThat(rig.counts(table)).isEqualTo("1=100");
    assertThat(rig.counts("audit_" + table)).isEqualTo("1=100");
  }

  @ParameterizedTest
  @EnumSource
  void looksRowsUpInEveryPart(Layout layout) {
    create(layout.sql);
    succeeded(
        rig.run(
            1,
            rig.sweep(table)
                .job(
                    "job",
                    "UPDATE {table} t SET n = (SELECT count(*) FROM {table}) WHERE {range:t}")));
    assertThat(rig.counts(table)).isEqualTo("100=100");
  }

  @Test
  void aBatchThroughTheParentTouchesOnlyItsOwnPartition() {
    create(Layout.RANGE.sql);
    List<Integer> scanned = new CopyOnWriteArrayList<>();
    succeeded(
        rig.run(
            1,
            asRoleWith("SELECT, UPDATE ON " + table)
                .job(
                    "job",
                    batch -> {
                      List<String> plan =
                          batch.query("EXPLAIN " + INCREMENT, row -> row.getString(1));
                      scanned.add(
                          (int)
                              plan.stream()
                                  .filter(
                                      line ->
                                          line.matches(
                                              ".*(Seq|Index|Heap) Scan .*on "
                                                  + table
                                                  + "_[acd] .*"))
                                  .count());
                    })));
    assertThat(scanned).hasSize(10).containsOnly(1);
  }

  @Test
  void partsWithTheSameKeysAreEachChangedOnce() {
    create(Layout.INHERITS.sql + "; INSERT INTO @_a SELECT generate_series(3, 100, 3)");
    succeeded(rig.run(2, asRoleWith("SELECT, UPDATE ON " + table).job("job", INCREMENT)));
    assertThat(rig.counts(table)).isEqualTo("1=133");
  }

  @Test
  void refusesToMoveRowsToAPartitionThatIsYetToBeSwept() {
    create(Layout.RANGE.sql);
    RunResult failed =
        rig.run(
            1,
            asRoleWith("SELECT, UPDATE ON " + table)
                .job(
                    "job",
                    "UPDATE {table} SET id = id + 1000, n = n + 1 WHERE {range} AND id = 50"));
    assertThat(error(failed)).contains("moves rows to another partition");
    assertThat(rig.counts(table)).isEqualTo("0=100");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "WITH b AS (SELECT id FROM {table} WHERE {range}) UPDATE {table} t SET n = t.n + 1 FROM b WHERE t.id = 101 - b.id",
        "UPDATE {table} SET n = n + 1 WHERE 101 - id IN (SELECT id FROM {table} WHERE {range})",
        "WITH b AS (SELECT 101 - id AS id FROM {table} WHERE {range}) UPDATE {table} t SET n = n + 1 FROM b WHERE t.id = b.id",
        "WITH b AS (SELECT id FROM {table} WHERE {range}) UPDATE {table} t SET n = t.n + 1 FROM b, {table} o WHERE t.id = b.id AND o.id = 101 - b.id",
        "INSERT INTO {table} SELECT id, 1 FROM {table} t WHERE {range:t} ON CONFLICT (id) DO UPDATE SET n = {table}.n + 1"
      })
  void aTableThatIsJoinedToTheBatchIsTheWholeParent(String sql) {
    create(Layout.RANGE.sql);

    succeeded(rig.run(1, rig.sweep(table).job("job", sql)));

    assertThat(rig.counts(table)).isEqualTo("1=100");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "UPDATE {table} SET n = n + 1 WHERE id IN (SELECT id FROM {table} WHERE {range})",
        "UPDATE {table} SET n = n + 1 WHERE ctid = ANY (ARRAY(SELECT ctid FROM {table} WHERE {range}))",
        "WITH b AS (SELECT id FROM {table} WHERE {range}) UPDATE {table} t SET n = n + 1 FROM b WHERE b.id = t.id",
        "WITH batch AS (SELECT * FROM {table} WHERE {range}) UPDATE {table} SET n = b.n + 1 FROM batch b WHERE {table}.id = b.id",
        "UPDATE {table} t SET n = b.m FROM (SELECT id, n + 1 AS m FROM {table} WHERE {range}) AS b WHERE t.id = b.id",
        "UPDATE {table} t SET n = b.n + 1 FROM {table} b WHERE t.id = b.id AND {range:b}",
        "UPDATE {table} t SET n = n + 1 FROM generate_series(1, 100) o (id) WHERE t.id = o.id AND {range:o}"
      })
  void aTableThatIsJoinedByItsKeyIsTheBatchsOwnPart(String sql) {
    create(Layout.INHERITS.sql + "; INSERT INTO @_a SELECT generate_series(3, 100, 3)");

    succeeded(rig.run(1, rig.sweep(table).job("job", sql)));

    assertThat(rig.counts(table)).isEqualTo("1=133");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      HASH | DELETE FROM other_@ o WHERE {range:o} AND NOT EXISTS (SELECT FROM {table} t WHERE t.id = o.id) | must go through
      HASH | DELETE FROM other_@ o USING (SELECT id, rank() OVER (ORDER BY id) FROM {table}) s WHERE {range:s} AND o.id = s.rank | must go through
      INHERITS | DELETE FROM {table} WHERE 101 - id IN (SELECT id FROM {table} WHERE {range}) | must go through
      HASH | UPDATE {table} t SET n = 1 FROM other_@ o WHERE t.id = 101 - o.id AND {range:o} | must go through
          INHERITS | WITH b AS (SELECT 101 - id AS id FROM {table} WHERE {range}) DELETE FROM {table} t USING b WHERE t.id = b.id | must go through
          INHERITS | DELETE FROM {table} t USING {table} b, other_@ o WHERE o.id = b.id AND t.id = 101 - o.id AND {range:b} | must go through
          INHERITS | DELETE FROM {table} t USING {table} b WHERE (t.id = b.id OR t.id = 101 - b.id) AND {range:b} | must go through
          INHERITS | DELETE FROM {table} WHERE id IN (SELECT o.id FROM other_@ o, {table} b WHERE b.id = 101 - o.id AND {range:b}) | must go through
          INHERITS | UPDATE ONLY {table} SET n = 1 WHERE {range} | leave out ONLY
      """)
  void refusesSqlThatNeitherAPartNorTheParentCanRunBatchByBatch(
      Layout layout, String sql, String message) {
    create(layout.sql + "; CREATE TABLE other_@ AS TABLE @");

    assertThat(error(rig.run(1, rig.sweep(table).job("job", sql.replace("@", table)))))
        .contains(message);

    assertThat(rig.counts(table)).isEqualTo("0=100");
    assertThat(rig.counts("other_" + table)).isEqualTo("0=100");
  }

  @Test
  void aFixedNameDoesNotReachAnExcludedPartition() {
    create(Layout.HASH.sql);
    String sql = "UPDATE " + table + " SET n = n + 1 WHERE {range}";

    assertThat(error(rig.run(1, rig.sweep(table).excluding(table + "_b").job("job", sql))))
        .contains("write {table}");

    assertThat(rig.counts(table)).isEqualTo("0=100");
  }

  @Test
  void aRowHasTheParentsColumnsInTheirOrder() {
    create(
        """
        CREATE TABLE @ (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
        CREATE TABLE @_a (n int, id int NOT NULL); ALTER TABLE @ ATTACH PARTITION @_a DEFAULT;
        INSERT INTO @ VALUES (1, 7)""");
    List<String> seen = new CopyOnWriteArrayList<>();

    succeeded(
        rig.run(
            1,
            rig.sweep(table)
                .job(
                    "job",
                    batch -> {
                      seen.addAll(batch.rows(row -> row.getString(1)));
                      seen.addAll(
                          batch.query(
                              "SELECT * FROM {table} WHERE {range}", row -> row.getString(1)));
                      seen.addAll(
                          batch.query(
                              "SELECT t::text FROM {table} t WHERE {range}",
                              row -> row.getString(1)));
                    })));

    assertThat(seen).containsExactly("1", "1", "(1,7)");
  }

  @Test
  void anHeirsCheckThatDependsOnTheSessionHidesNoRow() {
    create(
        """
        CREATE TABLE @ (id int PRIMARY KEY, n int DEFAULT 0, who name NOT NULL DEFAULT current_user,
                        at timestamptz NOT NULL DEFAULT '2026-01-01 23:00Z');
        CREATE TABLE @_a (PRIMARY KEY (id), CHECK (who = current_user), CHECK (at < '2026-01-02'::date)) INHERITS (@);
        BEGIN; SET LOCAL TimeZone = 'UTC'; INSERT INTO @_a SELECT generate_series(1, 100); COMMIT""");

    succeeded(
        rig.run(1, asRoleWith("ALL ON " + table).job("job", "DELETE FROM {table} WHERE {range}")));

    assertThat(rig.counts(table)).isEmpty();
  }

  @Test
  void aPartitionThatIsAttachedBesideTheDefaultOneIsNotVisited() {
    create(
        """
        CREATE TABLE @ (id int PRIMARY KEY, n int DEFAULT 0) PARTITION BY RANGE (id);
        CREATE TABLE @_a PARTITION OF @ DEFAULT; CREATE TABLE @_b PARTITION OF @ FOR VALUES FROM (900) TO (999);
        INSERT INTO @ SELECT generate_series(1, 50) UNION SELECT generate_series(71, 100);
        CREATE TABLE @_c (LIKE @ INCLUDING ALL); INSERT INTO @_c SELECT generate_series(51, 70)""");
    AtomicInteger visited = new AtomicInteger();
    Sweep sweep =
        asRoleWith("SELECT, UPDATE ON " + table)
            .backOffWhile(
                database -> {
                  if (visited.compareAndSet(20, 21)) {
                    rig.database.execute(
                        "ALTER TABLE @ ATTACH PARTITION @_c FOR VALUES FROM (51) TO (71)"
                            .replace("@", table));
                  }
                  return false;
                });

    succeeded(
        rig.run(1, sweep.job("job", batch -> visited.addAndGet((int) batch.execute(INCREMENT)))));

    assertThat(rig.counts(table)).isEqualTo("0=20 1=80");
  }

  @Test
  void aMoveIsRefusedBesideADeleteAndInAQuery() {
    create(Layout.RANGE.sql);
    String sql =
        "WITH d AS (DELETE FROM {table} WHERE {range} AND id = 49) UPDATE {table} SET id = 1000 WHERE {range} AND id = 50 RETURNING id";

    RunResult failed =
        rig.run(
            1, asRoleWith("ALL ON " + table).job("job", batch -> batch.query(sql, row -> true)));

    assertThat(error(failed)).contains("moves rows to another partition");
    assertThat(rig.counts(table)).isEqualTo("0=100");
  }

  @Test
  void refusesKeyBoundsThatWouldMeanAnotherColumnInOnePart() {
    create(
        """
        CREATE TABLE @ (id int PRIMARY KEY, n int);
        CREATE TABLE @_a (PRIMARY KEY (n, id)) INHERITS (@)""");

    assertThatThrownBy(() -> rig.sweep(table).toKey(5).preview())
        .hasMessageContaining("use a filter");
  }

  private void create(String sql) {
    table = TestDatabase.uniqueName("t");
    rig.database.execute(sql.replace("@", table));
  }

  private Sweep asRoleWith(String grant) {
    String role = rig.database.createRole();
    rig.database.execute("GRANT " + grant + " TO " + role);
    return Sweep.over(
            Databases.of("db", TestDatabase.dataSource(rig.database.urlAs(role))).withAtLeastOnce())
        .tables(table)
        .batchSize(10);
  }
}
