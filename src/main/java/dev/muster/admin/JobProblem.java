package dev.muster.admin;

import java.util.OptionalLong;

/** Something that is wrong with a job. Not for users to implement. */
public interface JobProblem {
  /** What is wrong. Later releases may add more. */
  enum Kind {
    /** Its last run failed; or, of a queue, a task failed for good and has not been dealt with. */
    FAILED,
    /** A firing or a run is due and has not started, or has had no task claimed. */
    OVERDUE,
    /** A run has been at work for too long. */
    TOO_LONG,
    /** A queue's oldest task has waited too long. */
    BACKLOG,
    /** No live node has it. */
    NO_NODE
  }

  /** What is wrong. A job has at most one problem of each kind. */
  Kind kind();

  /** The job's name. */
  String job();

  /** The run that it concerns, if there is one. */
  OptionalLong runId();

  /** The problem as a clause, such as "run #12 failed". It may quote a task's error. */
  String text();
}
