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
import java.util.List;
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
    Attempts attempts,
    Completer completer,
    HeldClaims held,
    Events events,
    Signal onFreeThread)
    implements Claimer.Runner {
  private static final Logger LOG = LoggerFactory.getLogger(Dispatcher.class);

  @Override
  public ClaimOrder.Free free() {
    return new ClaimOrder.Free(workers.free(), planners.free());
  }

  @Override
  public void dispatch(Claim claim) {
    threadsOf(claim).submit(() -> Callbacks.run(attempts.settings(), () -> run(claim)));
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
        claim.announce(events, TaskEvent.Type.STARTED, null);
        attempts.run(claim).ifPresent(outcome -> completer.record(claim, outcome));
      } catch (Throwable e) {
        // Out of memory, most likely. Let go of the claim, and it will be handed back.
        claim.endHandling();
        held.release(List.of(claim));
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
