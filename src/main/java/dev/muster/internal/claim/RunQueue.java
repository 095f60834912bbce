package dev.muster.internal.claim;

import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.runtime.Timers;
import dev.muster.internal.store.task.BacklogStore;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.FeedStore;
import dev.muster.internal.store.task.LimitStore;
import dev.muster.internal.store.task.Limits;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.store.task.TaskKind;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * What a node believes is waiting in one run, and how each answer changes that.
 *
 * <p>A claim resumes at the cursor, and may pass over a task that is locked. So within a second a
 * probe reads on from the floor, before which there is known to be nothing, and brings the two
 * together. A task that commits behind the floor comes as an arrival, which lowers it.
 */
final class RunQueue {
  /** How long a node leaves a run's planning to the leader. */
  private static final Duration LEADER_PLANS_WITHIN = Duration.ofSeconds(5);

  private static final long PROBE_WITHIN = TimeUnit.SECONDS.toNanos(1);
  private static final int SMALL_RUN = 100;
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
  final @Nullable GroupRing groups;
  private FeedStore.RunRow row;
  private Waiting waiting = Waiting.NOTHING;
  private int held;
  private long floor;
  private long cursor;
  private Instant dueFrom = BacklogStore.EARLIEST;
  private long turn;
  private long probeAt = Timers.NEVER;
  private int bytesPerTask = 128;
  private boolean groupsNext;

  /** How many fresh tasks a small run has left, at most; -1 if that is not known. */
  private int left;

  /** Whether a task with a due time may be waiting that no timer is set for. */
  private boolean mayBeDue;

  /** Whether one short claim has been followed by a probe since anything changed. */
  private boolean rechecked;

  /** Whether the node has claimed from the run since it last saw it end. */
  private boolean worked;

  RunQueue(JobDefinition job, FeedStore.RunRow row) {
    this.run = new OpenRun(job, row);
    this.row = row;
    this.groups = run.limits().grouping() == Limits.Grouping.NONE ? null : new GroupRing();
  }

  /** A database's time by the node's clock, given one moment by both. */
  static long nanosAt(Instant time, Instant databaseNow, long now) {
    return now
        + Collections.min(
                List.of(
                    Duration.between(databaseNow, Collections.max(List.of(time, databaseNow))),
                    Loop.UNTIL_WOKEN))
            .toNanos();
  }

  /** A run that is new, or newly planned, is tried without a probe. */
  void polled(FeedStore.RunRow latest, boolean isNew, long now) {
    boolean untried =
        isNew || row.planned() != latest.planned() || row.retries() != latest.retries();
    row = latest;
    recheck(now);
    if (untried) {
      forget(now);
      left =
          groups == null && row.planned() && row.tasks() <= SMALL_RUN && row.retries() == 0
              ? row.tasks()
              : -1;
    }
    if (groups != null) {
      groups.seenThrough(row.lastTask());
    }
    if (untried && (isPlanning() ? row.plansHere() : groups == null)) {
      waiting = Waiting.TASKS;
      probeAt = Timers.NEVER;
    }
  }

  /** Arrivals may have been missed. */
  void forget(long now) {
    floor = 0;
    cursor = 0;
    left = -1;
    forgetDueTimes(now);
    if (groups != null) {
      groups.forget();
    }
  }

  void forgetDueTimes(long now) {
    dueFrom = BacklogStore.EARLIEST;
    mayBeDue = true;
    recheck(now);
    if (groups != null) {
      groups.forgetDueTimes();
    }
  }

  void recheck(long now) {
    rechecked = false;
    probeAt = now;
    if (groups != null) {
      groups.surveySoon();
    }
  }

  void arrived(FeedStore.Arrival arrival, long now) {
    if (groups != null && arrival.grouped()) {
      groups.arrived(arrival);
      return;
    }
    if (arrival.firstFresh() > 0) {
      floor = Math.min(floor, arrival.firstFresh() - 1);
      cursor = Math.min(cursor, arrival.firstFresh() - 1);
      left = -1;
      waiting = waiting == Waiting.NOTHING && row.planned() ? Waiting.TASKS : waiting;
    }
    arrival
        .firstDue()
        .ifPresent(
            due -> {
              dueFrom = Collections.min(List.of(dueFrom, due));
              rechecked = false;
              probeAt = now;
            });
  }

  BacklogStore.Place place() {
    return new BacklogStore.Place(row.id(), floor, dueFrom, run.limits().byDatabase());
  }

  void probed(BacklogStore.Backlog backlog, long now) {
    Duration leftToLeader = isPlanning() && !row.plansHere() ? LEADER_PLANS_WITHIN : Duration.ZERO;
    probeAt =
        backlog
            .firstDue()
            .map(at -> nanosAt(at.plus(leftToLeader), backlog.now(), now))
            .orElse(Timers.NEVER);
    mayBeDue = probeAt <= now;
    dueFrom = backlog.firstDue().filter(backlog.now()::isAfter).orElse(backlog.now());
    floor = backlog.floor();
    cursor = floor;
    boolean fresh = backlog.fresh() && row.planned();
    if (!fresh || waiting != Waiting.FRESH_TASKS_NEXT) {
      waiting = mayBeDue ? Waiting.DUE_TASKS : fresh ? Waiting.TASKS : Waiting.NOTHING;
    }
    if (!backlog.fresh() && floor != BacklogStore.PAST_ALL) {
      probeAt = now;
    } else if (mayBeDue) {
      probeAt = Timers.NEVER;
    }
  }

