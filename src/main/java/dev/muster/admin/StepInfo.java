package dev.muster.admin;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** One step of a workflow's run. Not for users to implement. */
public interface StepInfo {
  /** Where a step stands. Later releases may add more. */
  enum State {
    /** Its needs are not met yet. */
    WAITING,
    /** Its run is open. Tasks of it may still wait for their namesakes. */
    RUNNING,
    /** Every task succeeded. */
    SUCCEEDED,
    /** Some task failed or could not run, or the step's run was cut short. */
    FAILED,
    /** It could not run, because a step that it needs went wrong. */
    BLOCKED,
    /** It was for a failure that did not happen, or follows such a step. */
    SKIPPED,
    /** The workflow's run was cancelled or cut short. */
    CANCELLED
  }

  /** Its job's name. */
  String name();

  /**
   * The steps that it needs, each with {@code all}, {@code each}, {@code failed} or {@code ended};
   * or with several of those, joined by {@code +}.
   */
  Map<String, String> needs();

  /** Where it stands. */
  State state();

  /** Its own run, which has its tasks; empty if it has had none. */
  OptionalLong runId();

  /** How many tasks it has, not counting planning and {@code onFinish} unless they failed. */
  long totalTasks();

  /** How many succeeded. */
  long succeededTasks();

  /** How many failed for good. */
  long failedTasks();

  /** How many could not run, or were cancelled. */
  long cancelledTasks();

  /** From when its run last started to its close, or to now; zero if it has not started. */
  Duration duration();

  /**
   * Whether it is on the chain of needs that decided when the workflow ended, or is deciding it.
   */
  boolean critical();

  /** What it waits for, or why it did not succeed. */
  Optional<String> note();
}
