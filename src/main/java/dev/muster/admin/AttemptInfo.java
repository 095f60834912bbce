package dev.muster.admin;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** One claim of a task by a node. Not for users to implement. */
public interface AttemptInfo {
  /** How an attempt ended. Later releases may add more. */
  enum Outcome {
    /** It has not ended. */
    RUNNING,
    /** It completed the task. */
    SUCCEEDED,
    /** The handler threw or timed out. */
    FAILED,
    /** The node died or hung, and the task goes to another. */
    LOST,
    /** The handler put the task off until later. */
    SUSPENDED,
    /** The node handed the task back. */
    RELEASED,
    /** Its run was cancelled. */
    CANCELLED
  }

  /** The task's id. */
  long taskId();

  /** The task's name. */
  String task();

  /** The claim's fencing token, which tells a task's attempts apart. */
  long token();

  /** The node that held the claim. */
  String node();

  /** How it ended. */
  Outcome outcome();

  /** When the task was claimed. */
  Instant startedAt();

  /** From the claim to its end, or to now. */
  Duration duration();

  /** The error, on one line. */
  Optional<String> error();

  /** The error's stack trace. */
  Optional<String> stackTrace();
}
