package dev.muster.internal.sweep.walk;

import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.job.Task;
import java.sql.SQLException;
import java.time.Duration;
import java.util.function.Predicate;

/** Decides, between batches, whether a task goes on, waits or gives its thread up. */
final class Pacer {
  private static final Duration SLICE = Duration.ofMillis(200);

  /** After this many slices of backing off, the thread is better used on another database. */
  private static final int MAX_SLICES_HELD = 10;

  private static final Duration REST = Duration.ofSeconds(2);

  private final SweepSettings settings;
  private final SweepContext context;
  private final Task task;
  private final BatchSession session;
  private final ReplicaLag lag;
  private boolean throttled;

  Pacer(
      SweepSettings settings,
      SweepContext context,
      Task task,
      BatchSession session,
      ReplicaLag lag) {
    this.context = context;
    this.settings = settings;
    this.task = task;
    this.session = session;
    this.lag = lag;
  }

  /** Waits until the database can take a batch. False if the handler must return instead. */
  boolean awaitCalm() throws SQLException {
    for (int slices = 0; !task.shouldStop(); slices++) {
      if (!mustBackOff()) {
        return true;
      }
      if (slices == MAX_SLICES_HELD) {
        task.suspendFor(REST);
        return false;
      }
      if (!pause(SLICE)) {
        return false;
      }
    }
    return false;
  }

  /** Waits until the rate allows the next batch. False if the handler must return instead. */
  boolean awaitRate(int batchSize) throws SQLException {
    if (settings.rowsPerSecond() == 0) {
      return true;
    }
    int rows = session.reader().next(session.rest(), batchSize).rows();
    session.rollback();
    Duration wait = context.reserveRows(rows, settings.rowsPerSecond());
    throttled = wait.compareTo(Duration.ZERO) > 0;
    if (pause(wait)) {
      return !throttled || awaitCalm();
    }
    if (!task.shouldStop()) {
      // Or a task that keeps giving way would book time faster than it passes, and never run.
      context.reserveRows(-rows, settings.rowsPerSecond());
    }
    return false;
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

  private boolean mustBackOff() throws SQLException {
    String database = task.table().database();
    Predicate<String> backOff = settings.backOff();
    Duration maxLag = settings.maxReplicaLag();
    return (backOff != null && backOff.test(database))
        || (maxLag != null && lag.exceeds(maxLag, task.runId(), database, session));
  }
}
