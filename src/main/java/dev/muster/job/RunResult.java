package dev.muster.job;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** How a run ended. Every node reads the same one. Not for users to implement. */
public interface RunResult {
  /** The run's id, unique in the schema. */
  long runId();

  /** The job's name. */
  String job();

  /** The run's number within its job, or 0 if it never started. */
  long runNumber();

  /** The run's firing; for a run that is not a firing, the time at which it was due. */
  Instant fireTime();

  /** The state that the run closed in. */
  RunState state();

  /** Whether every task succeeded. */
  default boolean succeeded() {
    return state() == RunState.SUCCEEDED;
  }

  /** Why the run was skipped, cancelled or cut short. */
  Optional<String> reason();

  /** From the start of planning to the close. */
  Duration duration();

  /** How many tasks succeeded, not counting planning and {@code onFinish}. */
  long succeededTasks();

  /** How many tasks failed for good, planning and {@code onFinish} among them. */
  long failedTasks();

  /** How many tasks were cancelled, not counting planning, {@code onFinish} and skipped steps. */
  long cancelledTasks();

  /** How many bad rows a sweep passed over. */
  long badRows();

  /**
   * The first 1,000 tables that a sweep left unfinished because they were dropped or detached, by
   * name, each with the reason. They do not fail the run.
   */
  Map<String, String> unfinishedTables();

  /** The first 1,000 tasks that failed for good, in queue order. */
  List<TaskFailure> failures();
}
