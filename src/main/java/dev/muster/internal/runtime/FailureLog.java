package dev.muster.internal.runtime;

import dev.muster.internal.text.Errors;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;

/** Logs a repeated failure once a minute. The heartbeat reports a lost database. */
public final class FailureLog {
  private static final long QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);

  private final Logger log;
  private final String what;
  private boolean failing;
  private long loggedAt = System.nanoTime() - QUIET_NANOS;

  public FailureLog(Logger log, String what) {
    this.log = log;
    this.what = what;
  }

  /** Never throws, even when there is no memory to log with. */
  public void report(Throwable error) {
    try {
      if (isOutage(error) || System.nanoTime() - loggedAt < QUIET_NANOS) {
        log.debug("{} failed", what, error);
      } else {
        failing = true;
        loggedAt = System.nanoTime();
        log.warn("{} failed and will be tried again", what, error);
      }
    } catch (RuntimeException | Error e) {
      failing = true;
    }
  }

  public void over() {
    if (failing) {
      failing = false;
      log.info("{} works again", what);
    }
  }

  private static boolean isOutage(Throwable error) {
    return Errors.isConnectionLoss(error)
        || Errors.causes(error).stream()
            .anyMatch(java.sql.SQLTransientConnectionException.class::isInstance);
  }
}
