package dev.muster.internal.sweep.walk;

import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.sweep.key.KeyReader;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlValues;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Where a task's batches run: in the task transaction, or for a read-only sweep in transactions of
 * their own that end before the checkpoint is saved. No connection is held between batches.
 */
final class BatchSession {
  private final SweepContext context;
  private final boolean readOnly;
  private final BoundSql opening;
  private @Nullable Connection open;

  BatchSession(SweepContext context, SweepSettings settings) {
    this.context = context;
    this.readOnly = settings.readOnly();
    this.opening = settings.opening();
    if (!readOnly) {
      opening.bind(
          "SELECT set_config('application_name', ?, true); ",
          SqlValues.typed("text", context.transactionLabel()));
    }
  }

  /** Reads keys in the open transaction, or in a new one that its first query sets up. */
  KeyReader reader(KeyedTable table) throws SQLException {
    if (open == null && !readOnly) {
      open = context.unlabelledTransaction();
    }
    return new KeyReader(table, connection(), opening);
  }

  /** The open transaction, or a new one. */
  Connection connection() throws SQLException {
    if (open == null && readOnly) {
      open = context.task().connection();
      open.setAutoCommit(false);
    } else if (open == null) {
      open = context.task().transaction();
    }
    return open;
  }

  void commit(SweepCursor cursor) throws SQLException {
    if (readOnly && open != null) {
      // Throws if the handler has swallowed an error, as a checkpoint in the transaction would.
      new BoundSql().add("SELECT").execute(open);
      rollback();
    }
    context.commitBatch(cursor.checkpoint());
    open = null;
  }

  void rollback() throws SQLException {
    Connection connection = open;
    open = null;
    if (!readOnly) {
      context.rollback();
    } else if (connection != null) {
      connection.close();
    }
  }
}
