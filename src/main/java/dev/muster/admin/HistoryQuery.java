package dev.muster.admin;

import dev.muster.internal.text.Checks;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A page of the history, newest first. Immutable: each setting returns a copy. */
public final class HistoryQuery {
  private final @Nullable String job;
  private final OptionalLong run;
  private final boolean controlsOnly;
  private final long before;
  private final int limit;

  private HistoryQuery(
      @Nullable String job, OptionalLong run, boolean controlsOnly, long before, int limit) {
    this.job = job;
    this.run = run;
    this.controlsOnly = controlsOnly;
    this.before = before;
    this.limit = limit;
  }

  /** The first page of the whole history. */
  public static HistoryQuery all() {
    return new HistoryQuery(null, OptionalLong.empty(), false, Long.MAX_VALUE, 100);
  }

  /** Only what was done to this job and its runs. */
  public HistoryQuery job(String name) {
    return new HistoryQuery(Checks.name("job name", name), run, controlsOnly, before, limit);
  }

  /** The job; empty for all. */
  public Optional<String> job() {
    return Optional.ofNullable(job);
  }

  /** Only what was done to this run. */
  public HistoryQuery run(long runId) {
    return new HistoryQuery(job, OptionalLong.of(runId), controlsOnly, before, limit);
  }

  /** The run; empty for all. */
  public OptionalLong run() {
    return run;
  }

  /** Whether to leave out the nodes that joined, left or died. */
  public HistoryQuery controlsOnly(boolean only) {
    return new HistoryQuery(job, run, only, before, limit);
  }

  /** Whether the nodes that joined, left or died are left out. */
  public boolean controlsOnly() {
    return controlsOnly;
  }

  /** The next page: pass the last id of this one. */
  public HistoryQuery before(long id) {
    return new HistoryQuery(job, run, controlsOnly, id, limit);
  }

  /** The id that all entries on the page are below. */
  public long before() {
    return before;
  }

  /** The page size, from 1 to 10,000. The default is 100. */
  public HistoryQuery limit(int size) {
    return new HistoryQuery(
        job, run, controlsOnly, before, Checks.between("limit", size, 1, 10_000));
  }

  /** The page size. */
  public int limit() {
    return limit;
  }
}
