package dev.muster.internal.claim;

import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.QueueStore;
import java.time.Duration;
import java.util.List;

/** What a node believes is waiting in one run, and how each answer changes that. */
final class RunQueue {
  static final long NEVER = Long.MAX_VALUE;

  /** How long a node leaves a run's planning to the leader. */
  private static final Duration LEADER_PLANS_WITHIN = Duration.ofSeconds(5);

  private static final int MAX_REPLY_BYTES =
      128 << 10; // fits the socket's buffers if this node freezes

  private enum Waiting {
    NOTHING,
    TASKS,
    /** Tasks with a due time. They may be lost ones, which need a free thread. */
    DUE_TASKS,
    /**
     * The last claim was filled by tasks with a due time, which must not keep fresh ones out for
     * good.
     */
    FRESH_TASKS_NEXT
  }

  final OpenRun run;
  private QueueStore.RunRow row;
  private Waiting waiting = Waiting.NOTHING;
  private int held;
  private long cursor;
  private long turn;
  private long probeAt = NEVER;
  private int bytesPerTask = 128;

  /** Whether one short claim has been followed by a probe since anything changed. */
  private boolean rechecked;

  /** Whether the node has claimed from the run since it last saw it end. */
  private boolean worked;

  RunQueue(JobDefinition job, QueueStore.RunRow row) {
    this.run = new OpenRun(job, row);
    this.row = row;
  }

  /** A run that is new, or newly planned, is tried without a probe. */
  void polled(QueueStore.RunRow latest, boolean isNew, long now) {
    boolean untried = isNew || row.planned() != latest.planned();
    row = latest;
    rechecked = false;
    probeAt = untried ? NEVER : now;
    if (untried) {
      waiting = !isPlanning() || row.plansHere() ? Waiting.TASKS : Waiting.NOTHING;
    }
  }

  /** Returns whether the run has ended since this node last claimed from it. */
  boolean probed(QueueStore.Backlog backlog, long now) {
    Duration dueIn =
        backlog
            .dueIn()
            .orElse(Loop.UNTIL_WOKEN)
            .plus(isPlanning() && !row.plansHere() ? LEADER_PLANS_WITHIN : Duration.ZERO);
    boolean due = dueIn.compareTo(Duration.ZERO) <= 0;
    boolean fresh = backlog.lastFresh() > 0 && row.planned();
    if (fresh && backlog.lastFresh() <= cursor) {
      cursor = 0; // passed over while someone else had it locked, or added out of order
    }
    if (!fresh || waiting != Waiting.FRESH_TASKS_NEXT) {
      waiting = due ? Waiting.DUE_TASKS : fresh ? Waiting.TASKS : Waiting.NOTHING;
    }
    probeAt = due || dueIn.compareTo(Loop.UNTIL_WOKEN) >= 0 ? NEVER : now + dueIn.toNanos();
    boolean ended = backlog.ended() && worked;
    worked &= !ended;
    return ended;
  }

  ClaimStore.Request request(int size, int freeThreads, boolean takeTwiceLost) {
    return new ClaimStore.Request(
        row.id(),
        run.limits().passOverTasks() ? 0 : cursor,
        size,
        freeThreads,
        waiting != Waiting.FRESH_TASKS_NEXT,
        takeTwiceLost);
  }

  void claimed(
      ClaimStore.Request request, List<ClaimStore.Claimed> tasks, long claimNumber, long now) {
    boolean fresh = false;
    boolean lost = false;
    int bytes = 0;
    for (ClaimStore.Claimed task : tasks) {
      cursor = task.fresh() ? Math.max(cursor, task.key().id()) : cursor;
      fresh |= task.fresh();
      lost |= task.losses() > 0;
      bytes += task.bytes();
    }
    held += tasks.size();
    turn = claimNumber;
    worked |= !tasks.isEmpty();
    bytesPerTask = tasks.isEmpty() ? bytesPerTask : bytes / tasks.size();
    boolean ranShort = tasks.size() < request.size() && request.takeDue();
    waiting =
        ranShort || isPlanning()
            ? Waiting.NOTHING
            : lost
                ? Waiting.DUE_TASKS
                : fresh || !request.takeDue() ? Waiting.TASKS : Waiting.FRESH_TASKS_NEXT;
    if (ranShort && !rechecked && !run.limits().spanCluster()) {
      rechecked = true;
      probeAt = now;
    }
  }

  /** An outcome was written, which may have changed what can be claimed. */
  void released(long now) {
    held--;
    rechecked = false;
    probeAt = waiting == Waiting.NOTHING ? Math.min(probeAt, now) : probeAt;
  }

  void skipProbe() {
    probeAt = NEVER;
  }

  /** Shows the state to the node's other threads. */
  void publish() {
    run.update(row, held, waiting != Waiting.NOTHING);
  }

  /** Whether the only task to claim is the one that plans the run, which has threads of its own. */
  boolean isPlanning() {
    return !row.planned() && !row.finishing();
  }

  boolean needsFreeThread() {
    return waiting == Waiting.DUE_TASKS && !isPlanning();
  }

  int mostInOneReply() {
    return Math.max(1, MAX_REPLY_BYTES / bytesPerTask);
  }

  long turn() {
    return turn;
  }

  long probeAt() {
    return probeAt;
  }
}
