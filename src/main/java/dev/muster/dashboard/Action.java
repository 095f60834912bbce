package dev.muster.dashboard;

/** What a button can do. One that has a question is confirmed on a page of its own. */
enum Action {
  TRIGGER(
      "Trigger",
      "The run was triggered.",
      "Trigger %s?",
      "This adds a run. If the job may not overlap, the run waits its turn."),
  PAUSE_JOB("Pause", "The job is paused."),
  RESUME_JOB("Resume", "The job was resumed."),
  REMOVE_JOB(
      "Remove job",
      "The job was removed.",
      "Remove %s?",
      "Its schedule stops firing and its open runs are cancelled."),
  SAVE_SCHEDULE("Save", "The schedule was saved."),
  RESET_SCHEDULE("Reset schedule", "The code's schedule is in force again."),
  SAVE_KEY("Save", "The schedule was saved."),
  PAUSE_KEY("Pause", "The key's schedule is paused."),
  RESUME_KEY("Resume", "The key's schedule was resumed."),
  REMOVE_KEY(
      "Remove",
      "The key's schedule was removed.",
      "Remove the schedule of %s?",
      "Its payload is lost. Tasks that it has enqueued go on. To go on later, pause it instead."),
  SAVE_CALENDAR("Save", "The calendar was saved."),
  REMOVE_CALENDAR(
      "Remove calendar",
      "The calendar was removed.",
      "Remove %s?",
      "Its dates are lost. A calendar that a schedule names cannot be removed."),
  PAUSE_RUN("Pause", "The run was paused."),
  RESUME_RUN("Resume", "The run was resumed."),
  STEER("Steer", "The sweep follows the new limits."),
  CANCEL(
      "Cancel run",
      "The run was cancelled.",
      "Cancel %s?",
      "Its waiting tasks are cancelled and its running handlers are told to stop. Work that is already done stays. To go on later, pause the run instead."),
  RETRY("Retry", "The tasks that did not succeed were queued again."),
  RETRY_TASK("Retry", "The task was queued again."),
  RETRY_ALL("Retry all failed", "The failed tasks were queued again."),
  DISCARD_TASK(
      "Discard",
      "The task was discarded.",
      "Discard %s?",
      "It will never run, and a group that it holds goes on. This cannot be undone."),
  DISCARD_ALL(
      "Discard all failed",
      "The failed tasks were discarded.",
      "Discard all failed tasks of %s?",
      "They will never run, and the groups that they hold go on. This cannot be undone."),
  RERUN("Rerun", "The work was queued again."),
  MARK_DONE("Mark as done", "The task was marked as done."),
  BACKFILL("Backfill", "The firings were queued."),
  DRAIN(
      "Drain",
      "The node was told to drain.",
      "Drain %s?",
      "The node hands its tasks back and claims no more until it is restarted.");

  final String label;
  final String question;
  final String consequence;
  final String notice;

  Action(String label, String notice) {
    this(label, notice, "", "");
  }

  Action(String label, String notice, String question, String consequence) {
    this.label = label;
    this.notice = notice;
    this.question = question;
    this.consequence = consequence;
  }

  boolean destroys() {
    return this == CANCEL
        || this == DRAIN
        || this == REMOVE_JOB
        || this == REMOVE_KEY
        || this == REMOVE_CALENDAR
        || this == DISCARD_TASK
        || this == DISCARD_ALL;
  }

  Model button(Object target) {
    boolean asks = !question.isEmpty();
    String style = this == TRIGGER || this == RETRY ? "primary" : "plain";
    return new Model()
        .with("label", label)
        .with("asks", asks)
        .with("style", destroys() ? "danger" : style)
        .with("href", Links.to(asks ? "confirm" : "action", "do", this, "target", target));
  }
}
