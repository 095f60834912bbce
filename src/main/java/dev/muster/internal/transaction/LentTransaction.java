package dev.muster.internal.transaction;

import dev.muster.internal.pool.LentSession;
import dev.muster.internal.text.Errors;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * A task's transaction and those that follow it. What the handler sets for the session holds until
 * the handler returns, but is off the connection whenever a pool or pooler could lend it again.
 */
final class LentTransaction {
  private final Transactions.Open open;
  private @Nullable LentSession session;
  private boolean unrestored;
  private @Nullable SQLException spoiled;

  LentTransaction(Transactions.Open open) {
    this.open = open;
  }

  Transactions.Open open() {
    return open;
  }

  /** The current transaction's session. It must be asked for before anything is sent. */
  LentSession session() {
    if (session == null) {
      try {
        session = new LentSession(open.connection());

      } catch (SQLException e) {
        throw failure(e);
      }
    }
    return session;
  }

  /** Before the application's code runs, whose SQL a framework can send unseen. */
  void shareWithFramework() throws SQLException {
    if (!open.isPlain()) {
      session().watchRoleAndPath();
    }
  }

  /** Whether the fenced write may send the commit itself. */
  boolean isPlain() {
    return open.isPlain() && !session().isWatched();
  }

  void commit(Runnable fencedWrite) throws SQLException {
    LentSession lent = session();
    if (!open.isPlain()) {
      open.commit(() -> fenceForFramework(lent, fencedWrite), () -> afterCommit(lent));
    } else if (lent.fence(fencedWrite)) {
      lent.commitAndHold();
      unrestored = true;
      afterCommit(lent);
    } else {
      open.commit();
    }
  }

  void beginNext() throws SQLException {
    if (spoiled != null) {
      throw spoiled;
    }
    LentSession last = session();
    open.beginNext();
    session = last.next(open.connection());
  }

  /** Rolls back what is not committed, which undoes its settings too. */
  void close() throws SQLException {
    try {
      if (session != null && session.needsCleanUp() && open.isActive()) {
        open.connection().rollback();
        session.cleanUp();
      }
    } finally {
      open.close();
    }
  }

  private void fenceForFramework(LentSession lent, Runnable fencedWrite) {
    try {
      unrestored = lent.fence(fencedWrite) && !lent.restoreAtCommit();
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  /** The work has committed whatever happens here, so a failure costs only the connection. */
  private void afterCommit(LentSession lent) {
    Connection connection = open.connection();
    try {
      if (unrestored) {
        unrestored = false;
        lent.restore();
        connection.commit();
      }
      if (!open.isPlain()) {
        lent.cleanUp();
      }
    } catch (SQLException e) {
      spoiled = e;
      TaskConnections.retire(connection);
    }
  }

  private static MusterException failure(SQLException e) {
    return new MusterException("the task transaction failed: " + Errors.summary(e), e);
  }
}
