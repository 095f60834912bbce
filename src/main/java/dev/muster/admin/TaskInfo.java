package dev.muster.admin;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** A task, without its payload. Not for users to implement. */
public interface TaskInfo {
  /** A task's part in its run. Later releases may add more. */
  enum Kind {
    /** It fills the queue from the job's task source. */
    PLAN,
    /** It is for the job's handler. */
    WORK,
    /** It is the job's {@code onFinish} step. */
    FINISH
  }

  /** The task's id, which rises in queue order. */
  long id();

  /** Its run's id. */
  long runId();

  /** Its name. */
  String name();

  /** A queued task's group, if it has one. */
  Optional<String> group();

  /** Its part in the run. */
  Kind kind();

  /** Where it stands. */
  TaskState state();

  /** The node that owns it, or last did. */
  Optional<String> node();

  /** How many attempts failed. */
  int failures();

  /** How often it lost its owner since its last checkpoint. */
  int losses();

  /** When a task that is waiting again can be claimed. */
  Optional<Instant> dueAt();

  /** How long its running or final attempt has taken. */
  Optional<Duration> duration();

  /** What it last reported as done; for a sweep, rows visited. */
  long done();

  /** What it last reported as its total; 0 if it did not. */
  long total();

  /** The last error, on one line. */
  Optional<String> error();

  /** Why it is waiting; empty in any other state. */
  Optional<WaitReason> waitReason();
}
