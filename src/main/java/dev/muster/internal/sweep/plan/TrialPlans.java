package dev.muster.internal.sweep.plan;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlStatement;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.walk.BatchFailure;
import dev.muster.internal.sweep.walk.OpenBatch;
import dev.muster.internal.sweep.walk.StatementTarget;
import dev.muster.internal.text.Errors;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.RunContext;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Has PostgreSQL plan a trial's statements for a table, which needs no row and changes none. */
record TrialPlans(SweepSettings settings, RunContext run, SqlTemplate sql) {
  private static final Duration LOCK_WAIT = Duration.ofMillis(100);
  private static final Set<String> WITHOUT_PLAN = Set.of("call", "copy");

  /** A table whose columns refer to the key under the key's own names has no keys beyond it. */
  private static final String USED =
      """
      SELECT FROM pg_locks l, CAST(? AS oid) swept
      WHERE l.pid = pg_backend_pid() AND (l.relation = swept OR EXISTS (
        SELECT FROM pg_constraint k WHERE k.conrelid = l.relation AND k.confrelid = swept
          AND ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey))
           @> ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = swept AND attnum = ANY (k.confkey))))""";

  /** Throws if the SQL does not fit the table. False if a lock kept it from being checked. */
  boolean check(PlannedTable swept, Connection connection) throws SQLException {
    if (swept.wasLocked()) {
      return false;
    }
    boolean hasRows = !swept.ranges().isEmpty();
    if (!hasRows && !sql.uses().hasTable()) {
      return true;
    }
    try {
      SweepSettings.timeouts(LOCK_WAIT, settings.statementTimeout()).execute(connection);
      if (explain(swept.table(), connection) && !sql.uses().hasTable()) {
        requireUse(swept.table(), connection);
      }
      return true;
    } catch (SQLException e) {
      // A table without rows gets no batch, and so needs no grant.
      boolean ungranted = !hasRows && Errors.sqlState(e).equals("42501");
      if (ungranted || BatchFailure.of(e) == BatchFailure.LOCK_TIMEOUT) {
        return false;
      }
      throw e;
    }
  }

  /** Whether it got through all the statements. */
  private boolean explain(KeyedTable table, Connection connection) throws SQLException {
    StatementTarget target = new StatementTarget(table, sql);
    List<SqlTemplate> statements = sql.statements();
    int left = statements.size();
    for (SqlTemplate statement : statements) {
      SqlStatement outline = statement.outline();
      if (WITHOUT_PLAN.contains(outline.word(0))) {
        break;
      }
      new BoundSql()
          .add("EXPLAIN ")
          .add(
              OpenBatch.fill(
                  settings,
                  run,
                  statement,
                  target,
                  Map.of(),
                  qualifier -> anyKey(table, qualifier)))
          .execute(connection);
      left--;
      if (outline.writes().isEmpty()) {
        break; // it may make a temporary table that the next one needs
      }
    }
    return left == 0;
  }

  /** Planning locks each table that the SQL reaches, also through a view. */
  private static void requireUse(KeyedTable table, Connection connection) throws SQLException {
    if (new BoundSql().bind(USED, table.oid()).query(connection, row -> true).isEmpty()) {
      throw new DoNotRetryException(
          "the SQL never uses this table, so {range} would hold its keys against another table and miss the rows beyond them; sweep that table, or write {table}");
    }
  }

  /** Stands in for a batch's keys, and names the same columns. */
  private static BoundSql anyKey(KeyedTable table, String qualifier) {
    return new BoundSql()
        .add(
            table.columnNames().stream()
                .map(key -> qualifier + Identifiers.quote(key) + " IS NOT NULL")
                .collect(Collectors.joining(" AND ")));
  }
}
