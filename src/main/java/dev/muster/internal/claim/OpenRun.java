package dev.muster.internal.claim;

import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.store.task.FeedStore;
import dev.muster.internal.store.task.Limits;
import dev.muster.job.Job;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A run as all of this node's threads see it. Only {@link KnownRuns} changes its state. */
public final class OpenRun {
  private static final long UNMEASURED = Long.MAX_VALUE;

  /** By database, when it was last asked whether a range may be split, and the answer. */
  public final Map<String, SplitRoom> splitRoom = new ConcurrentHashMap<>();

  /** By database, the schema of the progress table that is recorded with the run, or empty. */
  public final Map<String, String> progressSchemas = new ConcurrentHashMap<>();

  /** By name, the runs of the workflow's steps whose results this one has read. */
  public final Map<String, Long> earlierSteps = new ConcurrentHashMap<>();

  private final Job job;
  private final Limits limits;
  private volatile FeedStore.RunRow row;
  private volatile boolean halted;
  private volatile int held;
  private volatile boolean claimable;
  private volatile long taskNanos = UNMEASURED;

  /** Whether there was room for another range, and when, by the monotonic clock. */
  public record SplitRoom(boolean room, long at) {}

  OpenRun(JobDefinition definition, FeedStore.RunRow row) {
    this.job = definition.job();
    this.limits = Limits.of(definition);
    this.row = row;
  }

  void update(FeedStore.RunRow latest, Instant now, int claims, boolean hasTasks) {
    row = latest;
    held = claims;
    claimable = hasTasks;
    halted =
        latest.paused()
            || latest.stopping()
            || (!latest.finishing() && job.window().map(w -> !w.contains(now)).orElse(false));
  }

  public long id() {
    return row.id();
  }

  public FeedStore.RunRow row() {
    return row;
  }

  public Job job() {
    return job;
  }

  public Limits limits() {
    return limits;
  }

  /** Claims of this run that the node holds, started or not. */
  public int held() {
    return held;
  }

  /** Whether a claim is thought to succeed. */
  public boolean isClaimable() {
    return claimable;
  }

  /** Whether the run is paused, outside its window, or being cancelled. */
  boolean isHalted() {
    return halted;
  }

  /**
   * How many more of the run's tasks fill the time on that many threads; 0 unless they are known to
   * be quick.
   */
  long tasksIn(Duration time, int threads) {
    long each = taskNanos;
    return each > time.toNanos() / 2 ? 0 : threads * time.toNanos() / Math.max(each, 1_000);
  }

  /** Keeps a moving average. Threads may overwrite each other's sample, which does no harm. */
  public void measure(long nanos) {
    long before = taskNanos;
    taskNanos = before == UNMEASURED ? nanos : before + (nanos - before) / 8;
  }

  public void forgetMeasure() {
    taskNanos = UNMEASURED;
  }
}
