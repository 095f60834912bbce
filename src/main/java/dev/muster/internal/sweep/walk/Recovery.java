package dev.muster.internal.sweep.walk;

import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.store.task.SweepRunStore;
import dev.muster.internal.sweep.key.BatchKeys;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import dev.muster.job.TableName;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides what follows a failed step: another try, a smaller batch, a wait or a failure. */
final class Recovery {
  private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

  /** How often a batch that cannot be made smaller is tried before the attempt fails. */
  private static final int MAX_TRIES = 10;

  private final SweepSettings settings;
  private final SweepContext context;
  private final BatchSession session;
  private final Pacer pacer;
  private final BatchSizer sizer;
  private final OutageCheck outages;
  private int tries;

  /** The batch that failed, or null if the step had read no keys. */
  private @Nullable BatchKeys batch;

  Recovery(
      SweepSettings settings,
      SweepContext context,
      BatchSession session,
      Pacer pacer,
      BatchSizer sizer) {
    this.settings = settings;
    this.context = context;
    this.session = session;
    this.pacer = pacer;
    this.sizer = sizer;
    outages = new OutageCheck(session, settings.batchSize(), this::failed);
  }

  void succeeded(BatchKeys keys, boolean gaveWork) {
    tries = 0;
    sizer.succeeded(keys.rows());
    if (keys.rows() > 0 && gaveWork) {
      outages.worked(keys);
    }
  }

  /** Rolls the step back. False if the handler must return; throws if the attempt must fail. */
  boolean after(Exception error, Step step) throws SQLException {
    batch = step.keys;
    BatchFailure failure = BatchFailure.of(error);
    boolean notSql = Errors.sqlState(error).isEmpty();
    if ((step.committing && (failure == BatchFailure.CONNECTION || notSql))
        || (batch == null && error instanceof MusterException && notSql)) {
      // The claim is lost, the commit's outcome is unknown, or the table is not the planned one.
      throw error instanceof RuntimeException unchecked ? unchecked : failed(error);
    }
    session.rollback();
    return switch (failure) {
      case CONFLICT -> again(error);
      case LOCK_TIMEOUT -> locked(error);
      case STATEMENT_TIMEOUT -> halve(error);
      case TABLE_CHANGED, DEFINITION -> checkAgain(error, failure);
      case DATA -> narrow(error);
      case CONNECTION ->
          step.isOutOfTime(session.assignment().table()) ? halve(error) : resume(error);
      case OTHER -> throw failed(error);
    };
  }

  /** A range can take hours, so outages that it gets past must not use its attempts up. */
  private boolean resume(Exception error) {
    if (!session.hasAdvanced()) {
      throw failed(error);
    }
    LOG.warn("Task {} lost its connection and will resume: {}", name(), Errors.summary(error));
    context.task().suspendFor(Duration.ofMillis(200));
    return false;
  }

  /** No smaller batch gets past a lock on the whole table, so the thread goes to other work. */
  private boolean locked(Exception error) throws SQLException {
    SweepRunStore.Wait why =
        new SweepRunStore.Wait("lock", LockWatch.blocker(session, batch), true);
    if (batch != null) {
      pacer.say(why, settings.lockTimeout());
      return halve(
          new SQLException(
              Errors.message(error) + "; " + why.reason(), Errors.sqlState(error), error));
    }
    LOG.warn(
        "Task {} waits, because another session has locked its table: {}", name(), why.reason());
    Duration rest = Duration.ofMillis(Math.min(250 * context.task().token(), 30_000));
    pacer.say(why, rest.plus(settings.lockTimeout()));
    context.task().suspendFor(rest);
    return false;
  }

  private boolean again(Exception error) {
    if (++tries >= MAX_TRIES) {
      throw failed(error);
    }
    return pacer.pause(Duration.ofMillis(ThreadLocalRandom.current().nextLong(1, 4L << tries)));
  }

  private boolean halve(Exception error) {
    int rows = batch == null ? sizer.next() : Math.min(sizer.next(), batch.rows());
    if (rows <= 1) {
      return again(error);
    }
    LOG.info("Task {} halves a batch of {} rows: {}", name(), rows, Errors.summary(error));
    sizer.timedOut(rows);
    return true;
  }

  /** An error that a change to the table may explain gets one more try, after a new check. */
  private boolean checkAgain(Exception error, BatchFailure failure) {
    if (!session.assignment().isChecked()
        || ++tries >= (failure == BatchFailure.TABLE_CHANGED ? MAX_TRIES : 2)) {
      throw BatchFailure.isMistake(error)
          ? new DoNotRetryException(place() + ": " + Errors.summary(error), error)
          : failed(error);
    }
    session.assign(session.assignment().by(null));
    return true;
  }

  private boolean narrow(Exception error) throws SQLException {
    BatchKeys keys = batch;
    if (keys != null
        && settings.walk().untilDone()
        && Errors.hasState(error, SqlStates.FOREIGN_KEY_VIOLATION)) {
      return leaveToNextPass(keys);
    }
    if (settings.maxBadRows() == 0 || keys == null || keys.rows() == 0) {
      throw failed(error);
    }
    if (!sizer.isNarrowing()) {
      outages.beganToFail();
    }
    // Only a batch that was asked to be one row long is sure to end at that row's key.
    if (sizer.next() > 1) {
      sizer.failed(keys.rows());
      return true;
    }
    if (keys.rows() > 1) {
      throw failed(
          error); // a tie that no key breaks, in which the good rows would be passed over too
    }
    List<String> key = keys.range().high();
    if (!BatchFailure.blamesData(error) && !outages.isProven(key)) {
      return ruleOutOutage(key, error);
    }
    if (context.recordBadRow(KeyRange.show(key), Errors.summary(error)) > settings.maxBadRows()) {
      int most = settings.maxBadRows();
      String advice =
          ErrorCode.BAD_ROW_LIMIT.advise(
              "fix them, or raise the limit of skipBadRows(" + most + ")");
      throw new DoNotRetryException(
          "%s: the run has found more than %s bad rows; %s. The last: %s"
              .formatted(place(), most, advice, Errors.summary(error)),
          error);
    }
    session.commit(keys, 0);
    tries = 0;
    sizer.passedOver();
    return true;
  }

  /** A row that others still refer to can go once they have gone. */
  private boolean leaveToNextPass(BatchKeys keys) throws SQLException {
    if (Math.min(sizer.next(), keys.rows()) > 1) {
      sizer.timedOut(Math.min(sizer.next(), keys.rows()));
    } else {
      session.commit(keys, 0);
    }
    return true;
  }

  private boolean ruleOutOutage(List<String> key, Exception error) throws SQLException {
    List<Integer> sizes = outages.prove(key, session.rest().after(key));
    session.rollback();
    if (sizes.isEmpty()) {
      throw new MusterException(
          "%s: the handler works on no row near this one, which looks like an outage, so none is passed over; to mark a row as bad in any case, throw SQLDataException: %s"
              .formatted(place(), Errors.summary(error)),
          error);
    }
    sizer.repeat(sizes);
    return true;
  }

  private MusterException failed(Exception error) {
    if (error instanceof InterruptedException) {
      Thread.currentThread().interrupt();
    }
    return new MusterException(place() + ": " + Errors.summary(error), error);
  }

  private String place() {
    TableName table = session.assignment().table().name();
    return "table %s in %s, keys %s"
        .formatted(
            Texts.oneLine(table.quoted()),
            Texts.quote(table.database()),
            batch == null ? session.rest() : batch.range());
  }

  private String name() {
    return Texts.quote(context.task().name());
  }
}
