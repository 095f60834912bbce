package dev.muster.internal.claim;

import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.QueueStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a node asks the database next. It is told each answer, and has no clock, thread or
 * connection of its own. Times are nanoseconds from any start.
 *
 * <p>It goes round three steps, leaving out those that are not needed: poll the open runs, probe
 * the ones whose queues it is unsure of, and claim from the first in line.
 */
public final class ClaimOrder {
  /** A claim asks for the free threads, plus this much work if tasks have proved quick. */
  private static final Duration PREFETCH = Duration.ofMillis(50);

  private static final int MAX_CLAIM = 1_000;
  private static final int MAX_UNWRITTEN = 3 * MAX_CLAIM;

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

  /** What to do next. */
  sealed interface Step {}

  record Poll() implements Step {}

  record Probe(List<Long> runs) implements Step {}

  record Take(OpenRun run, ClaimStore.Request request) implements Step {}

  record Rest(long nanos) implements Step {}

  /** The node's free threads of each kind; negative while claims wait for one. */
  public record Free(int workers, int planners) {}

  private enum Stage {
    POLL,
    PROBE,
    CLAIM
  }

  private final Map<String, JobDefinition> jobs;
  private final int threads;
  private final Map<Long, RunQueue> runs = new HashMap<>();
  private final NavigableSet<RunQueue> toPlan = new TreeSet<>(LINE);
  private final NavigableSet<RunQueue> toWork = new TreeSet<>(LINE);
  private final Set<RunQueue> needFreeThread = new HashSet<>();
  private final NavigableSet<RunQueue> toProbe =
      new TreeSet<>(
          Comparator.comparingLong(RunQueue::probeAt).thenComparingLong(queue -> queue.run.id()));
  private final Map<String, Integer> heldByJob = new HashMap<>();
  private Stage stage = Stage.POLL;
  private long pollAt;
  private long claims;
  private int held;

  /** A node runs one twice-lost task at a time, to learn which one kills it. */
  private int heldTwiceLost;

  private volatile List<OpenRun> firstInLine = List.of();

  public ClaimOrder(Map<String, JobDefinition> jobs, int threads) {
    this.jobs = jobs;
    this.threads = threads;
  }

  Step next(long now, Free free, boolean takesWork) {
    firstInLine =
        toWork.stream().filter(queue -> room(queue) > 0).limit(2).map(queue -> queue.run).toList();
    if (stage == Stage.POLL && now >= pollAt) {
      stage = Stage.PROBE;
      return new Poll();
    }
    List<Long> unsure = stage == Stage.CLAIM ? List.of() : unsure(now, free);
    stage = unsure.isEmpty() ? Stage.POLL : Stage.CLAIM;
    if (!unsure.isEmpty()) {
      return new Probe(unsure);
    }
    Take take = takesWork ? take(free) : null;
    return take != null
        ? take
        : new Rest(
            Math.max(
                0, Math.min(pollAt, toProbe.isEmpty() ? pollAt : toProbe.first().probeAt()) - now));
  }

  void pollNow() {
    pollAt = 0;
  }

  void polled(List<QueueStore.RunRow> rows, long now, Duration nextIn) {
    pollAt = now + nextIn.toNanos();
    Set<Long> gone = new HashSet<>(runs.keySet());
    for (QueueStore.RunRow row : rows) {
      JobDefinition job = jobs.get(row.job());
      if (job != null) {
        boolean isNew = !gone.remove(row.id());
        change(
            runs.computeIfAbsent(row.id(), id -> new RunQueue(job, row)),
            queue -> queue.polled(row, isNew, now));
      }
    }
    gone.forEach(id -> unlist(Objects.requireNonNull(runs.remove(id))));
  }

  /** Returns whether a run that this node worked on has ended, so that the leader can close it. */
  boolean probed(List<QueueStore.Backlog> backlogs, long now) {
    boolean ended = false;
    for (QueueStore.Backlog backlog : backlogs) {
      RunQueue queue = Objects.requireNonNull(runs.get(backlog.runId()));
      unlist(queue);
      ended |= queue.probed(backlog, now);
      list(queue);
    }
    return ended;
  }

