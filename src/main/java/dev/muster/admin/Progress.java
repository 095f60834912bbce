package dev.muster.admin;

import java.time.Duration;
import java.util.Optional;

/**
 * How far a run or one of its tables has come. Planning and {@code onFinish} count as tasks only if
 * they failed. Not for users to implement.
 */
public interface Progress {
  /** All tasks so far. Splits and handlers can add more. */
  long totalTasks();

  /** Tasks in the queue. */
  long waitingTasks();

  /** Claimed tasks. */
  long runningTasks();

  /** Complete tasks. */
  long succeededTasks();

  /** Tasks that failed for good. */
  long failedTasks();

  /** Cancelled tasks. */
  long cancelledTasks();

  /** Rows that a sweep has visited, or the sum of what handlers reported as done. */
  long rowsVisited();

  /** Rows that a sweep has changed. */
  long rowsChanged();

  /** The estimated total, never below {@link #rowsVisited}; 0 if nothing was reported. */
  long rowsEstimated();

  /** Rows that a sweep passed over. */
  long badRows();

  /** Whether the figures are a sweep's rows, and not units that handlers chose. */
  boolean isSweep();

  /**
   * Rows visited a second: over the last half minute of work, and 0 while paused. At the end it is
   * the average.
   */
  double rowsPerSecond();

  /**
   * How much is done, from 0 to 1: by rows if every unfinished task has an estimate, or else by
   * tasks.
   */
  double fraction();

  /** An estimate; empty before there is a rate, while paused or held back, and at the end. */
  Optional<Duration> timeLeft();
}
