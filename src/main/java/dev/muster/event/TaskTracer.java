package dev.muster.event;

import dev.muster.job.Task;
import dev.muster.job.TaskHandler;
import java.util.Map;

/**
 * Carries a trace from the request that asks for work to each attempt at it, on whichever node.
 * {@code MusterTracing} is the one for Micrometer.
 */
public interface TaskTracer {
  /**
   * Called on the thread that triggers or enqueues. Returns the headers to keep with the work. If
   * it throws, or they pass 8 KiB, the work goes ahead without them.
   */
  Map<String, String> send(String job);

  /**
   * Runs around each attempt, outside all wrappers, and must call {@code next.handle(task)}. The
   * headers are empty if nothing was sent, as for a schedule's firing.
   */
  void receive(Task task, Map<String, String> headers, TaskHandler next) throws Exception;
}
