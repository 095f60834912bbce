package dev.muster.job;

import java.util.Optional;
import java.util.stream.Stream;

/**
 * Reads what the tasks of a workflow's earlier steps left. A step may read those that it needs,
 * directly or through others, and the workflow's {@code onFinish} may read any. Not for users to
 * implement.
 */
public interface StepResults {
  /**
   * The result of that step's task with this task's name, or else of its only task. Empty if that
   * task has not succeeded, or left none.
   *
   * @throws DoNotRetryException if this is no step that follows that one, or if neither that task
   *     nor its step has ended
   */
  Optional<String> resultOf(String step);

  /**
   * All the results of a step that has ended, in queue order. They are read a page at a time, and
   * the stream needs no closing. Any job's {@code onFinish} may name that job itself.
   *
   * @throws DoNotRetryException if the step may still be running, as when it is needed only by
   *     {@code each}
   */
  Stream<TaskResult> results(String step);
}
