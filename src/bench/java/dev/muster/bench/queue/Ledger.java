package dev.muster.bench.queue;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.LongSupplier;
import org.jdbi.v3.core.Handle;

/** Notes each handler call, a bit a task, and times the drain against the database's own count. */
public final class Ledger {
  private final int tasks;
  private final AtomicLongArray seen;
  private final AtomicInteger distinct = new AtomicInteger();
  private final AtomicInteger repeats = new AtomicInteger();
  private final CountDownLatch first = new CountDownLatch(1);
  private final CountDownLatch all = new CountDownLatch(1);
  private volatile long firstAt;

  public Ledger(int tasks) {
    this.tasks = tasks;
    this.seen = new AtomicLongArray(tasks / 64 + 1);
  }

  /** The whole of every no-op handler. Tasks are numbered from zero. */
  public void ran(int task) {
    long bit = 1L << task;
    if ((seen.getAndAccumulate(task / 64, bit, (word, add) -> word | add) & bit) != 0) {
      repeats.incrementAndGet();
      return;
    }
    int count = distinct.incrementAndGet();
    if (count == 1) {
      firstAt = System.nanoTime();
      first.countDown();
    }
    if (count == tasks) {
      all.countDown();
    }
  }

  /** Waits for the first handler call, and returns its {@code nanoTime}. */
  public long awaitFirst(Duration patience) throws InterruptedException {
    if (!first.await(patience.toNanos(), TimeUnit.NANOSECONDS)) {
      throw new IllegalStateException("no task started within " + patience);
    }
    return firstAt;
  }

  /**
   * Waits until every completion is committed, or the cap passes. The database is left alone until
   * the last handler has run, and the clock stops at the snapshot of the count.
   *
   * @param settle waits briefly for the last completions, where the count itself is slow
   */
  Measurement drain(long enqueueNanos, Duration cap, Bench.Step settle, LongSupplier committed)
      throws Exception {
    long start = awaitFirst(Duration.ofMinutes(1));
    long deadline = start + cap.toNanos();
    all.await(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
    while (true) {
      settle.run();
      long now = System.nanoTime();
      long completed = committed.getAsLong();
      if (completed > distinct.get()) {
        throw new IllegalStateException(
            completed + " tasks are complete, but only " + distinct + " ran");
      }
      if (completed == tasks || now - deadline >= 0) {
        return new Measurement(tasks, completed, repeats.get(), enqueueNanos, now - start);
      }
    }
  }

  Measurement drain(long enqueueNanos, Duration cap, LongSupplier committed) throws Exception {
    return drain(enqueueNanos, cap, () -> Thread.sleep(3), committed);
  }

  /** How many tasks have had a handler call. */
  public int started() {
    return distinct.get();
  }

  /** Fails unless that many tasks have run, each of them once. */
  public void requireOnce(long expected) {
    if (distinct.get() != expected || repeats.get() > 0) {
      throw new IllegalStateException(
          "expected %d tasks to run once, but %s ran, with %s repeats"
              .formatted(expected, distinct, repeats));
    }
  }

  static long count(Handle handle, String sql, Object... arguments) {
    return handle.select(sql, arguments).mapTo(Long.class).one();
  }
}
