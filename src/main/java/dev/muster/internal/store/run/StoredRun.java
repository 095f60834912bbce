package dev.muster.internal.store.run;

import dev.muster.internal.runtime.Callbacks;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A run, watched through the database. It needs no membership. */
public final class StoredRun implements Run {
  private static final Logger LOG = LoggerFactory.getLogger(StoredRun.class);
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(5);

  private static final long NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private final Sql sql;
  private final ResultStore results;
  private final String scheduler;
  private final long id;
  private final String job;

  public StoredRun(Sql sql, String scheduler, long id, String job) {
    this.sql = sql;
    this.results = new ResultStore(sql.forScheduler(scheduler));
    this.scheduler = scheduler;
    this.id = id;
    this.job = job;
  }

  @Override
  public long id() {
    return id;
  }

  @Override
  public String job() {
    return job;
  }

  @Override
  public RunState state() {
    return results.state(id).orElseThrow(() -> missing(scheduler, id));
  }

  @Override
  public RunResult await() {
    return awaitUnless(() -> false).orElseThrow();
  }

  @Override
  public Optional<RunResult> await(Duration timeout) {
    Checks.given("timeout", timeout);
    long start = System.nanoTime();
    return awaitUnless(() -> Duration.ofNanos(System.nanoTime() - start).compareTo(timeout) >= 0);
  }

  /**
   * Polls less often the longer it has waited, so that a short run is seen promptly and a long one
   * cheaply.
   */
  public Optional<RunResult> awaitUnless(BooleanSupplier givenUp) {
    if (QueueIds.isQueue(id)) {
      throw new MusterException(
          this + " is a queue's, which never ends; look up a task by its id or key instead");
    }
    return Callbacks.awaiting(
        new Callbacks.Awaited(scheduler, id, job),
        () -> sql.closures().during(id, closed -> poll(givenUp, closed)));
  }

  private Optional<RunResult> poll(BooleanSupplier givenUp, Semaphore closed) {
    long start = System.nanoTime();
    boolean warned = false;
    boolean heard = false;
    while (true) {
      long waited = System.nanoTime() - start;
      try {
        Optional<RunResult> result =
            heard || state().isOver() ? results.result(id) : Optional.empty();
        if (result.isPresent()) {
          return result;
        }
        warned = warned || (waited > PATIENCE_NANOS && warnIfStuck());
      } catch (MusterException e) {
        if (!(e.getCause() instanceof SQLException)
            || sql.isClosed()
            || Errors.sqlState(e).startsWith(SqlStates.SYNTAX_OR_ACCESS_CLASS)) {
          throw e;
        }
        LOG.debug("Could not read run {}; trying again", id, e);
      }
      long pause =
          Math.max(
              sql.closures().areHeard(scheduler)
                  ? NAP_NANOS
                  : Math.min(2_000_000 + waited / 4, 10_000_000),
              Math.min(waited / 50, 1_000_000_000));
      long resumeAt = System.nanoTime() + pause;
      do {
        if (givenUp.getAsBoolean()) {
          return Optional.empty();
        }
        heard = nap(closed, Math.min(resumeAt - System.nanoTime(), NAP_NANOS));
      } while (!heard && resumeAt - System.nanoTime() > 0);
    }
  }

  /** True if the run was closed meanwhile. */
  private boolean nap(Semaphore closed, long nanos) {
    try {
      return closed.tryAcquire(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new MusterException("interrupted while waiting for " + this);
    }
  }

  private boolean warnIfStuck() {
    ResultStore.Standing standing = results.standing(id).orElseThrow(() -> missing(scheduler, id));
    boolean stuck = standing.paused() || !standing.handled();
    if (stuck) {
      LOG.warn(
          "Still waiting for {}: {}",
          this,
          standing.paused() ? "it is paused" : "no live node has the job");
    }
    return stuck;
  }

  @Override
  public String toString() {
    return "run " + id + " of job " + Texts.quote(job);
  }

  public static MusterException missing(String scheduler, long run) {
    return new MusterException(
        "scheduler %s has no run %s; it was pruned, or the transaction that triggered it has not committed"
            .formatted(Texts.quote(scheduler), run));
  }
}
