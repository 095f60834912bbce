package dev.muster.internal.store.task;

/** What a task is for. */
public enum TaskKind {
  /** Calls the task source: for the whole run, or for one database that was deferred. */
  PLAN,
  /** Calls the handler. */
  WORK,
  /** Calls {@code onFinish}. */
  FINISH
}
