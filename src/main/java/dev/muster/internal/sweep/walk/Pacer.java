package dev.muster.internal.sweep.walk;

import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.store.task.SweepRunStore;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.text.Wording;
import dev.muster.job.Task;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/** Decides, between batches, whether a task goes on, waits or gives its thread up, and says why. */
final class Pacer {
  static final Duration SLICE = Duration.ofMillis(200);

  /** After backing off for this long, the thread is better used on another database for as long. */
  private static final Duration REST = Duration.ofSeconds(2);

  private static final long REPEAT_NANOS = Duration.ofSeconds(1).toNanos();
  private static final Duration SHOWN = Duration.ofSeconds(2);

  /** A batch takes this share of a second's rows at most, so that no second gets much more. */
  private static final int BATCHES_A_SECOND = 20;

  private final SweepSettings settings;
  private final SweepContext context;
  private final Task task;
  private final BatchSession session;
  private final Brakes brakes;
  private final Map<String, Long> saidAt = new HashMap<>();
  private boolean throttled;
  private boolean held;

  Pacer(
      SweepSettings settings,
      SweepContext context,
      Task task,
      BatchSession session,
      Brakes brakes) {
    this.context = context;
    this.settings = settings;
    this.task = task;
    this.session = session;
    this.brakes = brakes;
  }

  /** Waits until the database can take a batch. False if the handler must return instead. */
  boolean awaitCalm() throws SQLException {
    long start = System.nanoTime();
    held = false;
    while (!task.shouldStop()) {
      Optional<Brakes.Hold> hold = brakes.hold();
      if (hold.isEmpty()) {
        return true;
      }
      held = true;
      if (System.nanoTime() - start >= REST.toNanos()) {
        context.waiting(hold.get().why(), REST.plus(SHOWN));
        task.suspendFor(REST);
        return false;
      }
      say(hold.get().why(), Duration.ZERO);
      if (!pause(Collections.min(List.of(hold.get().atMost(), SLICE)))) {
        return false;
      }
    }
    return false;
  }

  /** The size that an operator has set, if any. */
  OptionalInt steeredSize() {
    return brakes.limits().batchSize();
  }

  /** The most rows that the rate allows in one batch. */
  int mostRows() {
    int rate = rate();
    return rate == 0 ? Integer.MAX_VALUE : Math.max(1, rate / BATCHES_A_SECOND);
  }

  /** Waits until the rate allows the next batch. False if the handler must return instead. */
  boolean awaitRate(int batchSize) throws SQLException {
    int rate = rate();
    throttled = false;
    if (rate == 0) {
      return true;
    }
    int rows = session.reader().next(session.rest(), batchSize).rows();
    session.rollback();
    do {
      Duration wait = context.reserveRows(rows, rate);
      throttled = wait.compareTo(Duration.ZERO) > 0;
      if (!throttled) {
        return true;
      }
      say(
          new SweepRunStore.Wait(
              "rate", "throttled to " + Wording.count(rate, "row") + " a second", false),
          wait);
      if (!pause(wait)) {
        if (!task.shouldStop()) {
          // Or a task that keeps giving way would book time faster than it passes, and never run.
          context.reserveRows(-rows, rate);
        }
        return false;
      }
      if (!awaitCalm()) {
        return false;
      }
    } while (held); // its turn has passed, and all that were held would start at once
    return true;
  }

  /** Whether the rate held the last batch back, so that more threads would gain nothing. */
  boolean throttled() {
    return throttled;
  }

  /** True if the task has given its thread to another run, and the handler must return. */
  boolean gaveWay() {
    if (!context.shouldGiveWay()) {
      return false;
    }
    task.suspendFor(Duration.ZERO);
    return true;
  }

  /** Shows why the task waits, which it expects to do for that long. */
  void say(SweepRunStore.Wait why, Duration expected) {
    long now = System.nanoTime();
    Long last = saidAt.get(why.kind());
    if (last == null || now - last > REPEAT_NANOS) {
      saidAt.put(why.kind(), now);
      context.waiting(why, SHOWN.plus(expected));
    }
  }

  /** Waits. False if the handler must return instead. */
  boolean pause(Duration duration) {
    long end = System.nanoTime() + duration.toNanos();
    for (long left = duration.toNanos(); left > 0; left = end - System.nanoTime()) {
      context.sleep(Duration.ofNanos(Math.min(left, SLICE.toNanos())));
      if (task.shouldStop() || (left > SLICE.toNanos() && gaveWay())) {
        return false;
      }
    }
    return true;
  }

  private int rate() {
    return brakes.limits().maxRowsPerSecond().orElse(settings.rowsPerSecond());
  }
}
