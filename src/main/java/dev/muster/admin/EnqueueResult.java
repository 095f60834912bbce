package dev.muster.admin;

/** What became of an enqueued task. Not for users to implement. */
public interface EnqueueResult {
  /** The id of the task that now waits. */
  long taskId();

  /** False if a task with its key was waiting, and was kept or replaced instead. */
  boolean added();
}
