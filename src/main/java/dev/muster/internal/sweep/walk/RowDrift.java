package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.Route;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.job.DoNotRetryException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a batch that moves a row to where the walk would change it again. It looks at where the
 * rows went, so a generated column, a function or a trigger counts as the statement itself does.
 *
 * @param start null if nothing is to be checked
 */
public record RowDrift(OpenBatch batch, @Nullable Start start) {
  /** A grant on single columns, or on the parent alone, does not let a row be followed. */
  private static final String WRITES =
      """
      SELECT has_table_privilege(oid, 'SELECT') AND has_table_privilege(%s::oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE'),
             pg_stat_get_xact_tuples_inserted(oid), pg_stat_get_xact_tuples_updated(oid), pg_stat_get_xact_tuples_deleted(oid)
      FROM pg_catalog.pg_class WHERE oid = %s::oid""";

  record Writes(boolean visible, long inserted, long updated, long deleted) {}

  record Start(SqlTemplate sql, String positions, Writes writes) {}

  /** Call before the batch's work. The SQL is null if that is a handler's. */
  public static RowDrift before(OpenBatch batch, @Nullable SqlTemplate sql) throws SQLException {
    RowDrift unchecked = new RowDrift(batch, null);
    KeyedTable table = batch.keyedTable();
    if (sql == null || batch.settings().readOnly() || table.isByPosition() || sql.onlyDeletes()) {
      return unchecked;
    }
    boolean setsKey = table.columnNames().stream().anyMatch(sql.uses()::maySet);
    if (!setsKey && batch.settings().walk().by().isEmpty()) {
      return unchecked;
    }
    Writes writes = unchecked.writes();
    if (!writes.visible()) {
      return unchecked;
    }
    String positions =
        unchecked
            .select("coalesce(array_agg(ctid), '{}')::text", unchecked.within(batch.range()))
            .one(batch.transaction(), row -> row.getString(1));
    return new RowDrift(batch, new Start(sql, positions, writes));
  }

  /** Call after it, with the key at which the table's walk ends. */
  public void refuse(List<String> last) throws SQLException {
    if (start == null) {
      return;
    }
    BoundSql updated = FilterExit.successors(batch.keyedTable(), start.positions());
    if (batch.settings().walk().by().isEmpty()) {
      if (movesAgain(start.sql(), updated, new KeyRange(batch.range().high(), false, last))) {
        throw new DoNotRetryException(
            "the SQL moves a row's key ahead of the sweep, so it would be changed again; give the sweep a filter that leaves out the rows which are done, or walk by an index that the SQL leaves alone");
      }
      return;
    }
    BoundSql moved = updated.add(" AND ").add(batch.outside(""));
    // The filter is applied only to rows that have moved, since it may need the statement's
    // aliases.
    if (count(moved) > 0 && FilterExit.anyStays(batch, moved)) {
      throw new DoNotRetryException(
          "the batch moved a row along the index that is walked, and the row still passes the filter, so it would be changed again; give the sweep a filter that leaves out the rows which are done");
    }
    if (replacedElsewhere(start)) {
      throw new DoNotRetryException(
          "the batch deleted rows and inserted others elsewhere in the index that is walked, where they could be changed again; use an UPDATE, or walk by a key that the new rows keep");
    }
  }

  /** Nothing leads from a deleted row to one inserted in its place, so those are counted. */
  private boolean replacedElsewhere(Start from) throws SQLException {
    Writes before = from.writes();
    BoundSql fresh =
        within(batch.range())
            .bind(" AND ctid NOT IN (SELECT unnest(CAST(? AS tid[])))", from.positions());
    Writes now = writes();
    long inserted = now.inserted() - before.inserted();
    return inserted > 0
        && now.deleted() > before.deleted()
        && inserted + now.updated() - before.updated() > count(fresh);
  }

  /**
   * Tries the SQL on one row that now lies ahead, and takes that back. The filter, a condition of
   * the statement's or the nature of the change may all keep the row where it is.
   */
  private boolean movesAgain(SqlTemplate sql, BoundSql updated, KeyRange ahead)
      throws SQLException {
    List<List<String>> keys = writtenKey(updated.add(" AND ").add(within(ahead)));
    if (keys.isEmpty()) {
      return false;
    }
    Connection connection = batch.transaction();
    Savepoint once = connection.setSavepoint();
    try {
      OpenBatch again = batch.of(keys.get(0));
      again.execute(sql, Map.of());
      return count(within(again.range())) == 0;
    } catch (SQLException e) {
      return false; // proves nothing, and the row's own batch reports an error that lasts
    } finally {
      connection.rollback(once);
      connection.releaseSavepoint(once);
    }
  }

  /** The key of one of those rows that the batch wrote, if there is any. */
  private List<List<String>> writtenKey(BoundSql rows) throws SQLException {
    KeyedTable table = batch.keyedTable();
    String texts =
        table.key().stream()
            .map(key -> key.expression("") + "::text")
            .collect(Collectors.joining(", "));
    return select(texts, rows)
        .add(" AND " + FilterExit.OWN_VERSION + " LIMIT 1")
        .query(
            batch.transaction(),
            row -> {
              List<String> key = new ArrayList<>();
              for (int i = 1; i <= table.key().size(); i++) {
                key.add(Objects.requireNonNull(row.getString(i)));
              }
              return key;
            });
  }

  private long count(BoundSql rows) throws SQLException {
    return select("count(*)", rows).one(batch.transaction(), row -> row.getLong(1));
  }

  private BoundSql select(String columns, BoundSql rows) {
    return new BoundSql("SELECT " + columns + batch.keyedTable().fromWhere()).add(rows);
  }

  private BoundSql within(KeyRange range) {
    return batch.keyedTable().covering(range, "");
  }

  private Writes writes() throws SQLException {
    Route route = batch.keyedTable().route();
    return new BoundSql(WRITES.formatted(route.throughOid(), route.oid()))
        .one(
            batch.transaction(),
            row -> new Writes(row.getBoolean(1), row.getLong(2), row.getLong(3), row.getLong(4)));
  }
}
