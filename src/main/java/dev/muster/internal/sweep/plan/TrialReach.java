package dev.muster.internal.sweep.plan;

import dev.muster.internal.sweep.key.BatchKeys;
import dev.muster.internal.sweep.key.KeyRange;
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
record TrialReach(
    SweepSettings settings,
    RunContext run,
    KeyedTable table,
    KeyRange range,
    Connection connection) {
  /** What the statistics count is the statement's own doing, unless the table reacts to it. */
  private static final String OWN_WRITES =
      """
      WITH RECURSIVE family (t) AS (
        SELECT CAST(? AS oid) UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = t)
      SELECT CASE WHEN EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (TABLE family) AND NOT tgisinternal)
                    OR EXISTS (SELECT FROM pg_constraint WHERE conrelid IN (TABLE family) AND confrelid IN (TABLE family))
                  THEN 0 ELSE sum(pg_stat_get_xact_tuples_updated(t) + pg_stat_get_xact_tuples_deleted(t)) END
      FROM family""";

  /**
   * What a statement did.
   *
   * @param reported the count that PostgreSQL gave for it
   * @param ofTable how many rows of the swept table it is known to have changed itself
   * @param nanos how long it took, without the checks
   */
  record Effect(long reported, long ofTable, long nanos) {}

  /** Runs the statement on the batch. */
  Effect execute(SqlTemplate statement, BatchKeys keys) throws SQLException {
    SqlStatement outline = statement.outline();
    List<Integer> writes = writesOfTable(outline);
    boolean visible = !writes.isEmpty() && mayReadPositions();
    Set<String> before = visible ? positions(keys) : Set.of();
    Savepoint untouched = connection.setSavepoint();
    Effect effect = apply(statement, keys);
    long outside = effect.ofTable() - (visible ? moved(before, positions(keys)) : keys.rows());
    if (outside <= 0) {
      return effect;
    }
    // A row is deleted only once, so a purge of the batch's duplicates or children is sound.
    boolean deletes = writes.stream().allMatch(write -> outline.word(write).equals("delete"));
    if (deletes && dependsOnBatch(statement, keys, effect, untouched)) {
      connection.rollback(untouched);
      return apply(statement, keys);
    }
    throw new DoNotRetryException(
        "the SQL changed rows outside its batch (%s of them), as when a join is forgotten; put {range} in the WHERE of the UPDATE or DELETE itself"
            .formatted(outside));
  }

  /** False if the next batch would delete just the same rows, or this one alone left none. */
  private boolean dependsOnBatch(
      SqlTemplate statement, BatchKeys keys, Effect effect, Savepoint untouched)
      throws SQLException {
    KeyRange rest = range.after(keys.range().high());
    BoundSql anyRow = new BoundSql("SELECT" + table.fromWhere() + "true LIMIT 1");
    boolean emptied = anyRow.execute(connection) == 0;
    connection.rollback(untouched);
    BatchKeys next = table.reader(connection, new BoundSql()).next(rest, Math.max(1, keys.rows()));
    long alone = apply(statement, next).ofTable();
    return alone == effect.ofTable() ? apply(statement, keys).ofTable() > 0 : alone > 0 || !emptied;
  }

  private Effect apply(SqlTemplate statement, BatchKeys keys) throws SQLException {
    SqlStatement outline = statement.outline();
    List<Integer> writes = writesOfTable(outline);
    // PostgreSQL reports no count for a WITH, and a MERGE's includes its inserts.
    boolean uncounted = !writes.isEmpty() && !isCounted(outline, writes.get(writes.size() - 1));
    long before = uncounted ? ownWrites() : 0;
    long start = System.nanoTime();
    long rows = new OpenBatch(settings, run, table, keys, connection).execute(statement, Map.of());
    long nanos = System.nanoTime() - start;
    return new Effect(rows, uncounted ? ownWrites() - before : writes.isEmpty() ? 0 : rows, nanos);
  }

  private static boolean isCounted(SqlStatement statement, int write) {
    return statement.depths().get(write) == 0 && !statement.word(write).equals("merge");
  }

  private List<Integer> writesOfTable(SqlStatement statement) {
    // With {table} elsewhere, the same name is likely another schema's table.
    String target = statement.words().contains("{table}") ? "{table}" : table.name().name();
    return statement.writes().stream()
        .filter(write -> !statement.word(write).equals("insert"))
        .filter(write -> statement.target(write).equals(target))
        .toList();
  }

  /** A row that another session adds meanwhile shows only afterwards, so both ways count. */
  private static long moved(Set<String> before, Set<String> after) {
    return Math.max(before.size(), after.size()) - before.stream().filter(after::contains).count();
  }

  private Set<String> positions(BatchKeys keys) throws SQLException {
    BoundSql sql = new BoundSql("SELECT t.ctid::text" + table.fromWhere());
    sql.add(table.covering(keys.range(), "t."));
    return new HashSet<>(sql.query(connection, row -> row.getString(1)));
  }

  /** A grant on single columns does not cover a row's position. */
  private boolean mayReadPositions() throws SQLException {
    long oid = table.route().detour().map(Parent::oid).orElse(table.oid());
    return new BoundSql("SELECT has_table_privilege(" + oid + "::oid, 'SELECT')")
        .one(connection, row -> row.getBoolean(1));
  }

  private long ownWrites() throws SQLException {
    long oid = table.route().parent().map(Parent::oid).orElse(table.oid());
    return new BoundSql(OWN_WRITES, oid).one(connection, row -> row.getLong(1));
  }
}
