package dev.muster.internal.execute;

import dev.muster.event.TaskEvent;
import dev.muster.internal.claim.Claim;
import dev.muster.internal.claim.ClaimOrder;
import dev.muster.internal.claim.Claimer;
import dev.muster.internal.claim.HeldClaims;
import dev.muster.internal.member.Events;
import dev.muster.internal.runtime.Callbacks;
import dev.muster.internal.runtime.Signal;
import dev.muster.internal.store.task.Outcome;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Puts claims on threads, and takes them off again when they wait too long or their handler hangs.
 *
 * @param planners planning has threads of its own, so that a node full of long tasks still starts
 *     new runs
 */
record Dispatcher(
    Workers workers,
    Workers planners,
    LentThreads lent,
    Attempts attempts,
    Completer completer,
    HeldClaims held,
    Events events,
    Signal onFreeThread)
    implements Claimer.Runner {
  static final long SLOW_PLAN_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
  private static final int QUICK_PLANS = 4;
  private static final Logger LOG = LoggerFactory.getLogger(Dispatcher.class);

  @Override
  public ClaimOrder.Free free() {
    return new ClaimOrder.Free(
        workers.free(), Math.min(planners.free(), QUICK_PLANS - quickPlans()), lent.awaited());
  }

  /** A source that has proved slow no longer counts, so it delays no other run's planning. */
  private int quickPlans() {
    long now = System.nanoTime();
    return planners.occupied() == 0
        ? 0
        : (int)
            held.plans().stream()
                .filter(plan -> plan.nanosSinceClaim(now) < SLOW_PLAN_NANOS)
                .count();
  }

  @Override
  public void dispatch(Claim claim) {
    threadsOf(claim)
        .submit(
            () ->
                Callbacks.run(
                    attempts.settings(), awaited -> lent.lend(claim, awaited), () -> run(claim)));
  }

  /** Hands a claim back, unless it has started. */
  void withdraw(Claim claim) {
    if (claim.withdraw()) {
      completer.record(claim, new Outcome.Released(Duration.ZERO, false));
      vacate(claim);
    }
  }

  /** Ends a claim without its handler, if that has ignored an interrupt. */
  void abandonIfInterruptIgnored(Claim claim) {
    if (claim.abandonIfInterruptIgnored()) {
      LOG.warn(
          "The handler of {} ignores its interrupt; the node goes on without that thread", claim);
      completer.record(claim, Attempts.outcome(claim, new AttemptEnd(claim.interruption())));
      threadsOf(claim).countHung(1);
      vacate(claim);
    }
  }

  private void run(Claim claim) {
    if (claim.shouldStop()) {
      withdraw(claim);
    } else if (claim.start()) {
      try {
        if (claim.key().id() == claim.run().row().firstListed() && claim.key().token() == 1) {
          events.runPlanned(claim.run().job().name(), claim.run().id());
        }
        claim.announce(events, TaskEvent.Type.STARTED, null);
        attempts.run(claim).ifPresent(outcome -> completer.record(claim, outcome));
      } catch (Throwable e) {
        // Out of memory, most likely. Let go of the claim, and it will be handed back.
        claim.endHandling();
        held.drop(claim);
        LOG.error("Could not record the outcome of {}", claim, e);
      } finally {
        if (claim.wasAbandoned()) {
          threadsOf(claim).countHung(-1);
        } else {
          vacate(claim);
        }
      }
    }
  }

  private void vacate(Claim claim) {
    Workers threads = threadsOf(claim);
    threads.vacate();
    int free = threads.free();
    if (free > 0
        || free % 64 == 0) { // while many are queued, the claimer need not look at every one
      onFreeThread.raise();
    }
  }

  private Workers threadsOf(Claim claim) {
    return claim.plansRun() ? planners : workers;
  }
}
