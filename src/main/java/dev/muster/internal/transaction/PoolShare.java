package dev.muster.internal.transaction;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/** The part of a pool's budget that one claim holds: a permit for each connection. */
final class PoolShare {
  private static final long DEADLOCKED_AFTER = TimeUnit.SECONDS.toNanos(2);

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
    long since = System.nanoTime();
    claim.stopClock();
    try {
      admitted =
          claim.interruption() == null
              && budget.admit(permits.get(), shouldStop, () -> whileWaiting(since));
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
    budget.holders.add(claim);
  }

  private void whileWaiting(long since) {
    claim.touch();
    List<Long> awaited = budget.holders.stream().map(holder -> holder.awaitedRun).toList();
    if (System.nanoTime() - since > DEADLOCKED_AFTER
        && awaited.contains(claim.run().id())
        && !awaited.contains(0L)) {
      throw new DoNotRetryException(
          "%s can get no connection: handlers that await runs, this one among them, hold all %s that the pool has for tasks; await before taking a connection, or enlarge the pool"
              .formatted(claim, awaited.size()));
    }
  }

  /** Gives back all but that many. Any thread may call it. */
  void keep(int wanted) {
    if (wanted == 0) {
      budget.holders.remove(claim);
    }
    for (int extra = permits.getAndUpdate(held -> Math.min(held, wanted)) - wanted;
        extra > 0;
        extra--) {
      budget.release();
    }
  }
}
