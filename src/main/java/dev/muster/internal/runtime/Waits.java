package dev.muster.internal.runtime;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Bounded waits for shutdown, which must finish even on an interrupted thread. */
public final class Waits {
  private Waits() {}

  /** Returns whether the condition came true in time. An interrupt is kept for the caller. */
  public static boolean until(BooleanSupplier condition, Duration limit) {
    long start = System.nanoTime();
    boolean interrupted = false;
    try {
      for (long nap = 100_000; !condition.getAsBoolean(); nap = Math.min(nap * 2, 20_000_000)) {
        if (System.nanoTime() - start >= limit.toNanos()) {
          return false;
        }
        interrupted |= Thread.interrupted();
        LockSupport.parkNanos(nap);
      }
      return true;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
