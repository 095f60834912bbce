package dev.muster.internal.claim;

import dev.muster.internal.member.Lease;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.runtime.Wakeups;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.BacklogStore;
import dev.muster.internal.store.task.ClaimKey;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.FeedStore;
import dev.muster.internal.store.task.LimitStore;
import dev.muster.internal.store.task.RequeueStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Keeps a node's threads supplied: sends what {@link ClaimOrder} asks for, and tells it the
 * answers.
 */
public final class Claimer {
  private static final long RECONCILE_EVERY = TimeUnit.SECONDS.toNanos(3);
  private static final long DOUBT_FOR = TimeUnit.SECONDS.toNanos(30);
  private static final Duration POLL = Duration.ofSeconds(1);
  private static final Duration POLL_WITHOUT_HINTS = Duration.ofMillis(500);

  /** The threads that claims are for. */
  public interface Runner {
    ClaimOrder.Free free();

    void dispatch(Claim claim);
  }

  private final NodeSettings settings;
  private final Lease lease;
  private final Wakeups wakeups;
  private final ClaimOrder order;
  private final HeldClaims held;
  private final Runner runner;
  private final Consumer<List<Long>> onEnded;
  private final FeedStore feed;
  private final BacklogStore backlogs;
  private final ClaimStore claims;
  private final LimitStore limits;
  private final RequeueStore requeues;
  private final Queue<Long> awaited = new ConcurrentLinkedQueue<>();
  private final long origin = System.nanoTime();
  private long reconcileAt = RECONCILE_EVERY;

  /** Whether a task may name this node that it does not hold, as after a lost reply. */
  private boolean doubted;

  /** Until then, a claim that the node gave up on may still commit. */
  private long doubtUntil = -1;

  public Claimer(
      NodeSettings settings,
      Lease lease,
      Sql control,
      Wakeups wakeups,
      ClaimOrder order,
      HeldClaims held,
      Runner runner,
      Consumer<List<Long>> onEnded) {
    this.settings = settings;
    this.lease = lease;
    this.wakeups = wakeups;
    this.order = order;
    this.held = held;
    this.runner = runner;
    this.onEnded = onEnded;
    this.feed = new FeedStore(control);
    this.backlogs = new BacklogStore(control);
    this.claims = new ClaimStore(control);
    this.limits = new LimitStore(control);
    this.requeues = new RequeueStore(control);
  }

  /**
   * Works for a run, and those that it waits for, for as long as the call takes. A node that has
   * not started works for no other.
   */
  public <T> T workingFor(long run, Supplier<T> call) {
    awaited.add(run);
    wakeups.runsChanged();
    try {
      return call.get();
    } finally {
      awaited.remove(run);
    }
  }

  public Duration step() {
    Duration pollEvery =
        Collections.min(
            List.of(settings.heartbeat(), lease.hearsHints() ? POLL : POLL_WITHOUT_HINTS));
    long now = now();
    held.takeReleased().forEach((run, tasks) -> order.released(run, tasks, now));
    if (!lease.isHeld()) {
      return pollEvery;
    }
    if (wakeups.runs().lower()) {
      order.pollNow();
    }
    try {
      if (now >= reconcileAt) {
        reconcile(now);
        reconcileAt = now + RECONCILE_EVERY;
      }
      List<Long> ended = order.takeEnded();
      if (!ended.isEmpty()) {
        onEnded.accept(ended);
      }
      return send(
          order.next(now, runner.free(), lease.takesWork(), lease.takesEveryRun()), now, pollEvery);
    } catch (RuntimeException | Error e) {
      order.startOver();
      reconcileAt = now;
      doubted = true;
      throw e;
    }
  }

  private Duration send(ClaimOrder.Step step, long now, Duration pollEvery) {
    long member = lease.memberId();
    if (step instanceof ClaimOrder.Rest rest) {
      return Duration.ofNanos(rest.nanos());
    } else if (step instanceof ClaimOrder.Take take) {
      List<ClaimStore.Claimed> rows =
          claims.withPayloads(claims.claim(member, take.requests(), take.admits()));
      order.claimed(take, rows, now());
      dispatch(rows, take.runs(), member);
    } else if (step instanceof ClaimOrder.TakeLimited take) {
      LimitStore.Grant grant =
          limits.claim(
              member,
              take.request(),
              take.admits(),
              take.run().limits(),
              take.groups(),
              take.count());
      List<ClaimStore.Claimed> rows = claims.withPayloads(grant.tasks());
      order.claimed(take, grant, now());
      dispatch(rows, Map.of(take.run().id(), take.run()), member);
    } else if (step instanceof ClaimOrder.Poll poll) {
      order.polled(
          poll,
          feed.poll(member, poll.scope(), poll.since(), List.copyOf(awaited)),
          now,
          pollEvery);
    } else if (step instanceof ClaimOrder.Probe probe) {
      order.probed(backlogs.probe(probe.runs()), now());
    } else if (step instanceof ClaimOrder.Survey survey) {
      order.surveyed(
          survey.run(), backlogs.survey(survey.run(), survey.floor(), survey.dueAfter()), now());
    }
    return Duration.ZERO;
  }

  private void dispatch(List<ClaimStore.Claimed> granted, Map<Long, OpenRun> runs, long member) {
    List<ClaimStore.Claimed> rows = new ArrayList<>(granted);
    rows.sort(
        Comparator.<ClaimStore.Claimed>comparingInt(row -> -row.losses())
            .thenComparingLong(row -> row.key().id()));
    long now = System.nanoTime();
    for (ClaimStore.Claimed row : rows) {
      Claim claim =
          new Claim(Objects.requireNonNull(runs.get(row.key().runId())), row, lease, member, now);
      held.add(claim);
      runner.dispatch(claim);
    }
  }

  /** On this thread, so that no claim is on its way while the two sides are compared. */
  private void reconcile(long now) {
    doubted |= held.takeDropped();
    Map<ClaimKey, Claim> mine = new HashMap<>();
    held.all().forEach(claim -> mine.put(claim.key(), claim));
    if (doubted || now <= doubtUntil) {
      requeues.handBack(lease.memberId(), List.copyOf(mine.keySet()));
      doubtUntil = doubted ? now + settings.lease().toNanos() + DOUBT_FOR : doubtUntil;
      doubted = false;
    }
    mine.values().removeIf(claim -> !claim.isHandling());
    if (!mine.isEmpty()) {
      for (ClaimKey gone : requeues.taken(List.copyOf(mine.keySet()))) {
        Objects.requireNonNull(mine.get(gone)).interrupt(Claim.Interruption.STOP);
      }
    }
  }

  private long now() {
    return System.nanoTime() - origin;
  }
}
