package dev.muster.internal.transaction;

import dev.muster.internal.text.Errors;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * The end of a task transaction: its fenced write and its commit, and what their failure means.
 *
 * @param open whether the handler has left a transaction open
 * @param goesOn whether the handler keeps the connection for a further transaction
 */
record TaskTransaction(
    Supplier<TaskConnections> connections, Ownership ownership, boolean open, boolean goesOn) {
  /** Whether the fenced write may commit, as no framework has to. */
  boolean isPlain() {
    return connections.get().isPlainTransaction();
  }

  /** Commits with that last write, in a transaction of its own if none is open. */
  void commit(Consumer<Connection> fencedWrite) {
    TaskConnections target = connections.get();
    boolean began = false;
    try {
      Connection connection = target.unguardedTransaction();
      began = true;
      target.commit(() -> fencedWrite.accept(connection));
    } catch (SQLException | RuntimeException e) {
      target.endTransaction();
      throw failure(
          began && e.getClass() == MusterException.class && e.getCause() instanceof SQLException sql
              ? sql
              : e);
    }
    if (goesOn && open) {
      try {
        target.beginNext();
      } catch (MusterException e) {
        throw ownership.lose(e);
      }
    } else {
      target.endTransaction();
    }
  }

  private MusterException failure(Exception cause) {
    MusterException error =
        cause instanceof MusterException known
            ? known
            : new MusterException(
                "the task transaction did not commit: " + Errors.summary(cause), cause);
    // The commit may still land, so reading the fence again would be a guess.
    return Errors.isConnectionLoss(cause) || Errors.sqlState(cause).isEmpty()
        ? ownership.lose(error)
        : error;
  }
}
