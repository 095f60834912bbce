package dev.muster.admin;

/** How far a run has come. Not for users to implement. */
public interface RunProgress extends Progress {
  /** The run. */
  RunInfo run();

  /**
   * Tasks ended a second: over the last minute of work, and 0 while paused. Once the run has closed
   * it is the average.
   */
  double tasksPerSecond();
}
