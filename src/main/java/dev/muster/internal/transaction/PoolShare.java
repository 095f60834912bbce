package dev.muster.internal.transaction;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/** The part of a pool's budget that one claim holds: a permit for each connection. */
final class PoolShare {
  private final PoolBudget budget;
  private final Claim claim;
  private final BooleanSupplier shouldStop;
  private final AtomicInteger permits = new AtomicInteger();

  PoolShare(PoolBudget budget, Claim claim, BooleanSupplier shouldStop) {
    this.budget = budget;
    this.claim = claim;
    this.shouldStop = shouldStop;
  }

  /** Waits for one more permit. The wait does not count towards the task's timeout. */
  void acquire() {
    boolean admitted = false;
    claim.stopClock();
    try {
      admitted =
          claim.interruption() == null && budget.admit(permits.get(), shouldStop, claim::touch);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      claim.startClock();
    }
    if (!admitted) {
      throw new MusterException(
          "task "
              + Texts.quote(claim.row().name())
              + " was stopped while it waited for a connection");
    }
    permits.incrementAndGet();
  }

  /** Gives back all but that many. Any thread may call it. */
  void keep(int wanted) {
    for (int extra = permits.getAndUpdate(held -> Math.min(held, wanted)) - wanted;
        extra > 0;
        extra--) {
      budget.release();
    }
  }
}
