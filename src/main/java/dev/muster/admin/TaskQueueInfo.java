package dev.muster.admin;

/**
 * How a queue stands. Each count stops at {@link #MAX_COUNT}, so that reading a long queue costs no
 * more. Not for users to implement.
 */
public interface TaskQueueInfo extends QueueInfo {
  /** A count that has this value means this many or more. */
  int MAX_COUNT = 100_000;

  /** The id by which the queue's tasks, their attempts and their failures are read. */
  long runId();

  /** Whether its job or its run is paused. */
  boolean paused();

  /** How many live members that are not draining can handle it. With none, its tasks wait. */
  int liveNodes();

  /**
   * Waiting tasks that are due, including those that wait for their group, their key or a limit.
   */
  long readyTasks();

  /** Waiting tasks whose time, or whose retry, is still to come. */
  long delayedTasks();

  /** Tasks that failed for good, and have been neither retried nor discarded. */
  long failedTasks();

  /** How many groups are blocked, among those that {@link Admin#blockedGroups} looks at. */
  long blockedGroups();

  /** Tasks that succeeded a second, over the last minute or the last 20,000 to end. */
  double tasksPerSecond();
}
