package dev.muster.internal.node;

import dev.muster.internal.store.Ending;
import dev.muster.internal.text.Texts;
import java.util.List;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Puts claims on threads, and takes them off again when they wait too long or their handler hangs.
 */
final class Dispatcher {
  private static final Logger LOG = LoggerFactory.getLogger(Dispatcher.class);

  /** Planning has threads of its own, so that a node full of long tasks still starts new runs. */
  private static final int PLANNING_THREADS = 4;

  private final Workers workers;
  private final Workers planners;
  private final TaskServices services;
  private final HeldClaims held;
  private volatile Runnable onFreeThread = () -> {};

  Dispatcher(NodeSettings settings, TaskServices services, HeldClaims held) {
    this.workers =
        new Workers(
            settings.threads(),
            Objects.requireNonNullElse(settings.threadFactory(), settings.threads("task")));
    this.planners = new Workers(PLANNING_THREADS, settings.threads("plan"));
    this.services = services;
    this.held = held;
  }

  Workers workers() {
    return workers;
  }

  Workers planners() {
    return planners;
  }

  void onFreeThread(Runnable action) {
    onFreeThread = action;
  }

  void dispatch(Claim claim) {
    held.add(claim);
    threadsOf(claim).submit(() -> Callbacks.run(services.settings(), () -> run(claim)));
  }

  /** Hands a claim back, unless it has started. */
  void withdraw(Claim claim) {
    if (claim.withdraw()) {
      services.completer().end(claim, Ending.unstarted(claim.key()));
      vacate(claim);
    }
  }

  /** Ends a claim without its handler, if that has ignored an interrupt. */
  void abandonIfDeaf(Claim claim) {
    if (claim.abandonIfDeaf()) {
      LOG.warn(
          "The handler of task {} of job {} ignores its interrupt; the node goes on without that thread",
          Texts.quote(claim.row().name()),
          Texts.quote(claim.run().job().name()));
      services.completer().end(claim, Attempt.interrupted(claim));
      threadsOf(claim).countHung(1);
      vacate(claim);
    }
  }

  void stop() {
    workers.stop();
    planners.stop();
  }

  private void run(Claim claim) {
    if (services.shouldStop(claim)) {
      withdraw(claim);
    } else if (claim.start()) {
      boolean abandoned = false;
      try {
        abandoned = !new Attempt(services, claim).run();
      } catch (Throwable e) {
        // Out of memory, most likely. Let go of the claim, and it will be handed back.
        abandoned = !claim.endHandling() && claim.wasAbandoned();
        held.release(List.of(claim));
        LOG.error("Could not record the outcome of task {}", Texts.quote(claim.row().name()), e);
      } finally {
        if (abandoned) {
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
      onFreeThread.run();
    }
  }

  private Workers threadsOf(Claim claim) {
    return claim.plansRun() ? planners : workers;
  }
}
