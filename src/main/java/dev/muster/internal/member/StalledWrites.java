package dev.muster.internal.member;

import dev.muster.internal.runtime.FailureLog;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.StalledWriteStore;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Looks, at most twice a lease, for writes that have stalled with locks for half a lease. */
final class StalledWrites {
  private static final Logger LOG = LoggerFactory.getLogger(StalledWrites.class);
  private static final Duration LEAST_PATIENCE = Duration.ofSeconds(2);

  private final StalledWriteStore store;
  private final Duration patience;
  private final FailureLog refused =
      new FailureLog(LOG, "Ending a stalled write, which needs pg_signal_backend,");
  private long nextAt = System.nanoTime();

  StalledWrites(NodeSettings settings, Sql heartbeat) {
    Duration half = settings.lease().dividedBy(2);
    this.store = new StalledWriteStore(heartbeat);
    this.patience = half.compareTo(LEAST_PATIENCE) < 0 ? LEAST_PATIENCE : half;
  }

  void endIfDue() {
    if (System.nanoTime() - nextAt < 0) {
      return;
    }
    try {
      for (int pid : store.end(patience)) {
        LOG.warn(
            "Ended backend {}, which held locks on Muster's tables while its client was silent for over {}",
            pid,
            Texts.duration(patience));
      }
    } catch (MusterException e) {
      if (!Errors.hasState(e, SqlStates.INSUFFICIENT_PRIVILEGE)) {
        throw e;
      }
      refused.report(e);
    }
    nextAt = System.nanoTime() + patience.toNanos();
  }
}
