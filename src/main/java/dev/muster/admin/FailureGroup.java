package dev.muster.admin;

/** Tasks of one run that failed for good with the same error. Not for users to implement. */
public interface FailureGroup {
  /** The error of the group's first task. The others' may differ in an id or a count. */
  String error();

  /** The error with an ellipsis for each part in which the group's tasks differ. */
  String pattern();

  /** How many tasks. */
  long count();

  /** The id of the first. {@link TaskQuery#failedLike} finds the others by it. */
  long firstTaskId();

  /** The name of the first. */
  String firstTask();
}
