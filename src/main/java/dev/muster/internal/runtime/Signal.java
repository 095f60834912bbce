package dev.muster.internal.runtime;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Wakes a {@link Loop}. It is made before the loop, so that parts can wake each other without
 * knowing each other.
 */
public final class Signal {
  private final AtomicBoolean raised = new AtomicBoolean();
  private volatile @Nullable Thread waiter;

  public void raise() {
    if (!raised.getAndSet(true)) {
      LockSupport.unpark(waiter);
    }
  }

  /** Returns whether it was raised. The calling thread is the one that the next raise wakes. */
  public boolean lower() {
    waiter = Thread.currentThread();
    return raised.getAndSet(false);
  }

  boolean isRaised() {
    return raised.get();
  }
}
