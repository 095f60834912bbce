package dev.muster.internal.execute;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.claim.HeldClaims;
import dev.muster.internal.store.task.ReportStore;
import dev.muster.job.MusterException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Saves handlers' progress in the background, so that reporting it costs them nothing. */
record Reporter(ReportStore reports, HeldClaims held) {
  private static final Logger LOG = LoggerFactory.getLogger(Reporter.class);
  private static final Duration EVERY = Duration.ofMillis(250);

  Duration step() {
    save(held.all(), Claim::takeRunningReport);
    return EVERY;
  }

  /** A task's figures matter less than its outcome, so a failure here stops nothing. */
  void saveLast(Claim claim) {
    try {
      save(List.of(claim), Claim::takeReport);
    } catch (MusterException e) {
      LOG.debug("Could not save a task's last report", e);
    }
  }

  /** One at a time, so that a task's last report is not overtaken by an earlier one. */
  private synchronized void save(
      Collection<Claim> claims, Function<Claim, ReportStore.@Nullable Report> take) {
    Map<Long, ReportStore.Report> latest = new HashMap<>();
    for (Claim claim : claims) {
      ReportStore.Report report = take.apply(claim);
      if (report != null) {
        latest.merge(claim.key().id(), report, (a, b) -> a.key().token() > b.key().token() ? a : b);
      }
    }
    if (!latest.isEmpty()) {
      reports.save(List.copyOf(latest.values()));
    }
  }
}
