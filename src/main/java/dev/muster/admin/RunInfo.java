package dev.muster.admin;

import dev.muster.job.RunState;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/** A run. Its counts are in {@link RunProgress}. Not for users to implement. */
public interface RunInfo {
  /** What made a run. Later releases may add more. */
  enum Cause {
    /** A firing. */
    SCHEDULE,
    /** A firing that was missed and made up for. */
    CATCH_UP,
    /** A trigger. */
    TRIGGER,
    /** A node's call of {@code run}. */
    CALL
  }

  /** The run's id, unique in the schema. */
  long id();

  /** The job's name. */
  String job();

  /** The run's number within its job, or 0 if it has not started. */
  long number();

  /** Where it stands. */
  RunState state();

  /** What made it. */
  Cause cause();

  /** Its firing; for a run that is not a firing, the time at which it is due. */
  Instant fireTime();

  /** The parameters that it was triggered with. */
  Map<String, String> parameters();

  /** Whether it is open and was itself paused. A paused job holds its runs without this. */
  boolean paused();

  /** Whether it is open but was cancelled or cut short, and its tasks are ending. */
  boolean stopping();

  /** Why it was skipped, cancelled or cut short. */
  Optional<String> reason();

  /** When planning began. */
  Optional<Instant> startedAt();

  /** When it closed. */
  Optional<Instant> finishedAt();

  /**
   * From its start to its close, or to now, without the time that it was paused or lay closed
   * before a retry; zero if it has not started.
   */
  Duration duration();

  /** Why it does not advance; empty if it does, or is over. */
  Optional<WaitReason> waitReason();

  /**
   * Whether it holds a queue's tasks. Such a run never ends, and cannot be cancelled, retried or
   * awaited.
   */
  boolean isQueue();
}
