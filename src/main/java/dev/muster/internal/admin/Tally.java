package dev.muster.internal.admin;

import dev.muster.admin.Progress;
import java.time.Duration;
import java.util.Optional;

/** The counts of a run or a table, and the estimates that follow from them. */
interface Tally extends Progress {
  double MAX_SECONDS_LEFT = 100 * 365 * 86_400.0;

  /** Tasks by state; the rest of the total is waiting. */
  record Counts(long total, long running, long succeeded, long failed, long cancelled) {}

  /**
   * Rows are summed as doubles, since handlers report what they like and a sum can pass a long.
   *
   * @param remaining the estimated rows that waiting and running tasks have yet to visit
   * @param sized how many tasks that have not succeeded have an estimate of their rows
   * @param partial the sum of the running tasks' fractions
   * @param elapsed seconds, without those of pauses and of waits for a retry
   * @param swept whether the figures are a sweep's
   * @param advancing whether the run is neither held nor ending
   */
  record Sums(
      double visited,
      double changed,
      double estimated,
      double remaining,
      long bad,
      long sized,
      double partial,
      double elapsed,
      boolean advancing,
      boolean ended,
      boolean swept) {
    /** Whether there may be a recent rate of rows. */
    boolean moves() {
      return advancing && !ended && visited > 0;
    }
  }

  Counts tasks();

  Sums sums();

  /** Rows a second, lately. */
  double recentRows();

  @Override
  default boolean isSweep() {
    return sums().swept();
  }

  @Override
  default long totalTasks() {
    return tasks().total();
  }

  @Override
  default long waitingTasks() {
    return totalTasks() - runningTasks() - ended() - cancelledTasks();
  }

  @Override
  default long runningTasks() {
    return tasks().running();
  }

  @Override
  default long succeededTasks() {
    return tasks().succeeded();
  }

  @Override
  default long failedTasks() {
    return tasks().failed();
  }

  @Override
  default long cancelledTasks() {
    return tasks().cancelled();
  }

  @Override
  default long rowsVisited() {
    return (long) sums().visited();
  }

  @Override
  default long rowsChanged() {
    return (long) sums().changed();
  }

  @Override
  default long rowsEstimated() {
    return Math.max((long) sums().estimated(), rowsVisited());
  }

  @Override
  default long badRows() {
    return sums().bad();
  }

  @Override
  default double rowsPerSecond() {
    if (!sums().ended()) {
      return recentRows();
    }
    return sums().elapsed() > 0 ? rowsVisited() / sums().elapsed() : 0;
  }

  @Override
  default double fraction() {
    if (succeededTasks() == totalTasks()) {
      return succeededTasks() > 0 ? 1 : 0;
    }
    double byTasks = (succeededTasks() + sums().partial()) / totalTasks();
    double share = byRows() ? sums().visited() / sums().estimated() : byTasks;
    // An estimate can be too low, and only success makes a whole.
    return Math.max(0, Math.min(share, 0.999));
  }

  @Override
  default Optional<Duration> timeLeft() {
    long open = waitingTasks() + runningTasks();
    if (!sums().advancing() || open == 0) {
      return Optional.empty();
    }
    double partial = sums().partial();
    double rate = tasksPerSecond() > 0 ? tasksPerSecond() : (ended() + partial) / sums().elapsed();
    double seconds = byRows() ? sums().remaining() / rowsPerSecond() : (open - partial) / rate;
    return seconds > 0 && seconds < MAX_SECONDS_LEFT
        ? Optional.of(Duration.ofMillis(Math.round(seconds * 1e3)))
        : Optional.empty();
  }

  /** Over the whole time. An open run gives its recent rate instead. */
  default double tasksPerSecond() {
    return sums().elapsed() > 0 ? ended() / sums().elapsed() : 0;
  }

  private long ended() {
    return succeededTasks() + failedTasks();
  }

  /** Rows are the better measure only if no unfinished task is missing from their total. */
  private boolean byRows() {
    return sums().estimated() > 0 && sums().sized() >= totalTasks() - succeededTasks();
  }
}
