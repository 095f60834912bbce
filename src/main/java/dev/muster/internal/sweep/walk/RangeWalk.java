package dev.muster.internal.sweep.walk;

import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.store.task.SweepRunStore;
import dev.muster.internal.sweep.key.Assignment;
import dev.muster.internal.sweep.key.BatchKeys;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.RangeReader;
import dev.muster.internal.sweep.key.Route;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Wording;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.TaskHandler;
import dev.muster.sweep.BatchHandler;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** One attempt at a sweep's task: walks its range from the cursor, a batch at a time. */
public final class RangeWalk {
  private final SweepSettings settings;
  private final SweepContext context;
  private final BatchSession session;
  private final Pacer pacer;
  private final BatchSizer sizer;
  private final Splitter splitter;
  private final Recovery recovery;
  private boolean nothingToVisit;

  private RangeWalk(
      SweepSettings settings, SweepContext context, BatchSession session, Pacer pacer) {
    this.settings = settings;
    this.context = context;
    this.session = session;
    this.pacer = pacer;
    sizer = new BatchSizer(settings.batchSize(), settings.regulation().batchTime());
    splitter = new Splitter(sizer, context, session);
    recovery = new Recovery(settings, context, session, pacer, sizer);
  }

  public static TaskHandler handler(
      SweepSettings settings, BatchHandler handler, Readings readings) {
    return task -> {
      SweepContext context = SweepContext.of(task);
      context.walk(
          () -> {
            BatchSession session = new BatchSession(settings, handler, context, task);
            Brakes brakes = new Brakes(settings, context, session, readings.of(task.runId()));
            Pacer pacer = new Pacer(settings, context, task, session, brakes);
            return new RangeWalk(settings, context, session, pacer).walk();
          });
    };
  }

  /** Returns whether nothing is left to do. */
  private boolean walk() throws SQLException {
    session.settle();
    report();
    boolean goOn = true;
    while (goOn && !isOver()) {
      Step step = new Step();
      try {
        goOn = session.assignment().isChecked() ? nextBatch(step) : checkTable();
      } catch (Exception e) {
        goOn = recover(BatchFailure.withoutRow(e), step);
      }
      report();
    }
    session.settle();
    return isOver();
  }

  private boolean recover(Exception error, Step step) throws SQLException {
    try {
      return recovery.after(error, step);
    } catch (SQLException | RuntimeException failure) {
      try {
        session.settle();
      } catch (SQLException | RuntimeException e) {
        failure.addSuppressed(e);
      }
      throw failure;
    }
  }

  private boolean checkTable() throws SQLException {
    Assignment task = session.assignment();
    Optional<Route> route;
    try (Connection connection = context.task().connection()) {
      route = new TableCheck(settings, context.records(), task.table(), connection).confirm();
    }
    route.ifPresent(found -> session.assign(task.by(found)));
    nothingToVisit = route.isEmpty();
    return true;
  }

  /** Does one batch. False if the handler must return instead. */
  private boolean nextBatch(Step step) throws Exception {
    // One batch at least, or two sweeps could give way to each other for ever.
    if ((session.hasAdvanced() && pacer.gaveWay()) || !pacer.awaitCalm()) {
      return false;
    }
    if (session.assignment().range().equals(KeyRange.UNKNOWN)) {
      return findKeys();
    }
    sizer.limit(pacer.steeredSize(), pacer.mostRows());
    session.recordVersion();
    while (!pacer.throttled() && splitter.split()) {
      report();
    }
    if (!pacer.awaitRate(sizer.next())) {
      return false;
    }
    RangeReader reader = session.reader();
    step.beganAt = System.nanoTime();
    BatchKeys keys = reader.next(session.rest(), sizer.next());
    step.keys = keys;
    OpenBatch batch = session.handle(keys);
    if (step.isOutOfTime(session.assignment().table())) {
      // A commit that is cut off would cost the claim, and the next would try the same size.
      throw new SQLException(
          "the batch used up the database's transaction_timeout", SqlStates.TRANSACTION_TIMEOUT);
    }
    int mostWaiters = settings.regulation().lockWaiters();
    int waiters = mostWaiters < 0 ? mostWaiters : LockWatch.waiters(session.connection());
    step.committing = true;
    session.commit(keys, batch.changed());
    Duration took = Duration.ofNanos(System.nanoTime() - step.beganAt);
    sizer.took(keys.rows(), took);
    recovery.succeeded(keys, batch.gaveWork());
    return waiters <= mostWaiters || yieldTo(waiters, keys, took);
  }

  /** Holds fewer locks next time, and none for a while. */
  private boolean yieldTo(int waiters, BatchKeys keys, Duration took) {
    sizer.timedOut(Math.min(sizer.next(), keys.rows()));
    Duration rest = Collections.max(List.of(took.multipliedBy(4), Pacer.SLICE));
    pacer.say(
        new SweepRunStore.Wait(
            "waiters", Wording.count(waiters, "session") + " waited for its locks", false),
        rest);
    return pacer.pause(rest);
  }

  /** Does what planning could not while the table was locked. */
  private boolean findKeys() throws SQLException {
    Assignment task = session.assignment();
    RangeReader reader = session.reader();
    if (reader.missesRows()) {
      throw new DoNotRetryException(
          "its key has nulls, so it is no key to sweep by; fill them in and validate the constraint");
    }
    Optional<KeyRange> whole = reader.extent(settings, context.task(), task.label());
    session.rollback();
    nothingToVisit = whole.isEmpty();
    if (whole.isPresent()) {
      session.assign(task.with(whole.get(), task.rows()));
      context.replacePayload(session.assignment().payload());
    }
    return true;
  }

  private boolean isOver() {
    return nothingToVisit || session.rest().isSpent();
  }

  private void report() {
    long visited = session.cursor().visited();
    long total = isOver() ? visited : Math.max(visited, session.assignment().rows());
    context.report(visited, total, session.cursor().changed());
  }
}
