package dev.muster.internal.execute;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.claim.HeldClaims;
import dev.muster.internal.claim.OpenRun;
import dev.muster.internal.member.Events;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.runtime.Wakeups;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.ClaimKey;
import dev.muster.internal.store.task.Outcome;
import dev.muster.internal.store.task.OutcomeStore;
import dev.muster.internal.store.task.ReportStore;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes outcomes in batches, and keeps them until the database has taken them. Large batches go on
 * a pooled connection when one can be had, so that completing overlaps with claiming.
 */
final class Completer {
  private static final Logger LOG = LoggerFactory.getLogger(Completer.class);
  private static final int LARGE_BATCH = 100;
  private static final int MAX_BATCH = 2_000;
  private static final int MAX_ERRORS_IN_BATCH = 50;
  private static final Duration LINGER = Duration.ofMillis(3);
  private static final Duration LINGER_MID_RUN = Duration.ofMillis(25);
  private static final Duration POOL_PATIENCE = Duration.ofMillis(100);

  private final Sql control;
  private final Duration timeout;
  private final HeldClaims held;
  private final Events events;
  private final Wakeups wakeups;
  private final Queue<Ended> queue = new ConcurrentLinkedQueue<>();
  private final AtomicInteger queued = new AtomicInteger();
  private final Loop kept;
  private final Loop pooled;

  private record Ended(Claim claim, Outcome outcome, long at) {
    boolean succeeded() {
      return outcome instanceof Outcome.Succeeded;
    }
  }

  Completer(NodeSettings settings, Sql control, HeldClaims held, Events events, Wakeups wakeups) {
    this.wakeups = wakeups;
    this.control = control;
    this.timeout = settings.lease();
    this.held = held;
    this.events = events;
    this.kept = new Loop(settings, "completions", this::writeOnKept);
    this.pooled = new Loop(settings, "bulk-completions", this::writeOnPooled);
  }

  void start() {
    kept.start();
    pooled.start();
  }

  void stop() {
    pooled.stop();
    kept.stop();
  }

  /** Stores the outcome if need be, tells the listeners, and lets the claim go. */
  void record(Claim claim, Outcome outcome) {
    Ended ended = new Ended(claim, outcome, System.nanoTime());
    if (outcome instanceof Outcome.Succeeded success && success.stored()) {
      announce(List.of(ended), new boolean[] {true});
    } else if (ended.succeeded() && claim.row().losses() > 0) {
      // At once, or a task that halts the JVM next would count against this one again.
      try {
        write(new ArrayList<>(List.of(ended)), control);
      } catch (MusterException e) {
        LOG.debug("Could not complete a task at once; it is queued", e);
      }
    } else {
      enqueue(ended);
    }
  }

  private void enqueue(Ended ended) {
    queue.add(ended);
    if (queued.getAndIncrement() == 0) {
      kept.wake();
    }
  }

  private Duration writeOnKept() {
    Ended oldest = queue.peek();
    if (oldest == null) {
      return queued.get() == 0 ? Loop.UNTIL_WOKEN : LINGER;
    }
    long age = System.nanoTime() - oldest.at();
    if (queued.get() >= LARGE_BATCH && age < POOL_PATIENCE.toNanos()) {
      pooled.wake();
      return LINGER;
    }
    if (age < LINGER.toNanos() && oldest.claim().run().held() >= 2 * LARGE_BATCH) {
      return LINGER; // many more are about to end
    }
    if (age < LINGER_MID_RUN.toNanos() && holdsUpNothing(oldest)) {
      return LINGER;
    }
    write(take(), control);
    return Duration.ZERO;
  }

  /**
   * A success in a run that has more to claim, and no limit, can wait for others to share its
   * write. That also lets the claim for its thread go first on the kept connection.
   */
  private static boolean holdsUpNothing(Ended ended) {
    OpenRun run = ended.claim().run();
    return ended.succeeded()
        && !ended.claim().row().isGrouped()
        && run.isClaimable()
        && !run.limits().countTasks();
  }

  private Duration writeOnPooled() throws SQLException {
    if (queued.get() >= LARGE_BATCH) {
      // The connection first: outcomes must stay within the other loop's reach while this one
      // waits.
      try (Connection connection = control.dataSource().getConnection()) {
        write(take(), control.on(connection, timeout));
      }
      return Duration.ZERO;
    }
    return Loop.UNTIL_WOKEN;
  }

  private List<Ended> take() {
    List<Ended> batch = new ArrayList<>();
    int errors = 0;
    Ended next;
    while (batch.size() < MAX_BATCH
        && errors < MAX_ERRORS_IN_BATCH
        && (next = queue.poll()) != null) {
      batch.add(next);
      errors += next.outcome().cause() != null ? 1 : 0;
    }
    queued.addAndGet(-batch.size());
    return batch;
  }

  private void write(List<Ended> batch, Sql sql) {
    OutcomeStore store = new OutcomeStore(sql);
    try {

      List<Ended> successes = batch.stream().filter(Ended::succeeded).toList();
      if (!successes.isEmpty()) {
        announce(successes, succeed(store, successes));
        batch.removeIf(Ended::succeeded);
      }
      if (!batch.isEmpty()) {
        announce(batch, store.end(keys(batch), batch.stream().map(Ended::outcome).toList()));
        batch.clear();
        wakeups.runsChanged(); // some wait again, perhaps not for long
      }
    } finally {
      batch.forEach(this::enqueue);
    }
  }

  private static boolean[] succeed(OutcomeStore store, List<Ended> batch) {
    String[] results =
        batch.stream().allMatch(ended -> ended.claim().result == null)
            ? new String[0] // unnest pads it with nulls
            : Columns.strings(batch, ended -> ended.claim().result);
    if (batch.stream().allMatch(ended -> ended.claim().peekReport() == null)) {
      return store.succeed(keys(batch), results);
    }
    return store.succeedWith(
        batch.stream()
            .map(Ended::claim)
            .map(
                claim ->
                    Objects.requireNonNullElseGet(
                        claim.peekReport(), () -> new ReportStore.Report(claim.key(), -1, -1, -1)))
            .toList(),
        results);
  }

  private static List<ClaimKey> keys(List<Ended> batch) {
    return batch.stream().map(ended -> ended.claim().key()).toList();
  }

  private void announce(List<Ended> written, boolean[] recorded) {
    for (int i = 0; i < recorded.length; i++) {
      Claim claim = written.get(i).claim();
      Outcome outcome = written.get(i).outcome();
      if (claim.plansRun() && written.get(i).succeeded()) {
        events.runPlanned(claim.run().job().name(), claim.run().id());
        wakeups.runsChanged();
      } else if (recorded[i]
          && !(outcome instanceof Outcome.Released released && !released.started())) {
        claim.announce(events, outcome.event(), outcome.cause());
      }
    }
    held.release(written.stream().map(Ended::claim).toList());
  }
}
