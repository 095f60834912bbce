package dev.muster.internal.node;

import dev.muster.internal.store.RangeStore;
import dev.muster.internal.store.Sql;
import dev.muster.job.TaskSpec;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/**
 * Tells long tasks when to share: their range with idle threads, or their thread with other runs.
 */
final class Sharing {
  private static final long HINT_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final RangeStore ranges;
  private final OpenRuns runs;
  private final AtomicLong gaveWayAt = new AtomicLong(System.nanoTime() - HINT_NANOS);
  private volatile BooleanSupplier hasFreeThread = () -> true;

  /** Whether a run had room for another range, and when, by the monotonic clock. */
  record Hint(boolean room, long at) {}

  Sharing(Sql control, OpenRuns runs) {
    this.ranges = new RangeStore(control);
    this.runs = runs;
  }

  void watch(Workers workers) {
    hasFreeThread = () -> workers.free() > 0;
  }

  boolean hasIdleThreads(Claim claim) {
    OpenRun run = claim.run();
    Hint hint = run.hints.get(database(claim));
    if (hint != null && System.nanoTime() - hint.at() < HINT_NANOS) {
      return hint.room();
    }
    remember(claim, hint != null && hint.room()); // so that the other threads do not all ask too
    return remember(claim, ranges.hasRoom(run.id(), run.job(), database(claim)));
  }

  boolean split(Claim claim, String payload, TaskSpec rest) {
    return remember(claim, ranges.split(claim.key(), claim.run().job(), payload, rest));
  }

  /**
   * True if a run that has work waiting should have the thread more, by priority or by an even
   * share.
   */
  boolean shouldGiveWay(Claim claim) {
    long last = gaveWayAt.get();
    long now = System.nanoTime();
    OpenRun mine = claim.run();
    return now - last >= HINT_NANOS
        && !hasFreeThread.getAsBoolean()
        && runs.all().stream()
            .anyMatch(other -> other.id() != mine.id() && deservesThread(other, mine))
        && gaveWayAt.compareAndSet(last, now);
  }

  private static boolean deservesThread(OpenRun other, OpenRun mine) {
    int held = other.held.get();
    if (!other.claimable
        || other.isHalted()
        || other.isPlanning()
        || held >= other.job().maxRunningPerNode().orElse(Integer.MAX_VALUE)) {
      return false;
    }
    int rank = Integer.compare(other.job().priority(), mine.job().priority());
    return rank > 0 || (rank == 0 && (held == 0 || held + 1 < mine.held.get()));
  }

  private static boolean remember(Claim claim, boolean room) {
    claim.run().hints.put(database(claim), new Hint(room, System.nanoTime()));
    return room;
  }

  private static String database(Claim claim) {
    return Objects.requireNonNullElse(claim.row().database(), "");
  }
}
