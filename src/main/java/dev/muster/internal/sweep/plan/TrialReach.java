package dev.muster.internal.sweep.plan;

import dev.muster.internal.sweep.key.Assignment;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.KeyReader;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.Parent;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlStatement;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.walk.OpenBatch;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.RunContext;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Runs a trial's statements, and refuses one that changes rows of the table outside its batch.
 *
 * <p>A changed row leaves its position. So a statement that changed more rows than left their
 * positions in the batch has reached outside, and the rest of the table need not be read.
 */
final class TrialReach {
  /** What the statistics count is the statement's own doing, unless the table reacts to it. */
  private static final String OWN_WRITES =
      """
      WITH RECURSIVE family (t) AS (
        SELECT CAST(? AS oid) UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = t)
      SELECT CASE WHEN EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (TABLE family) AND NOT tgisinternal)
                    OR EXISTS (SELECT FROM pg_constraint WHERE conrelid IN (TABLE family) AND confrelid IN (TABLE family))
                  THEN 0 ELSE sum(pg_stat_get_xact_tuples_updated(t) + pg_stat_get_xact_tuples_deleted(t)) END
      FROM family""";

  private final SweepSettings settings;
  private final RunContext run;
  private final Assignment range;
  private final KeyedTable table;
  private final Connection connection;
  private Duration spent = Duration.ZERO;

  /**
   * What a statement did.
   *
   * @param reported the count that PostgreSQL gave for it
   * @param ofTable how many rows of the swept table it is known to have changed itself
   */
  private record Effect(long reported, long ofTable) {}

  TrialReach(SweepSettings settings, RunContext run, Assignment range, Connection connection) {
    this.settings = settings;
    this.run = run;
    this.range = range;
    this.table = range.table();
    this.connection = connection;
  }

  /** Runs the statement on the batch, and returns its count of rows. */
  long execute(SqlTemplate statement, KeyReader.Counted keys) throws SQLException {
    SqlStatement outline = statement.outline();
    List<Integer> writes = writesOfTable(outline);
    boolean visible = !writes.isEmpty() && mayReadPositions();
    Set<String> before = visible ? positions(keys) : Set.of();
    Savepoint untouched = connection.setSavepoint();
    long start = System.nanoTime();
    Effect effect = apply(statement, keys);
    spent = spent.plusNanos(System.nanoTime() - start);
    long outside = effect.ofTable() - (visible ? moved(before, positions(keys)) : keys.rows());
    if (outside <= 0) {
      return effect.reported();
    }
    // A row is deleted only once, so a purge of the batch's duplicates or children is sound.
    boolean deletes = writes.stream().allMatch(write -> outline.word(write).equals("delete"));
    if (deletes && dependsOnBatch(statement, keys, effect, untouched)) {
      connection.rollback(untouched);
      return apply(statement, keys).reported();
    }
    throw new DoNotRetryException(
        "the SQL changed rows outside its batch (%s of them), as when a join is forgotten; put {range} in the WHERE of the UPDATE or DELETE itself"
            .formatted(outside));
  }

  /** How long the statements took, without the checks. */
  Duration spent() {
    return spent;
  }

  /** False if the next batch would delete just the same rows, or this one alone left none. */
  private boolean dependsOnBatch(
      SqlTemplate statement, KeyReader.Counted keys, Effect effect, Savepoint untouched)
      throws SQLException {
    KeyRange rest = range.range().after(keys.range().high());
    boolean emptied =
        new BoundSql()
            .add("SELECT FROM " + table.sql() + " t WHERE " + table.part("t.") + "true LIMIT 1")
            .query(connection, row -> true)
            .isEmpty();
    connection.rollback(untouched);
    KeyReader.Counted next =
        new KeyReader(table, connection, new BoundSql()).next(rest, Math.max(1, keys.rows()));
    long alone = apply(statement, next).ofTable();
    return alone == effect.ofTable() ? apply(statement, keys).ofTable() > 0 : alone > 0 || !emptied;
  }

  private Effect apply(SqlTemplate statement, KeyReader.Counted keys) throws SQLException {
    SqlStatement outline = statement.outline();
    List<Integer> writes = writesOfTable(outline);
    if (writes.isEmpty()) {
      return new Effect(send(statement, keys), 0);
    }
    int last = writes.get(writes.size() - 1);
    if (outline.depths().get(last) == 0 && !outline.word(last).equals("merge")) {
      long rows = send(statement, keys);
      return new Effect(rows, rows);
    }
    // PostgreSQL reports no count for a WITH, and a MERGE's includes its inserts.
    long before = ownWrites();
    long rows = send(statement, keys);
    return new Effect(rows, ownWrites() - before);
  }

  private long send(SqlTemplate statement, KeyReader.Counted keys) throws SQLException {
    return new OpenBatch(settings, run, table, keys, connection).execute(statement, Map.of());
  }

  private List<Integer> writesOfTable(SqlStatement statement) {
    return statement.writes().stream()
        .filter(write -> !statement.word(write).equals("insert"))
        .filter(
            write ->
                statement.target(write).equals("{table}")
                    // With {table} elsewhere, the same name is likely another schema's table.
                    || (!statement.words().contains("{table}")
                        && statement.target(write).equals(table.name().name())))
        .toList();
  }

  /** A row that another session adds meanwhile shows only afterwards, so both ways count. */
  private static long moved(Set<String> before, Set<String> after) {
    return Math.max(before.size(), after.size()) - before.stream().filter(after::contains).count();
  }

  private Set<String> positions(KeyReader.Counted keys) throws SQLException {
    return new HashSet<>(
        new BoundSql()
            .add("SELECT t.ctid::text FROM " + table.sql() + " t WHERE ")
            .add(table.part("t."))
            .add(table.covering(keys.range(), "t."))
            .query(connection, row -> row.getString(1)));
  }

  /** A grant on single columns does not cover a row's position. */
  private boolean mayReadPositions() throws SQLException {
    return new BoundSql()
        .bind(
            "SELECT has_table_privilege(CAST(? AS oid), 'SELECT')",
            table.route().detour().map(Parent::oid).orElse(table.oid()))
        .query(connection, row -> row.getBoolean(1))
        .get(0);
  }

  private long ownWrites() throws SQLException {
    return new BoundSql()
        .bind(OWN_WRITES, table.route().parent().map(Parent::oid).orElse(table.oid()))
        .query(connection, row -> row.getLong(1))
        .get(0);
  }
}
