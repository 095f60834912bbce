package dev.muster.admin;

import dev.muster.internal.text.Checks;
import java.util.function.Consumer;

/** A page of jobs, by name. Immutable: each setting returns a copy. */
public final class JobQuery {
  private String nameContains = "";
  private boolean failedOnly;
  private boolean pausedOnly;
  private String after = "";
  private int limit = 100;

  private JobQuery() {}

  /** The first page of all jobs. */
  public static JobQuery all() {
    return new JobQuery();
  }

  /** Only those whose name holds this text, in any case. */
  public JobQuery nameContains(String text) {
    return with(copy -> copy.nameContains = Checks.text("name filter", text).strip());
  }

  /** The text that names must hold; empty for any name. */
  public String nameContains() {
    return nameContains;
  }

  /**
   * Whether to keep to jobs that have a {@link JobInfo#failedRun}, and queues with a failed task.
   */
  public JobQuery failedOnly(boolean only) {
    return with(copy -> copy.failedOnly = only);
  }

  /** Whether it keeps to failed jobs. */
  public boolean failedOnly() {
    return failedOnly;
  }

  /** Whether to keep to paused jobs. */
  public JobQuery pausedOnly(boolean only) {
    return with(copy -> copy.pausedOnly = only);
  }

  /** Whether it keeps to paused jobs. */
  public boolean pausedOnly() {
    return pausedOnly;
  }

  /** The next page: pass the last name of this one. */
  public JobQuery after(String job) {
    return with(copy -> copy.after = Checks.text("job name", job));
  }

  /** The name that the page follows; empty for the first page. */
  public String after() {
    return after;
  }

  /** The page size, from 1 to 10,000. The default is 100. */
  public JobQuery limit(int size) {
    return with(copy -> copy.limit = Checks.between("limit", size, 1, 10_000));
  }

  /** The page size. */
  public int limit() {
    return limit;
  }

  private JobQuery with(Consumer<JobQuery> change) {
    JobQuery copy = new JobQuery();
    copy.nameContains = nameContains;
    copy.failedOnly = failedOnly;
    copy.pausedOnly = pausedOnly;
    copy.after = after;
    copy.limit = limit;
    change.accept(copy);
    return copy;
  }
}
