package dev.muster.admin;

import java.time.Duration;

/** One job's open work. Not for users to implement. */
public interface QueueInfo {
  /** The job's name. */
  String job();

  /** Runs that are due and have not started. */
  long waitingRuns();

  /**
   * The queue's depth: waiting tasks, including those that are paused or not yet due. Of those that
   * a workflow holds back, up to 1,000 in each run are counted.
   */
  long waitingTasks();

  /** Claimed tasks. */
  long runningTasks();

  /**
   * The longest that a due run or task has waited, leaving out paused runs; zero if none does. A
   * task that was never claimed counts from the start of its run, or in a queue from its enqueue.
   */
  Duration oldestWait();
}
