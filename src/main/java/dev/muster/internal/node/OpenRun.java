package dev.muster.internal.node;

import dev.muster.internal.store.JobStore;
import dev.muster.internal.store.QueueStore;
import dev.muster.job.Job;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** A run as this node knows it. The plain fields belong to the claiming thread. */
final class OpenRun {
  private static final long UNMEASURED = Long.MAX_VALUE;

  /** Claims of this run that the node holds, started or not. */
  final AtomicInteger held = new AtomicInteger();

  /** Set when an outcome was written, which may have changed what can be claimed. */
  final AtomicBoolean changed = new AtomicBoolean();

  /** By database. They are kept here so that they end with the run. */
  final Map<String, Sharing.Hint> hints = new ConcurrentHashMap<>();

  /** By database, the schema of the progress table that is recorded with the run. */
  final Map<String, String> progressSchemas = new ConcurrentHashMap<>();

  /** Whether a claim is thought to succeed. */
  volatile boolean claimable;

  /** Fresh tasks are claimed from after this id. */
  long cursor;

  /** When the run was last served, in claims, for taking runs in turn. */
  long turn;

  /**
   * Set when tasks with a due time were left behind: they may be lost ones, which need a free
   * thread.
   */
  boolean needsFreeThread;

  /**
   * Whether the node has claimed from this run since it last told the leader that the run had
   * ended.
   */
  boolean worked;

  /** Whether one short claim has already been followed up since anything changed. */
  boolean rechecked;

  /** When to look again for a task that is backing off, by the monotonic clock. */
  OptionalLong probeAt = OptionalLong.empty();

  /**
   * Set after a claim that was filled by tasks with a due time, which must not keep fresh ones out
   * for good.
   */
  boolean freshIsNext;

  int replyBytesPerTask = 128;

  private final JobStore.Definition definition;
  private volatile QueueStore.RunRow row;
  private volatile boolean resting;
  private volatile long taskNanos = UNMEASURED;

  OpenRun(JobStore.Definition definition, QueueStore.RunRow row) {
    this.definition = definition;
    this.row = row;
    update(row);
  }

  void update(QueueStore.RunRow latest) {
    row = latest;
    resting =
        latest.paused()
            || (!latest.finishing()
                && job().window().map(w -> !w.contains(latest.now())).orElse(false));
  }

  long id() {
    return row.id();
  }

  QueueStore.RunRow row() {
    return row;
  }

  Job job() {
    return definition.job();
  }

  List<String> taskNames() {
    return definition.taskNames();
  }

  /** Whether the run is paused, outside its window, or being cancelled. */
  boolean isHalted() {
    return resting || row.stopping();
  }

  /** Whether the only task to claim is the one that plans the run, which has threads of its own. */
  boolean isPlanning() {
    return !row.planned() && !row.finishing();
  }

  boolean hasLimit() {
    return hasClusterLimit() || job().maxRunningPerNode().isPresent();
  }

  boolean hasClusterLimit() {
    return job().maxRunning().isPresent() || job().maxRunningPerDatabase().isPresent();
  }

  /**
   * How many more of the run's tasks fill the time on that many threads; 0 unless they are known to
   * be quick.
   */
  long tasksIn(Duration time, int threads) {
    long each = taskNanos;
    return hasLimit() || each > time.toNanos() / 2
        ? 0
        : threads * time.toNanos() / Math.max(each, 1_000);
  }

  /**
   * Keeps a moving average. Threads may overwrite each other's sample, which an estimate can bear.
   */
  void measure(long nanos) {
    long before = taskNanos;
    taskNanos = before == UNMEASURED ? nanos : before + (nanos - before) / 8;
  }

  void forgetMeasure() {
    taskNanos = UNMEASURED;
  }
}
