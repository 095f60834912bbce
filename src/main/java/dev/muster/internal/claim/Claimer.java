package dev.muster.internal.claim;

import dev.muster.internal.member.Lease;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.runtime.Wakeups;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.ClaimKey;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.Limits;
import dev.muster.internal.store.task.QueueStore;
import dev.muster.internal.store.task.RequeueStore;
import dev.muster.internal.store.task.TaskStores;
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
import java.util.function.Supplier;

/**
 * Keeps a node's threads supplied: sends what {@link ClaimOrder} asks for, and tells it the
 * answers.
 */
public final class Claimer {
  private static final long RECONCILE_EVERY = TimeUnit.SECONDS.toNanos(3);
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
  private final Runnable wakeLeader;
  private final QueueStore queues;
  private final TaskStores stores;
  private final RequeueStore requeues;
  private final Queue<Long> awaited = new ConcurrentLinkedQueue<>();
  private final long origin = System.nanoTime();
  private long reconcileAt = RECONCILE_EVERY;

  public Claimer(
      NodeSettings settings,
      Lease lease,
      Sql control,
      Wakeups wakeups,
      ClaimOrder order,
      HeldClaims held,
      Runner runner,
      Runnable wakeLeader) {
    this.settings = settings;
    this.lease = lease;
    this.wakeups = wakeups;
    this.order = order;
    this.held = held;
    this.runner = runner;
    this.wakeLeader = wakeLeader;
    this.queues = new QueueStore(control);
    this.stores = new TaskStores(control);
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
    long now = System.nanoTime() - origin;
    held.takeReleased(claim -> order.released(claim.run(), claim.row(), now));
    if (!lease.isHeld()) {
      return pollEvery;
    }
    if (wakeups.runs().lower()) {
      order.pollNow();
    }
    try {
      // A started node sees every open run of its jobs, and no task can name it outside those.
      if (now >= reconcileAt && !(lease.takesEveryRun() && order.isEmpty())) {
        reconcile();
        reconcileAt = now + RECONCILE_EVERY;
      }
      return send(order.next(now, runner.free(), lease.takesWork()), now, pollEvery);
    } catch (RuntimeException | Error e) {
      // A claim may have been granted without this node's hearing of it.
      order.pollNow();
      reconcileAt = now;
      throw e;
    }
  }

  private Duration send(ClaimOrder.Step step, long now, Duration pollEvery) {
    if (step instanceof ClaimOrder.Rest rest) {
      return Duration.ofNanos(rest.nanos());
    } else if (step instanceof ClaimOrder.Take take) {
      claim(take);
    } else if (!(step instanceof ClaimOrder.Probe probe)) {
      order.polled(
          queues.openRuns(lease.memberId(), lease.takesEveryRun(), List.copyOf(awaited)),
          now,
          pollEvery);
    } else if (order.probed(queues.backlogs(probe.runs()), System.nanoTime() - origin)) {
      wakeLeader.run();
    }
    return Duration.ZERO;
  }

  private void claim(ClaimOrder.Take take) {
    long member = lease.memberId();
    Limits limits = take.run().limits();
    List<ClaimStore.Claimed> rows =
        new ArrayList<>(
            limits.allowPlainClaim()
                ? stores.claims().claim(member, take.request())
                : stores.limits().claim(member, take.request(), limits));
    rows.sort(
        Comparator.<ClaimStore.Claimed>comparingInt(row -> -row.losses())
            .thenComparingLong(row -> row.key().id()));
    long now = System.nanoTime();
    order.claimed(take, rows, now - origin);
    for (ClaimStore.Claimed row : rows) {
      Claim claim = new Claim(take.run(), row, lease, member, now);
      held.add(claim);
      runner.dispatch(claim);
    }
  }

  /** On this thread, so that no claim is on its way while the two sides are compared. */
  private void reconcile() {
    Map<ClaimKey, Claim> mine = new HashMap<>();
    held.all().forEach(claim -> mine.put(claim.key(), claim));
    for (ClaimKey gone : requeues.reconcile(lease.memberId(), List.copyOf(mine.keySet()))) {
      Objects.requireNonNull(mine.get(gone)).interrupt(Claim.Interruption.STOP);
    }
  }
}
