package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.Parent;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.job.DoNotRetryException;
import java.sql.Connection;
import java.sql.SQLException;

/** PostgreSQL counts a row that moves as deleted from one partition and inserted into another. */
record RowMoves(boolean counted, long deleted, long inserted) {
  private static final String COUNT =
      """
      WITH RECURSIVE parts (oid) AS (
        SELECT %2$s::oid UNION SELECT inhrelid FROM pg_inherits JOIN parts ON inhparent = oid)
      SELECT current_setting('track_counts')::boolean, pg_stat_get_xact_tuples_deleted(%1$s::oid),
             sum(pg_stat_get_xact_tuples_inserted(oid))
      FROM parts WHERE oid <> %1$s::oid""";

  static RowMoves count(long part, Parent parent, Connection connection) throws SQLException {
    return new BoundSql(COUNT.formatted(part, parent.oid()))
        .one(connection, row -> new RowMoves(row.getBoolean(1), row.getLong(2), row.getLong(3)));
  }

  void requireNoneSince(RowMoves before) {
    if (!counted) {
      throw new DoNotRetryException(
          "the SQL could move rows to another partition, which cannot be seen while track_counts is off; turn that on");
    }
    if (deleted > before.deleted && inserted > before.inserted) {
      throw new DoNotRetryException(
          "the SQL moves rows to another partition, where the sweep could change them again; leave the partition's columns as they are, or move the rows with a DELETE and an INSERT that the sweep's filter then passes over");
    }
  }
}
