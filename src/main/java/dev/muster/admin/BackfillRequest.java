package dev.muster.admin;

import dev.muster.internal.text.Checks;
import java.time.Instant;
import java.util.EnumSet;
import java.util.Set;

/** Which past firings of a scheduled job to run. Immutable: each setter returns a copy. */
public final class BackfillRequest {
  private final String job;
  private final Instant from;
  private final Instant until;
  private final Set<FiringInfo.State> states;
  private final int atOnce;

  private BackfillRequest(
      String job, Instant from, Instant until, Set<FiringInfo.State> states, int atOnce) {
    this.job = job;
    this.from = from;
    this.until = until;
    this.states = states;
    this.atOnce = atOnce;
  }

  /** The missing firings from the first instant up to, but not at, the second; one at a time. */
  public static BackfillRequest of(String job, Instant from, Instant until) {
    if (!Checks.instant("from", from).isBefore(Checks.instant("until", until))) {
      throw new IllegalArgumentException(
          "the range from %s until %s is empty; give the earlier time first"
              .formatted(from, until));
    }
    return new BackfillRequest(
        Checks.name("job name", job), from, until, Set.of(FiringInfo.State.MISSING), 1);
  }

  /** Also those that failed or were cancelled: each is retried, or run anew if it was pruned. */
  public BackfillRequest withFailed() {
    return with(FiringInfo.State.FAILED);
  }

  /** Also those of which it is not known whether they ran, which may apply their work again. */
  public BackfillRequest withUnknown() {
    return with(FiringInfo.State.UNKNOWN);
  }

  /** How many of the runs go at once, 1 to 100, whatever the job's overlap policy. */
  public BackfillRequest atOnce(int runs) {
    return new BackfillRequest(job, from, until, states, Checks.between("atOnce", runs, 1, 100));
  }

  /** How many go at once. */
  public int atOnce() {
    return atOnce;
  }

  /** The job's name. */
  public String job() {
    return job;
  }

  /** The start of the range. */
  public Instant from() {
    return from;
  }

  /** The first instant after the range. */
  public Instant until() {
    return until;
  }

  /** The states of the firings to run. */
  public Set<FiringInfo.State> states() {
    return states;
  }

  private BackfillRequest with(FiringInfo.State state) {
    Set<FiringInfo.State> more = EnumSet.of(state);
    more.addAll(states);
    return new BackfillRequest(job, from, until, Set.copyOf(more), atOnce);
  }
}
