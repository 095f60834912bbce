package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SweepTrialTest extends SweepCase {
  private static final String BATCH = "WITH b AS (SELECT id FROM {table} WHERE {range}) ";

  @ParameterizedTest
  @ValueSource(
      strings = {
        BATCH + "UPDATE {table} SET n = n + 1 FROM b",
        BATCH + "UPDATE {table} t SET n = n + 1 FROM b WHERE t.id IN (3, 25)",
        BATCH + "DELETE FROM {table} USING b",
        BATCH + "DELETE FROM {table} t USING b WHERE t.id = 25",
        BATCH + ", u AS (UPDATE {table} SET n = 1 FROM b RETURNING 1) SELECT count(*) FROM u",
        INCREMENT + "; " + BATCH + "UPDATE {table} t SET n = 5 FROM b WHERE t.id = 25",
        "WITH b AS (SELECT FROM {table} WHERE {range} AND id = 2) DELETE FROM {table} USING b",
        "WITH b AS (SELECT id FROM %1$s WHERE {range}) UPDATE public.%1$s SET n = 1 FROM b"
      })
  void stopsAForgottenJoin(String sql) {
    String table = rig.table(30);

    assertThatThrownBy(() -> changed(sql.formatted(table), table))
        .hasMessageContainingAll(table, "outside its batch");
    assertThat(rig.counts(table)).isEqualTo("0=30");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        BATCH + "UPDATE {table} t SET n = n + 1 FROM b WHERE b.id = t.id",
        "UPDATE {table} SET id = -id WHERE {range} -- ; not a statement",
        "DELETE FROM {table} a USING {table} b WHERE {range:b} AND a.id = b.id + 20",
        "DELETE FROM {table} a USING {table} b WHERE {range:b} AND a.id = b.id + 10",
        "WITH d AS (DELETE FROM {table} WHERE {range} RETURNING id) SELECT FROM d"
      })
  void letsSoundSqlThrough(String sql) {
    assertThat(changed(sql, rig.table(30))).isEqualTo(10);
  }

  @Test
  void eachOfSeveralStatementsMayChangeTheWholeBatch() {
    String side = rig.table(30);
    String sql =
        "CREATE TEMP TABLE picked AS SELECT id FROM {table} WHERE {range} LIMIT 0; %1$s AND id NOT IN (TABLE picked); %1$s; DELETE FROM %2$s WHERE {range}";

    assertThat(changed(sql.formatted(INCREMENT, side), rig.table(30), rig.table(5))).isEqualTo(30);
  }

  @Test
  void whatCascadesIsNotTheStatementsReach() {
    rig.database.execute(
        """
        CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE SET NULL);
        INSERT INTO tree SELECT i, 1 FROM generate_series(1, 30) i""");

    assertThat(changed("DELETE FROM {table} WHERE {range}", "tree")).isEqualTo(10);
    assertThat(
            changed(
                "WITH d AS (DELETE FROM {table} WHERE {range} RETURNING 1) SELECT FROM d", "tree"))
        .isEqualTo(10);
  }

  @Test
  void theSqlMustFitEveryTableEvenAnEmptyOne() {
    String empty = rig.table(0);
    rig.database.execute("ALTER TABLE " + empty + " DROP n");

    assertThatThrownBy(() -> changed(INCREMENT, rig.table(30), empty))
        .hasMessageContainingAll(empty, "\"n\"");
    assertThatThrownBy(() -> changed("DELETE FROM {table} WHERE {range}; " + INCREMENT, empty))
        .hasMessageContainingAll(empty, "\"n\"");
    assertThatThrownBy(() -> changed("UPDAT {table} SET n = 1 WHERE {range}", empty))
        .hasMessageContaining("UPDAT");
  }

  @Test
  void theSqlMustUseTheSweptTableIfOnlyThroughAView() {
    String swept = rig.table(30);
    String other = rig.table(90);
    rig.database.execute("CREATE VIEW seen AS TABLE " + swept);

    assertThatThrownBy(() -> changed("UPDATE " + other + " SET n = 1 WHERE {range}", swept))
        .hasMessageContainingAll(swept, "never uses this table");
    assertThat(changed("UPDATE seen SET n = 1 WHERE {range}", swept)).isEqualTo(10);
  }

  @Test
  void aLockedTableIsPassedOver() throws SQLException {
    String big = rig.table(30);
    String small = rig.table(5);
    SweepPreview preview = rig.sweep(big, small).preview();
    try (Connection holder = rig.database.dataSource().getConnection();
        Statement statement = holder.createStatement()) {
      holder.setAutoCommit(false);
      statement.execute("LOCK " + big);

      assertThat(preview.tryBatch(INCREMENT, Map.of()).orElseThrow().table().name())
          .isEqualTo("db." + small);
    }
  }

  @Test
  void grantsOnSingleColumnsAreEnough() {
    String table = rig.table(30);
    String role = rig.database.createRole();
    rig.database.execute("GRANT SELECT (id, n), UPDATE (n) ON " + table + " TO " + role);
    Databases limited = Databases.of("db", TestDatabase.dataSource(rig.database.urlAs(role)));
    SweepPreview preview = Sweep.over(limited).tables(table).batchSize(10).preview();

    assertThat(preview.tryBatch(INCREMENT, Map.of()).orElseThrow().changedRows()).isEqualTo(10);
    assertThatThrownBy(() -> preview.tryBatch(BATCH + "UPDATE {table} SET n = 1 FROM b", Map.of()))
        .hasMessageContaining("outside its batch");
  }

  @Test
  void aTableThatRefersToTheSweptKeyByItsNameMayStandIn() {
    String swept = rig.table(30);
    String same = rig.table(30);
    String other = rig.table(90);
    rig.database.execute(
        "ALTER TABLE %s ADD FOREIGN KEY (id) REFERENCES %s".formatted(same, swept));
    rig.database.execute("ALTER TABLE %s ADD owner int REFERENCES %s".formatted(other, swept));

    assertThat(changed("DELETE FROM " + same + " WHERE {range}", swept)).isEqualTo(10);
    assertThatThrownBy(() -> changed("DELETE FROM " + other + " WHERE {range}", swept))
        .hasMessageContaining("never uses this table");
  }

  @Test
  void aTableThatSharesTheKeyMayStandInUnlessItHasKeysBeyond() {
    String swept = rig.table(30);
    String sibling = rig.table(20);
    String larger = rig.table(90);
    String update = "UPDATE " + sibling + " SET n = 1 WHERE {range}";
    String joined = "UPDATE %s s SET n = 1 FROM %s l WHERE l.id = s.id AND {range:s}";
    String copy = "INSERT INTO %s SELECT * FROM %s WHERE {range}".formatted(rig.table(0), larger);

    assertThat(changed(update, swept)).isEqualTo(10);
    assertThat(changed(joined.formatted(sibling, larger), swept)).isEqualTo(10);
    assertThatThrownBy(() -> changed(copy, swept)).hasMessageContaining("the rows of " + larger);
    assertThat(
            rig.sweep(swept)
                .toKey(25)
                .preview()
                .tryBatch(copy, Map.of())
                .orElseThrow()
                .changedRows())
        .isEqualTo(10);

    rig.database.execute("INSERT INTO " + sibling + " (id) VALUES (-1)");
    assertThatThrownBy(() -> changed(update, swept)).hasMessageContaining("the rows of " + sibling);
  }

  @Test
  void aValueInQuotesIsJudgedByAllTheStatements() {
    SweepPreview preview = rig.sweep(rig.table(30)).preview();
    String quoted = INCREMENT + " AND n::text <> '{k}'";
    Map<String, String> value = Map.of("k", "7");

    assertThatThrownBy(() -> preview.tryBatch(quoted, value)).hasMessageContaining("in quotes");
    assertThat(
            preview
                .tryBatch(quoted + "; " + INCREMENT + " AND n <> {k}::int", value)
                .orElseThrow()
                .changedRows())
        .isEqualTo(20);
  }

  @Test
  void aGrantOnTheParentAloneIsEnoughAndItsOtherPartsAreOutsideTheBatch() {
    String table = partitioned();
    String role = rig.database.createRole();
    rig.database.execute("GRANT ALL ON " + table + " TO " + role);
    Databases limited = Databases.of("db", TestDatabase.dataSource(rig.database.urlAs(role)));
    SweepPreview preview = Sweep.over(limited).tables(table).batchSize(20).preview();

    assertThat(preview.tryBatch(INCREMENT, Map.of()).orElseThrow().changedRows()).isEqualTo(20);
    for (String slip :
        List.of(
            "UPDATE {table} SET n = 1 FROM b",
            "DELETE FROM {table} USING b",
            ", u AS (UPDATE {table} SET n = 1 FROM b RETURNING 1) SELECT count(*) FROM u")) {
      assertThatThrownBy(() -> preview.tryBatch(BATCH + slip, Map.of()), slip)
          .hasMessageContaining("outside its batch");
    }
  }

  @Test
  void theParentsStatementTriggerFires() {
    String table = partitioned();
    rig.database.execute(
        """
        CREATE FUNCTION %1$s_veto() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''vetoed''; END';
        CREATE TRIGGER veto BEFORE UPDATE ON %1$s EXECUTE FUNCTION %1$s_veto()"""
            .formatted(table));

    assertThatThrownBy(() -> changed(INCREMENT, table)).hasMessageContaining("vetoed");
  }

  /** Has parts of 20, 10 and no rows. */
  private String partitioned() {
    String table = TestDatabase.uniqueName("p");
    rig.database.execute(
        """
        CREATE TABLE %1$s (id int PRIMARY KEY, n int DEFAULT 0) PARTITION BY RANGE (id);
        CREATE TABLE %1$s_a PARTITION OF %1$s FOR VALUES FROM (1) TO (21);
        CREATE TABLE %1$s_b PARTITION OF %1$s FOR VALUES FROM (21) TO (31);
        CREATE TABLE %1$s_c PARTITION OF %1$s DEFAULT;
        INSERT INTO %1$s SELECT generate_series(1, 30)"""
            .formatted(table));
    return table;
  }

  private long changed(String sql, String... tables) {
    return rig.sweep(tables).preview().tryBatch(sql, Map.of()).orElseThrow().changedRows();
  }
}
