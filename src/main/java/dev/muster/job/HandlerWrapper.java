package dev.muster.job;

/**
 * Runs around the handlers of a node or of one job, to set up context such as a tenant or a trace.
 */
@FunctionalInterface
public interface HandlerWrapper {
  /** Must call {@code next.handle(task)}, on the same thread. */
  void around(Task task, TaskHandler next) throws Exception;
}
