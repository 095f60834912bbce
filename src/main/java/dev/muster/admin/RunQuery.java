package dev.muster.admin;

import dev.muster.internal.text.Checks;
import dev.muster.job.RunState;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A page of runs, newest first. Immutable: each setting returns a copy. */
public final class RunQuery {
  private @Nullable String job;
  private String jobContains = "";
  private @Nullable RunState state;
  private boolean pausedOnly;
  private boolean latestOnly;
  private long before = Long.MAX_VALUE;
  private int limit = 100;

  private RunQuery() {}

  /** The first page of all runs. */
  public static RunQuery all() {
    return new RunQuery();
  }

  /** Only this job's runs. */
  public RunQuery job(String name) {
    return with(copy -> copy.job = Checks.name("job name", name));
  }

  /** The job; empty for all. */
  public Optional<String> job() {
    return Optional.ofNullable(job);
  }

  /** Only those whose job's name holds this text, in any case. */
  public RunQuery jobContains(String text) {
    return with(copy -> copy.jobContains = Checks.text("name filter", text).strip());
  }

  /** The text that jobs' names must hold; empty for any name. */
  public String jobContains() {
    return jobContains;
  }

  /** Only runs in this state. */
  public RunQuery state(RunState only) {
    return with(copy -> copy.state = Checks.given("state", only));
  }

  /** The state; empty for all. */
  public Optional<RunState> state() {
    return Optional.ofNullable(state);
  }

  /** Whether to keep to open runs that are paused, or whose job is. */
  public RunQuery pausedOnly(boolean only) {
    return with(copy -> copy.pausedOnly = only);
  }

  /** Whether it keeps to paused runs. */
  public boolean pausedOnly() {
    return pausedOnly;
  }

  /** Whether to keep to the last run of each job that has started, and leave queues out. */
  public RunQuery latestOnly(boolean only) {
    return with(copy -> copy.latestOnly = only);
  }

  /** Whether it keeps to each job's last run. */
  public boolean latestOnly() {
    return latestOnly;
  }

  /** The next page: pass the last id of this one. */
  public RunQuery before(long runId) {
    return with(copy -> copy.before = runId);
  }

  /** The id that all runs on the page are below. */
  public long before() {
    return before;
  }

  /** The page size, from 1 to 10,000. The default is 100. */
  public RunQuery limit(int size) {
    return with(copy -> copy.limit = Checks.between("limit", size, 1, 10_000));
  }

  /** The page size. */
  public int limit() {
    return limit;
  }

  private RunQuery with(Consumer<RunQuery> change) {
    RunQuery copy = new RunQuery();
    copy.job = job;
    copy.jobContains = jobContains;
    copy.state = state;
    copy.pausedOnly = pausedOnly;
    copy.latestOnly = latestOnly;
    copy.before = before;
    copy.limit = limit;
    change.accept(copy);
    return copy;
  }
}
