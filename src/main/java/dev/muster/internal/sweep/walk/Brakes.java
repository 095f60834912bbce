package dev.muster.internal.sweep.walk;

import dev.muster.admin.SweepLimits;
import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.store.task.SweepRunStore;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.text.Wording;
import dev.muster.job.DoNotRetryException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Predicate;

/** Reads each signal that can hold a task's next batch back, and says why it does. */
record Brakes(
    SweepSettings settings, SweepContext context, BatchSession session, Readings.OfRun readings) {
  /**
   * A reason not to start a batch.
   *
   * @param atMost when it is known to end, or else how soon to look again
   */
  record Hold(SweepRunStore.Wait why, Duration atMost) {}

  SweepLimits limits() {
    return readings.limits(context);
  }

  Optional<Hold> hold() throws SQLException {
    String database = context.task().table().database();
    Predicate<String> backOff = settings.backOff();
    if (backOff != null && backOff.test(database)) {
      return halt("condition", "the application's condition for backing off holds");
    }
    Optional<String> replica = replica(database);
    if (replica.isPresent()) {
      return halt("replica", replica.get());
    }
    int mostFiles = settings.regulation().archiveBacklog();
    int files = mostFiles < 0 ? mostFiles : readings.wal(database).backlog(session);
    if (files > mostFiles) {
      return halt(
          "archive",
          "the archive backlog is %s; the bound is %s"
              .formatted(Wording.count(files, "WAL file"), mostFiles));
    }
    OptionalInt batches = limits().maxConcurrentBatches();
    if (batches.isPresent() && context.peersAhead() >= batches.getAsInt()) {
      String reason = "steered to " + Wording.number(batches.getAsInt()) + " at once";
      return Optional.of(new Hold(new SweepRunStore.Wait("turn", reason, false), Pacer.SLICE));
    }
    return walRate(database);
  }

  private Optional<String> replica(String database) throws SQLException {
    Duration bound = limits().maxReplicaLag().orElse(settings.maxReplicaLag());
    try {
      return bound == null ? Optional.empty() : readings.lag(database).beyond(bound, session);
    } catch (DoNotRetryException hidden) {
      if (settings.maxReplicaLag() != null) {
        throw hidden;
      }
      // An operator's bound can be taken back, so it holds the run and does not fail it.
      return Optional.of(
          "the database user may not see replica lag; GRANT pg_monitor to it, or reset the steering");
    }
  }

  private Optional<Hold> walRate(String database) throws SQLException {
    long rate = settings.regulation().walBytesPerSecond();
    Duration excess = rate == 0 ? Duration.ZERO : readings.wal(database).excess(rate, session);
    if (excess.isZero()) {
      return Optional.empty();
    }
    boolean halts = excess.toSeconds() >= 5;
    String reason = "the server writes more than " + Wording.bytes(rate) + " of WAL a second";
    return Optional.of(
        new Hold(new SweepRunStore.Wait(halts ? "wal" : "wal rate", reason, halts), excess));
  }

  private static Optional<Hold> halt(String kind, String reason) {
    return Optional.of(new Hold(new SweepRunStore.Wait(kind, reason, true), Pacer.SLICE));
  }
}
