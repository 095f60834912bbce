package dev.muster.admin;

import java.time.Instant;

/** A line that a task's attempt logged. Not for users to implement. */
public interface TaskLogLine {
  /** The {@link AttemptInfo#token} of its attempt. */
  long token();

  /** Its place in the attempt's log, from 1. A gap stands for lines that were not kept. */
  long number();

  /** When it was logged. */
  Instant at();

  /** The text, which may hold line feeds and tabs but no other control character. */
  String text();
}