  /** The groups and the tasks that have none take turns. */
  LimitStore.Groups groupsToAsk(int size) {
    return groups != null && hasReadyGroups() && (groupsNext || waiting == Waiting.NOTHING)
        ? groups.next(size)
        : LimitStore.Groups.NONE;
  }

  ClaimStore.Request request(int size) {
    return new ClaimStore.Request(
        row.id(),
        run.limits().names().isEmpty() ? cursor : 0,
        waiting == Waiting.FRESH_TASKS_NEXT ? null : dueFrom,
        size);
  }

  /** The room is the request's size, unless a limit left less. */
  void claimed(
      ClaimStore.Request request,
      int room,
      List<ClaimStore.Claimed> tasks,
      long claimNumber,
      long now) {
    took(tasks, claimNumber);
    groupsNext = true;
    probeAt = Math.min(probeAt, now + PROBE_WITHIN);
    if (room == 0) {
      return;
    }
    int fresh = 0;
    boolean lost = false;
    for (ClaimStore.Claimed task : tasks) {
      cursor = task.fresh() ? Math.max(cursor, task.key().id()) : cursor;
      fresh += task.fresh() ? 1 : 0;
      lost |= task.losses() > 0;
    }
    boolean spent = left > 0 && fresh == tasks.size() && cursor >= row.lastTask();
    left = left > fresh && !spent ? left - fresh : -1;
    boolean tookDue = request.dueFrom() != null;
    boolean ranShort = tasks.size() < room && tookDue;
    waiting =
        ranShort || spent || isPlanning()
            ? Waiting.NOTHING
            : lost
                ? Waiting.DUE_TASKS
                : fresh > 0 || !tookDue ? Waiting.TASKS : Waiting.FRESH_TASKS_NEXT;
    mayBeDue &= !spent;
    if (ranShort && mayBeDue && !rechecked) {
      rechecked = true;
      probeAt = now;
    }
  }

  void claimedFromGroups(
      LimitStore.Groups asked, LimitStore.Grant grant, long claimNumber, long now) {
    took(grant.tasks(), claimNumber);
    groupsNext = false;
    Objects.requireNonNull(groups).claimed(asked, grant, run.limits().groupPace(), now);
  }

  /** An outcome was written, which may have changed what can be claimed. */
  void released(ClaimStore.Claimed task, long now) {
    held--;
    rechecked = false;
    String group = task.line();
    if (groups != null && group != null) {
      groups.released(group);
    }
    if (waiting == Waiting.NOTHING && mayBeDue && task.kind() != TaskKind.PLAN) {
      probeAt = now;
    }
  }

  /** True once, when the node has done all that it can see to do in the run. */
  boolean hasJustEnded() {
    boolean ended = !QueueIds.isQueue(row.id()) && worked && held == 0 && !run.isClaimable();
    worked &= !ended;
    return ended;
  }

  /** Shows the state to the node's other threads. */
  void publish(Instant databaseNow) {
    run.update(row, databaseNow, held, waiting != Waiting.NOTHING || hasReadyGroups());
  }

  /** Whether the only task to claim is the one that plans the run, which has threads of its own. */
  boolean isPlanning() {
    return !row.planned() && !row.finishing();
  }

  /** Whether its tasks are for the job's handler. */
  boolean isAtWork() {
    return row.planned() && !row.finishing();
  }

  boolean needsFreeThread() {
    return waiting == Waiting.DUE_TASKS && !isPlanning();
  }

  /** How many tasks to ask for in a claim that other runs share; 0 if it needs one to itself. */
  int shareOfClaim() {
    return !run.limits().allowPlainClaim() || run.limits().countTasks()
        ? 0
        : isPlanning() ? 1 : waiting == Waiting.TASKS ? Math.max(0, left) : 0;
  }

  int mostInOneReply() {
    return Math.max(1, MAX_REPLY_BYTES / bytesPerTask);
  }

  long turn() {
    return turn;
  }

  boolean needsProbe(long now) {
    return probeAt <= now;
  }

  long wakeAt() {
    return groups == null || !row.planned() ? probeAt : Math.min(probeAt, groups.wakeAt());
  }

  private boolean hasReadyGroups() {
    return groups != null && row.planned() && groups.hasReady();
  }

  private void took(List<ClaimStore.Claimed> tasks, long claimNumber) {
    held += tasks.size();
    turn = claimNumber;
    if (!tasks.isEmpty()) {
      worked = true;
      bytesPerTask = tasks.stream().mapToInt(ClaimStore.Claimed::bytes).sum() / tasks.size();
    }
  }
}
