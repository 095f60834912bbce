package dev.muster.internal.execute;

import dev.muster.internal.runtime.Waits;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The threads that run handlers, and a count of how many are free. */
final class Workers {
  private final int threads;
  private final ThreadPoolExecutor pool;
  private final Set<Thread> started = ConcurrentHashMap.newKeySet();
  private final AtomicInteger occupied = new AtomicInteger();
  private volatile int hung;
  private int added;

  Workers(int threads, ThreadFactory factory) {
    this.threads = threads;
    this.pool =
        new ThreadPoolExecutor(
            threads,
            threads,
            1,
            TimeUnit.MINUTES,
            new LinkedBlockingQueue<>(),
            work -> {
              started.removeIf(thread -> thread.getState() == Thread.State.TERMINATED);
              Thread thread = factory.newThread(work);
              started.add(thread);
              return thread;
            });
  }

  /** Takes a place for the work, which keeps it until {@link #vacate}. */
  void submit(Runnable work) {
    occupied.incrementAndGet();
    pool.execute(work);
  }

  void vacate() {
    occupied.decrementAndGet();
  }

  /** Claims that are running or waiting for a thread. */
  int occupied() {
    return occupied.get();
  }

  /** Negative when claims are waiting for a thread. */
  int free() {
    return threads - Math.max(0, hung - threads) - occupied.get();
  }

  /**
   * Replaces a thread whose handler ignores interrupts, or retires the replacement. At most doubles
   * the pool.
   */
  synchronized void countHung(int change) {
    int now = hung + change;
    hung = now;
    resize();
  }

  /** Adds a thread to stand in for one that waits, or retires it. */
  synchronized void countWaiting(int change) {
    added += change;
    resize();
  }

  private void resize() {
    int size = threads + added + Math.max(0, Math.min(hung, threads));
    pool.setMaximumPoolSize(Math.max(size, pool.getCorePoolSize()));
    pool.setCorePoolSize(size);
    pool.setMaximumPoolSize(size);
  }

  /** Ends every thread but those that are hung. */
  void stop() {
    pool.shutdownNow();
    Waits.until(
        () -> started.stream().filter(Thread::isAlive).count() <= hung, Duration.ofSeconds(1));
  }
}
