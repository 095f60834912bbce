package dev.muster.job;

import java.util.Optional;

/**
 * Takes a run's tasks from its {@link TaskSource}. They stream into the queue, are claimed in the
 * order added, and none runs before the source has returned. Not for users to implement.
 */
public interface TaskPlan extends RunContext, StepResults {
  /** Adds a task. A plan holds up to ten million. */
  void add(TaskSpec task);

  /** Adds a task that has only a name. */
  default void add(String name) {
    add(TaskSpec.named(name));
  }

  /** Adds a task with a payload. */
  default void add(String name, String payload) {
    add(TaskSpec.named(name).withPayload(payload));
  }

  /**
   * Lets the run go ahead without a database that does not answer now. The source is called again
   * for that database alone, under the job's retry policy; if it throws each time, the run fails.
   */
  void deferDatabase(String database);

  /** The one database to plan, when this call follows {@link #deferDatabase}. */
  Optional<String> deferredDatabase();
}
