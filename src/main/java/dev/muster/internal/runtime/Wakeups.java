package dev.muster.internal.runtime;

/**
 * A node's signals.
 *
 * @param claims a thread or a claim has become free
 * @param runs there may be new work, or a run's state has changed
 * @param duties the leader may have something to do
 * @param pruning the lead has changed hands
 */
public record Wakeups(Signal claims, Signal runs, Signal duties, Signal pruning) {
  public Wakeups() {
    this(new Signal(), new Signal(), new Signal(), new Signal());
  }

  /** Has the node look for work now. */
  public void runsChanged() {
    runs.raise();
    claims.raise();
  }
}
