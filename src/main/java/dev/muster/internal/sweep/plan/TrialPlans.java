package dev.muster.internal.sweep.plan;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.walk.BatchFailure;
import dev.muster.internal.sweep.walk.SchemaSlip;
import dev.muster.internal.sweep.walk.StatementTarget;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.RunContext;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Has PostgreSQL plan a trial's statements for a table, which needs no row and changes none. */
record TrialPlans(SweepSettings settings, RunContext run, SqlTemplate sql) {
  private static final Duration LOCK_WAIT = Duration.ofMillis(100);
  private static final Set<String> WITHOUT_PLAN = Set.of("call", "copy");

  /** Planning locks each table that the SQL reaches, also through a view. */
  private static final String LOCKED = "SELECT relation FROM pg_locks WHERE pid = pg_backend_pid()";

  /** The locked tables that could have the range: those with columns named and typed as the key. */
  private static final String SIBLINGS =
      """
      WITH locked AS (%s)
      SELECT b.attrelid::regclass::text FROM pg_attribute a
      JOIN pg_attribute b ON b.attname = a.attname AND b.attrelid IN (TABLE locked)
      JOIN pg_class c ON c.oid = b.attrelid AND c.relkind IN ('r', 'p', 'm')
      JOIN pg_type x ON x.oid = a.atttypid JOIN pg_type y ON y.oid = b.atttypid
      WHERE a.attrelid = %s::oid AND a.attname = ANY (CAST(? AS name[]))
        AND (x.oid = y.oid OR x.typcategory = y.typcategory AND x.typcategory IN ('N', 'S', 'D'))
        AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid AND inhparent IN (TABLE locked))
        AND has_schema_privilege(c.relnamespace, 'USAGE') AND has_column_privilege(c.oid, b.attnum, 'SELECT')
      GROUP BY b.attrelid HAVING count(*) = %s""";

  /** Throws if the SQL does not fit the table. False if a lock kept it from being checked. */
  boolean check(PlannedTable swept, Connection connection) throws SQLException {
    if (swept.ranges().contains(KeyRange.UNKNOWN)) {
      return false; // it was locked at planning
    }

    if (!swept.hasRows() && !sql.uses().hasTable()) {
      return true;
    }
    try {
      SweepSettings.timeouts(LOCK_WAIT, settings.statementTimeout())
          .add(settings.meaning(swept.table()))
          .execute(connection);
      SchemaSlip.refuse(settings, swept.table(), sql, connection);
      if (explain(swept.table(), connection) && !sql.uses().hasTable()) {
        requireSameKeys(swept.table(), connection);
      }
      return true;
    } catch (SQLException e) {
      // A table without rows gets no batch, and so needs no grant.
      boolean ungranted = !swept.hasRows() && Errors.hasState(e, SqlStates.INSUFFICIENT_PRIVILEGE);
      if (ungranted || BatchFailure.of(e) == BatchFailure.LOCK_TIMEOUT) {
        return false;
      }
      throw e;
    }
  }

  /** Whether it got through all the statements. */
  private boolean explain(KeyedTable table, Connection connection) throws SQLException {
    StatementTarget target =
        new StatementTarget(settings, run, table, sql, qualifier -> anyKey(table, qualifier));
    List<SqlTemplate> statements = sql.statements();
    for (int i = 0; i < statements.size(); i++) {
      // A statement that is no write may make a temporary table, which the next one needs.
      if (WITHOUT_PLAN.contains(statements.get(i).outline().word(0))
          || (i > 0 && statements.get(i - 1).outline().writes().isEmpty())) {
        return false;
      }
      new BoundSql("EXPLAIN ").add(target.fill(statements.get(i), Map.of())).execute(connection);
    }
    return true;
  }

  /** Refuses SQL on other tables if rows would be missed, whichever of them has the range. */
  private void requireSameKeys(KeyedTable table, Connection connection) throws SQLException {
    if (new BoundSql(LOCKED + " AND relation = " + table.oid() + "::oid").execute(connection) > 0) {
      return;
    }
    if (!table.isByKey()) {
      throw new DoNotRetryException(
          "the SQL never uses this table, whose index or positions say nothing of another's rows; sweep that table, or write {table}");
    }
    String siblings = SIBLINGS.formatted(LOCKED, table.oid(), table.key().size());
    List<String> others =
        new BoundSql(siblings, table.columnNames()).query(connection, row -> row.getString(1));
    List<String> missed = new ArrayList<>();
    for (String other : others) {
      List<Boolean> beyond = endsBeyond(table, other).query(connection, row -> row.getBoolean(1));
      if (beyond.contains(true)) {
        missed.add(other);
      } else if (!beyond.isEmpty()) {
        return;
      }
    }
    if (!missed.isEmpty()) {
      throw new DoNotRetryException(
          "the SQL never uses this table, and {range} would miss the rows of %s whose keys lie beyond this table's; sweep that table, or write {table}"
              .formatted(Texts.oneLine(String.join(" or ", missed))));
    }
  }

  /** Compares the tables' first keys, and their last, in one snapshot. No row if one is empty. */
  private BoundSql endsBeyond(KeyedTable table, String other) {
    String columns = table.columns();
    BoundSql bounds = table.bounded(settings.fromKey(), settings.toKey());
    BoundSql sql = new BoundSql();
    for (String direction : List.of("", " DESC")) {
      String end = " ORDER BY " + table.order("t.", direction) + " LIMIT 1)";
      String test = direction.isEmpty() ? "SELECT (%s) < (%s)" : " UNION ALL SELECT (%s) > (%s)";
      sql.add(test.formatted(table.order("other.", ""), table.order("swept.", "")));
      sql.add(" FROM (SELECT " + columns + table.fromWhere()).add(bounds).add(end + " swept, ");
      sql.add("(SELECT " + columns + " FROM " + other + " t WHERE ").add(anyKey(table, "t."));
      sql.add(" AND ").add(bounds).add(end + " other");
    }
    return sql;
  }

  /** Stands in for a batch's keys, and names the same columns. */
  private static BoundSql anyKey(KeyedTable table, String qualifier) {
    return new BoundSql(
        table.columnNames().stream()
            .map(key -> qualifier + Identifiers.quote(key) + " IS NOT NULL")
            .collect(Collectors.joining(" AND ")));
  }
}
