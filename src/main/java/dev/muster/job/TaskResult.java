package dev.muster.job;

/** The text that a task left when it succeeded. Not for users to implement. */
public interface TaskResult {
  /** The task's name. */
  String task();

  /** What it passed to {@link Task#result}. */
  String text();
}
