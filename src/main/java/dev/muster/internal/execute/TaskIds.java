package dev.muster.internal.execute;

import dev.muster.job.Task;

/** Tells the id of a task that the engine has given to a wrapper. */
public final class TaskIds {
  private TaskIds() {}

  public static long of(Task task) {
    return ((RunningTask) task).claim().key().id();
  }
}