  void claimed(Take take, List<ClaimStore.Claimed> tasks, long now) {
    tasks.forEach(task -> count(take.run(), task, 1));
    change(
        Objects.requireNonNull(runs.get(take.run().id())),
        queue -> queue.claimed(take.request(), tasks, ++claims, now));
  }

  @SuppressWarnings("ReferenceEquality") // a run that was closed and retried meanwhile is another
  void released(OpenRun run, ClaimStore.Claimed task, long now) {
    count(run, task, -1);
    RunQueue known = runs.get(run.id());
    if (known != null && known.run == run) {
      change(known, queue -> queue.released(now));
    }
  }

  boolean isEmpty() {
    return runs.isEmpty() && held == 0;
  }

  /**
   * Whether a run that has work waiting should have a thread of this one's, by priority or by an
   * even share. Any thread may ask.
   */
  boolean isOutranked(OpenRun mine) {
    return firstInLine.stream()
        .filter(other -> other.id() != mine.id())
        .anyMatch(
            other -> {
              int rank = Integer.compare(other.job().priority(), mine.job().priority());
              return rank > 0
                  || (rank == 0 && (other.held() == 0 || other.held() + 1 < mine.held()));
            });
  }

  /** While claims are being made, they tell all that a probe would about a claimable run. */
  private List<Long> unsure(long now, Free free) {
    List<Long> unsure = new ArrayList<>();
    while (!toProbe.isEmpty() && toProbe.first().probeAt() <= now) {
      OpenRun run = toProbe.first().run;
      change(toProbe.first(), RunQueue::skipProbe);
      if (!run.isHalted() && (!run.isClaimable() || free.workers() == 0)) {
        unsure.add(run.id());
      }
    }
    return unsure;
  }

  private @Nullable Take take(Free free) {
    if (!toPlan.isEmpty() && free.planners() > 0) {
      return new Take(toPlan.first().run, toPlan.first().request(1, 1, heldTwiceLost == 0));
    }
    // Only the first in line may claim ahead, so that no other fills the queue while it waits for a
    // thread.
    RunQueue first = toWork.stream().filter(queue -> room(queue) > 0).findFirst().orElse(null);
    if (first == null || held >= threads + MAX_UNWRITTEN) {
      return null;
    }
    int most = Math.min(MAX_CLAIM, first.mostInOneReply());
    long ahead =
        needFreeThread.isEmpty() ? Math.min(first.run.tasksIn(PREFETCH, threads), most) : 0;
    int size = (int) Math.min(Math.min(free.workers() + ahead, most), room(first));
    return size <= 0 || -free.workers() > ahead / 2
        ? null
        : new Take(first.run, first.request(size, Math.max(0, free.workers()), heldTwiceLost == 0));
  }

  private int room(RunQueue queue) {
    return queue.run.limits().mostToClaim(heldByJob.getOrDefault(queue.run.job().name(), 0));
  }

  private void count(OpenRun run, ClaimStore.Claimed task, int change) {
    held += change;
    heldTwiceLost += task.losses() > 1 ? change : 0;
    heldByJob.merge(run.job().name(), change, Integer::sum);
  }

  /** A queue's place in the sorted sets depends on its state. */
  private void change(RunQueue queue, Consumer<RunQueue> change) {
    unlist(queue);
    change.accept(queue);
    list(queue);
  }

  private void unlist(RunQueue queue) {
    (queue.isPlanning() ? toPlan : toWork).remove(queue);
    needFreeThread.remove(queue);
    toProbe.remove(queue);
  }

  private void list(RunQueue queue) {
    queue.publish();
    if (queue.run.isClaimable() && !queue.run.isHalted()) {
      (queue.isPlanning() ? toPlan : toWork).add(queue);
      if (queue.needsFreeThread()) {
        needFreeThread.add(queue);
      }
    }
    if (queue.probeAt() != RunQueue.NEVER) {
      toProbe.add(queue);
    }
  }
}
