package dev.muster.internal.transaction;

import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Whether a task's database gives connections. While it does not, one task at a time waits for it
 * and the others soon fail, which leaves their threads free for other databases.
 */
final class Reachability {
  /** Enough for the first task after an outage to connect, so that those behind it do not fail. */
  private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(2);

  private volatile @Nullable Exception outage;
  private boolean probing;
  private long probeStart;

  interface Borrow<T> {
    T get() throws SQLException;
  }

  <T> T connect(Borrow<T> borrow) throws SQLException {
    boolean probe = outage != null && awaitTurn();
    try {
      T borrowed = borrow.get();
      outage = null;
      return borrowed;
    } catch (SQLException | RuntimeException e) {
      outage = Errors.isConnectionLoss(e) ? e : null;
      throw e;
    } finally {
      if (probe) {
        endProbe();
      }
    }
  }

  /** True if the caller is now the one that waits, and false if the outage is over. */
  private synchronized boolean awaitTurn() throws SQLException {
    while (probing && outage != null) {
      long left = probeStart + GRACE_NANOS - System.nanoTime();
      if (left <= 0) {
        throw new SQLException(
            "another task is already waiting for it", SqlStates.UNABLE_TO_CONNECT, outage);
      }
      try {
        TimeUnit.NANOSECONDS.timedWait(this, left);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new SQLException("interrupted while waiting for it", SqlStates.UNABLE_TO_CONNECT, e);
      }
    }
    if (outage == null) {
      return false;
    }
    probing = true;
    probeStart = System.nanoTime();
    return true;
  }

  private synchronized void endProbe() {
    probing = false;
    notifyAll();
  }
}
