package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.RunResult;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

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
