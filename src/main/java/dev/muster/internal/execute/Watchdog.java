package dev.muster.internal.execute;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.claim.HeldClaims;
import dev.muster.internal.store.task.TaskKind;
import java.time.Duration;
import java.util.OptionalLong;

/** Acts on held claims as time passes. It never waits for the database, which may be down. */
record Watchdog(HeldClaims held, Dispatcher dispatcher) {
  private static final Duration TICK = Duration.ofMillis(25);
  private static final Duration IDLE_TICK = Duration.ofMillis(100);
  private static final Duration UNSTARTED_LIMIT = Duration.ofMillis(100);
  private static final Duration CANCEL_GRACE = Duration.ofSeconds(5);

  Duration step() {
    long now = System.nanoTime();

    for (Claim claim : held.all()) {
      if (claim.isQueued()) {
        // Under a rate limit it was claimed for a free thread, and handing it back would spend its
        // start.
        if (claim.nanosSinceClaim(now) > UNSTARTED_LIMIT.toNanos()
            && !claim.run().limits().isPaced()) {
          claim.run().forgetMeasure();
          dispatcher.withdraw(claim);
        }
      } else if (claim.isHandling()) {
        if (!claim.isLeased() || ignoresCancel(claim, now)) {
          claim.interrupt(Claim.Interruption.STOP);
        } else if (isOverTime(claim)) {
          claim.interrupt(Claim.Interruption.TIMEOUT);
        }
        dispatcher.abandonIfInterruptIgnored(claim);
      }
    }
    if (held.plans().stream()
        .anyMatch(plan -> plan.nanosSinceClaim(now) < 4 * Dispatcher.SLOW_PLAN_NANOS)) {
      dispatcher.onFreeThread().raise(); // one may just have proved slow
    }
    return held.all().isEmpty() ? IDLE_TICK : TICK;
  }

  private static boolean ignoresCancel(Claim claim, long now) {
    if (claim.cancelledAt.isEmpty() && claim.run().row().stopping()) {
      claim.cancelledAt = OptionalLong.of(now);
    }
    return claim.cancelledAt.isPresent()
        && now - claim.cancelledAt.getAsLong() > CANCEL_GRACE.toNanos();
  }

  private static boolean isOverTime(Claim claim) {
    return claim.row().kind() == TaskKind.WORK
        && claim
            .run()
            .job()
            .taskTimeout()
            .map(limit -> claim.chargedTime().compareTo(limit) > 0)
            .orElse(false);
  }
}
