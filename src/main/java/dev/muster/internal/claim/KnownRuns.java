package dev.muster.internal.claim;

import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.runtime.Timers;
import dev.muster.internal.runtime.WorkflowSource;
import dev.muster.internal.store.task.FeedStore;
import dev.muster.job.Job;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The started runs of a node's jobs, kept in line, and when each must next be looked at. */
final class KnownRuns {
  /**
   * Priority first; then the run with the fewest claims here, so that threads are shared; then in
   * turn.
   */
  private static final Comparator<RunQueue> LINE =
      Comparator.<RunQueue>comparingInt(queue -> queue.run.job().priority())
          .reversed()
          .thenComparingInt(queue -> queue.run.held())
          .thenComparingLong(RunQueue::turn)
          .thenComparingLong(queue -> queue.run.id());

  /** How many runs are probed at each full pause, unasked, in case a row was changed by hand. */
  private static final int IN_TURN = 20;

  final NavigableSet<RunQueue> toPlan = new TreeSet<>(LINE);
  final NavigableSet<RunQueue> toWork = new TreeSet<>(LINE);
  final Set<RunQueue> needFreeThread = new HashSet<>();
  final Timers<RunQueue> timers = new Timers<>();
  final List<Long> ended = new ArrayList<>();

  private final Map<String, JobDefinition> jobs;
  private final Map<Long, RunQueue> runs = new LinkedHashMap<>();
  private final Set<RunQueue> windowed = new HashSet<>();
  private Instant databaseNow = Instant.EPOCH;

  KnownRuns(Map<String, JobDefinition> jobs) {
    this.jobs = jobs;
  }

  /** With {@code whole}, the feed lists every run that there is. */
  void polled(FeedStore.Feed feed, boolean whole, long now) {
    databaseNow = feed.head().now();
    Set<Long> gone = new HashSet<>(whole ? runs.keySet() : feed.inactive());
    for (FeedStore.RunRow row : feed.runs()) {
      JobDefinition job = jobs.get(row.job());
      if (job != null) {
        gone.remove(row.id());
        boolean isNew = !runs.containsKey(row.id());
        RunQueue known = runs.computeIfAbsent(row.id(), id -> new RunQueue(job, row));
        change(known, queue -> queue.polled(row, isNew, now));
        job.job().window().ifPresent(window -> windowed.add(known));
      }
    }
    for (long id : gone) {
      RunQueue queue = runs.remove(id);
      if (queue != null) {
        unlist(queue);
        timers.remove(queue);
        windowed.remove(queue);
      }
    }
    feed.arrivals()
        .forEach(arrival -> change(arrival.runId(), queue -> queue.arrived(arrival, now)));
  }

  /** Once for each pause between polls, however many hints there were in it. */
  void tick(Instant time, long now) {
    databaseNow = time;
    windowed.forEach(
        queue ->
            change(
                queue,
                same -> {
                  if (same.run.isHalted()) {
                    same.recheck(now);
                  }
                }));
    for (RunQueue next : runs.values().stream().limit(IN_TURN).toList()) {
      runs.remove(next.run.id());
      runs.put(next.run.id(), next);
      if (!next.run.isClaimable() || next.run.held() == 0) {
        change(next, queue -> queue.recheck(now));
      }
    }
  }

  boolean hasJob(String job) {
    return jobs.containsKey(job);
  }

  @Nullable RunQueue get(long id) {
    return runs.get(id);
  }

  boolean hasStep(String workflow, Job step) {
    JobDefinition job = jobs.get(workflow);
    return job != null && WorkflowSource.stepsOf(job.job()).contains(step);
  }

  void changeAll(Consumer<RunQueue> change) {
    runs.values().forEach(queue -> change(queue, change));
  }

  void change(long id, Consumer<RunQueue> change) {
    RunQueue queue = runs.get(id);
    if (queue != null) {
      change(queue, change);
    }
  }

  /** A queue's place in the sorted sets depends on its state. */
  void change(RunQueue queue, Consumer<RunQueue> change) {
    unlist(queue);
    change.accept(queue);
    queue.publish(databaseNow);
    if (queue.run.isClaimable() && !queue.run.isHalted()) {
      (queue.isPlanning() ? toPlan : toWork).add(queue);
      if (queue.needsFreeThread()) {
        needFreeThread.add(queue);
      }
    }
    timers.set(queue, queue.run.isHalted() ? Timers.NEVER : queue.wakeAt());
    if (queue.hasJustEnded()) {
      ended.add(queue.run.id());
    }
  }

  private void unlist(RunQueue queue) {
    (queue.isPlanning() ? toPlan : toWork).remove(queue);
    needFreeThread.remove(queue);
  }
}
