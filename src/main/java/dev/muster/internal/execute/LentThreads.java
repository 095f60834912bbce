package dev.muster.internal.execute;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.claim.ClaimOrder;
import dev.muster.internal.runtime.Callbacks;
import dev.muster.internal.runtime.Signal;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.job.OverlapPolicy;
import java.util.Collection;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Lets a run use the place of each handler that waits for it. Otherwise handlers that all wait
 * would hold every thread, and nothing could end their waiting.
 */
final class LentThreads {
  private static final int MAX_WAITING = 1_000;

  private final Workers workers;
  private final Signal onFreeThread;
  private final Queue<ClaimOrder.Loan> awaited = new ConcurrentLinkedQueue<>();

  LentThreads(Workers workers, Signal onFreeThread) {
    this.workers = workers;
    this.onFreeThread = onFreeThread;
  }

  /** A live view. */
  Collection<ClaimOrder.Loan> awaited() {
    return awaited;
  }

  /** Returns what takes the thread back. */
  Runnable lend(Claim claim, Callbacks.Awaited run) {
    Job job = claim.run().job();
    if (run.run() == claim.run().id()) {
      throw new DoNotRetryException(
          claim
              + " awaits its own run, which cannot end before it does; use onFinish for what comes after a run");
    }
    if (run.job().equals(job.name())
        && run.run() > claim.run().id()
        && !job.overlap().name().equals(OverlapPolicy.ALLOW.name())) {
      throw new DoNotRetryException(
          claim
              + " awaits a later run of its own job, which cannot start before this one ends; do not await it, or use OverlapPolicy.ALLOW");
    }

    if (run.job().equals(job.name()) && claim.run().limits().cluster() == 1) {
      throw new DoNotRetryException(
          claim
              + " awaits another run of its own job, whose tasks maxRunning(1) keeps out until this one ends; do not await it, or raise the limit");
    }
    if (claim.plansRun()) {
      return () -> {};
    }
    if (awaited.size() >= MAX_WAITING) {
      throw new MusterException(
          "%s cannot await a run: %s threads of this node are already in handlers that await one; nest runs less deeply"
              .formatted(claim, MAX_WAITING));
    }
    workers.countWaiting(1);
    var loan = new ClaimOrder.Loan(job.name(), run);
    awaited.add(loan);
    claim.awaitedRun = run.run();
    onFreeThread.raise();
    return () -> {
      claim.awaitedRun = 0;
      awaited.remove(loan);
      workers.countWaiting(-1);
    };
  }
}
