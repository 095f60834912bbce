package dev.muster.internal.claim;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntSupplier;

/** Tells a long task, between its batches, when another run should have its thread. */
public final class ThreadTurns {
  private static final long GAP_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final ClaimOrder order;
  private final IntSupplier freeThreads;
  private final AtomicLong gaveWayAt = new AtomicLong(System.nanoTime() - GAP_NANOS);

  public ThreadTurns(ClaimOrder order, IntSupplier freeThreads) {
    this.order = order;
    this.freeThreads = freeThreads;
  }

  /** True for one task at a time. */
  public boolean shouldGiveWay(Claim claim) {
    long last = gaveWayAt.get();
    long now = System.nanoTime();
    return now - last >= GAP_NANOS
        && freeThreads.getAsInt() <= 0
        && order.isOutranked(claim.run())
        && gaveWayAt.compareAndSet(last, now);
  }
}
