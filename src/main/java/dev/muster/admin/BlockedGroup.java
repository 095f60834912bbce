package dev.muster.admin;

import java.time.Instant;
import java.util.Optional;

/**
 * A group that cannot go on, because its first task has failed or waits for another attempt. Not
 * for users to implement.
 */
public interface BlockedGroup {
  /** A count that has this value means this many or more. */
  int MAX_COUNT = 1_000;

  /** The group's name. */
  String group();

  /** The task that holds it up. */
  long taskId();

  /**
   * When that task is tried again; empty if it has failed for good, and must be retried or
   * discarded.
   */
  Optional<Instant> retryAt();

  /** That task's last error. */
  Optional<String> error();

  /** The group's tasks that have yet to start, counted to {@link #MAX_COUNT}. */
  long waitingTasks();
}
