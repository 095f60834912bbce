package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.job.DoNotRetryException;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where a sweep can meet a row twice, it must take each row that it changes out of the filter. This
 * follows the batch's rows to their new versions before the commit, and looks for one that stays.
 *
 * @param before the positions of the batch's matching rows, or null if nothing is to be checked
 */
public record FilterExit(OpenBatch batch, @Nullable String before) {
  private static final SqlTemplate POSITIONS =
      SqlTemplate.ofStatements("SELECT array_agg(ctid)::text FROM {table} WHERE {range}");

  /** A version that can be seen while its writer is in progress is this transaction's own. */
  static final String OWN_VERSION =
      """
      (SELECT CASE WHEN later < 100000000 THEN pg_xact_status((own + later)::text::xid8) = 'in progress' END
       FROM (SELECT pg_current_xact_id()::text::bigint AS own,
                    (xmin::text::bigint - pg_current_xact_id()::text::bigint) & 4294967295 AS later) version)""";

  private static final SqlTemplate STAYING =
      SqlTemplate.ofStatements(
          "SELECT FROM (SELECT xmin FROM {table} WHERE {range} OFFSET 0) versions WHERE "
              + OWN_VERSION
              + " LIMIT 1");

  /** Call before the batch's work. The SQL is null if that is a handler's. */
  public static FilterExit before(OpenBatch batch, @Nullable SqlTemplate sql) throws SQLException {
    KeyedTable table = batch.keyedTable();
    boolean movesRows =
        sql != null
            && !batch.settings().walk().by().isEmpty()
            && table.columnNames().stream().anyMatch(sql.uses()::maySet);
    boolean repeats = batch.settings().walk().untilDone() && (sql == null || !sql.onlyDeletes());
    if (!movesRows && !repeats) {
      return new FilterExit(batch, null);
    }
    BoundSql positions = batch.target(POSITIONS).fillOwn(POSITIONS);
    return new FilterExit(
        batch,
        positions
            .query(batch.transaction(), row -> Optional.ofNullable(row.getString(1)))
            .get(0)
            .orElse(null));
  }

  /** Call after it. */
  public void require() throws SQLException {
    if (before == null) {
      return;
    }
    if (anyStays(batch, successors(batch.keyedTable(), before))) {
      throw new DoNotRetryException(
          "a row that the batch changed still passes the filter, and %s, so it would be changed again; give the sweep a filter that leaves out the rows which are done"
              .formatted(
                  batch.settings().walk().untilDone()
                      ? "the sweep repeats until none does"
                      : "the SQL may move it along the index that is walked"));
    }
  }

  /** True for the newer versions of the rows that were at those positions. */
  static BoundSql successors(KeyedTable table, String positions) {
    String moved =
        "ctid = ANY (ARRAY(SELECT currtid2(?, place) FROM unnest(CAST(? AS tid[])) place WHERE currtid2(?, place) <> place))";
    Object name = SqlValues.typed("text", table.name().quoted());
    return new BoundSql(moved, name, positions, name);
  }

  /** Whether the batch wrote one of those rows, and it passes the filter. */
  static boolean anyStays(OpenBatch batch, BoundSql rows) throws SQLException {
    StatementTarget target =
        new StatementTarget(
            batch.settings(), batch, batch.keyedTable(), STAYING, qualifier -> rows);
    return target.fillOwn(STAYING).execute(batch.transaction()) > 0;
  }
}
