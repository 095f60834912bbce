package dev.muster.queue;

import dev.muster.job.Task;

/**
 * What to do with each of a queue's tasks. Returning completes it, and throwing fails the attempt.
 */
@FunctionalInterface
public interface QueueHandler<T> {
  /** Handles one attempt. */
  void handle(Task task, T payload) throws Exception;
}
