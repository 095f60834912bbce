package dev.muster.internal.sweep.walk;

import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.sweep.key.Assignment;
import dev.muster.internal.sweep.key.Extent;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.KeyReader;
import dev.muster.internal.sweep.key.Route;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import dev.muster.job.TableName;
import dev.muster.job.Task;
import dev.muster.job.TaskHandler;
import dev.muster.sweep.BatchHandler;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One attempt at a sweep's task: walks its range from the cursor, a batch at a time. */
public final class RangeWalk implements OutageCheck.Trials {
  /** Makes a deferred constraint fail while the batch can still be told apart from its commit. */
  public static final String CHECK_DEFERRED = "SET CONSTRAINTS ALL IMMEDIATE";

  private static final Logger LOG = LoggerFactory.getLogger(RangeWalk.class);

  /** How often a batch that cannot be made smaller is tried before the attempt fails. */
  private static final int MAX_TRIES = 10;

  private final SweepSettings settings;
  private final BatchHandler handler;
  private final SweepContext context;

  /** As any wrappers have passed it on. */
  private final Task task;

  private final BatchSession session;
  private final Pacer pacer;
  private final Splitter splitter;
  private final BatchSizer sizer;
  private final OutageCheck outages;
  private Assignment assignment;
  private SweepCursor cursor;
  private boolean tableChecked;
  private boolean nothingToVisit;
  private boolean advanced;
  private int tries;

  /** The batch in hand, from when its keys are known until it commits. */
  private KeyReader.@Nullable Counted batch;

  private long batchBeganAt;
  private boolean committing;

  private RangeWalk(
      SweepSettings settings,
      BatchHandler handler,
      ReplicaLag lag,
      SweepContext context,
      Task task) {
    this.settings = settings;
    this.handler = handler;
    this.context = context;
    this.task = task;
    assignment = Assignment.read(context.task().table(), context.task().payload().orElse(""));
    cursor = context.task().lastCheckpoint().map(SweepCursor::read).orElse(SweepCursor.START);
    session = new BatchSession(context, settings);
    pacer = new Pacer(settings, context, task, session, lag);
    splitter = new Splitter(settings, context, session);
    sizer = new BatchSizer(settings.batchSize());
    outages = new OutageCheck(this, settings.batchSize());
  }

  public static TaskHandler handler(SweepSettings settings, BatchHandler handler, ReplicaLag lag) {
    return task -> {
      SweepContext context = SweepContext.of(task);
      context.walk(() -> new RangeWalk(settings, handler, lag, context, task).walk());
    };
  }

  /** Returns whether nothing is left to do. */
  private boolean walk() throws SQLException {
    report();
    boolean goOn = true;
    while (goOn && !isOver()) {
      batch = null;
      committing = false;
      try {
        goOn = tableChecked ? step() : checkTable();
      } catch (Exception e) {
        goOn = recover(BatchFailure.withoutRow(e));
      }
      report();
    }
    return isOver();
  }

  private boolean checkTable() throws SQLException {
    Optional<Route> route;
    try (Connection connection = context.task().connection()) {
      route = new TableCheck(settings, context.records(), assignment.table(), connection).confirm();
    }
    route.ifPresent(found -> assignment = assignment.with(assignment.table().by(found)));
    nothingToVisit = route.isEmpty();
    tableChecked = true;
    return true;
  }

  /** Does one batch. False if the handler must return instead. */
  private boolean step() throws Exception {
    // One batch at least, or two sweeps could give way to each other for ever.
    if ((advanced && pacer.gaveWay()) || !pacer.awaitCalm()) {
      return false;
    }
    if (assignment.range().equals(KeyRange.UNKNOWN)) {
      return findKeys();
    }
    share();
    if (settings.rowsPerSecond() > 0) {
      int rows = reader().count(rest(), sizer.next());
      session.rollback();
      if (!pacer.awaitRows(rows) || (pacer.throttled() && !pacer.awaitCalm())) {
        return false;
      }
    }
    KeyReader reader = reader();
    batchBeganAt = System.nanoTime();
    KeyReader.Counted keys = reader.next(rest(), sizer.next());
    batch = keys;
    OpenBatch open = handle(keys);
    if (isOutOfTime()) {
      // A commit that the server cuts off would cost the claim, and the next would try the same
      // size.
      throw new SQLException("the batch used up the database's transaction_timeout", "25P04");
    }
    commit(keys, open.changed());
    sizer.succeeded(keys.rows());
    if (keys.rows() > 0 && open.gaveWork()) {
      outages.worked(keys);
    }
    return true;
  }

  private OpenBatch handle(KeyReader.Counted keys) throws Exception {
    OpenBatch open = new OpenBatch(settings, task, assignment.table(), keys, session.connection());
    if (keys.rows() > 0) {
      if (!settings.readOnly() && !(handler instanceof OpenBatch.SqlOnly)) {
        context.task().transaction(); // from here on, a framework may use the connection too
      }
      open.runWith(handler);
      if (settings.maxBadRows() > 0) {
        new BoundSql().add(CHECK_DEFERRED).execute(session.connection());
      }
    }
    return open;
  }

  /** Does what planning could not while the table was locked. */
  private boolean findKeys() throws SQLException {
    Extent extent = new Extent(settings, assignment.table(), assignment.label());
    KeyReader reader = reader();
    if (extent.hasNullKeys(reader, session.connection())) {
      throw new DoNotRetryException(
          "its key has nulls, so it is no key to sweep by; fill them in and validate the constraint");
    }
    Optional<KeyRange> whole = extent.read(reader);
    session.rollback();
    nothingToVisit = whole.isEmpty();
    if (whole.isPresent()) {
      assignment = assignment.with(whole.get(), assignment.rows());
      context.replacePayload(assignment.payload());
    }
    return true;
  }

  private void share() throws SQLException {
    while (!pacer.throttled()) {
      Optional<Assignment> kept = splitter.split(assignment, cursor);
      if (kept.isEmpty()) {
        return;
      }
      assignment = kept.get();
      report();
    }
  }

  private void commit(KeyReader.Counted keys, long changed) throws SQLException {
    SweepCursor next = cursor.past(keys, changed);
    committing = true;
    session.commit(next);
    cursor = next;
    advanced = true;
    tries = 0;
  }

  /** Decides what follows a failed step. False if the handler must return. */
  private boolean recover(Exception error) throws SQLException {
    BatchFailure failure = BatchFailure.of(error);
    if ((committing && (failure == BatchFailure.CONNECTION || Errors.sqlState(error).isEmpty()))
        || (batch == null
            && error instanceof MusterException
            && Errors.sqlState(error).isEmpty())) {
      // The claim is lost, the commit's outcome is unknown, or the table is not the planned one.
      throw error instanceof RuntimeException unchecked ? unchecked : failed(error);
    }
    session.rollback();
    return switch (failure) {
      case CONFLICT -> again(error);
      case LOCK_TIMEOUT -> batch == null ? awaitTable() : halve(error);
      case STATEMENT_TIMEOUT -> halve(error);
      case TABLE_CHANGED, DEFINITION -> checkAgain(error, failure);
      case DATA -> narrow(error);
      case CONNECTION -> batch != null && isOutOfTime() ? halve(error) : resume(error);
      case OTHER -> throw failed(error);
    };
  }

  /** A range can take hours, so outages that it gets past must not use its attempts up. */
  private boolean resume(Exception error) {
    if (!advanced) {
      throw failed(error);
    }
    LOG.warn(
        "Task {} lost its connection and will resume: {}",
        Texts.quote(task.name()),
        Errors.summary(error));
    context.task().suspendFor(Duration.ofMillis(200));
    return false;
  }

  /**
   * No smaller batch gets past a lock on the whole table, and the thread is of more use elsewhere.
   */
  private boolean awaitTable() {
    LOG.warn(
        "Task {} waits, because another session has locked its table", Texts.quote(task.name()));
    context.task().suspendFor(Duration.ofMillis(Math.min(250 * context.task().token(), 30_000)));
    return false;
  }

  private boolean again(Exception error) {
    if (++tries >= MAX_TRIES) {
      throw failed(error);
    }
    return pacer.pause(Duration.ofMillis(ThreadLocalRandom.current().nextLong(1, 4L << tries)));
  }

  private boolean halve(Exception error) {
    int rows = batch == null ? sizer.next() : batch.rows();
    if (rows <= 1) {
      return again(error);
    }
    LOG.info(
        "Task {} halves a batch of {} rows: {}",
        Texts.quote(task.name()),
        rows,
        Errors.summary(error));
    sizer.timedOut(rows);
    return true;
  }

  /** An error that a change to the table may explain gets one more try, after a new check. */
  private boolean checkAgain(Exception error, BatchFailure failure) {
    if (!tableChecked || ++tries >= (failure == BatchFailure.TABLE_CHANGED ? MAX_TRIES : 2)) {
      throw failed(error);
    }
    tableChecked = false;
    return true;
  }

  private boolean narrow(Exception error) throws SQLException {
    KeyReader.Counted keys = batch;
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
    List<String> key = keys.range().high();
    if (!BatchFailure.blamesData(error) && !outages.isProven(key)) {
      return ruleOutOutage(key, error);
    }
    if (context.recordBadRow(KeyRange.show(key), Errors.summary(error)) > settings.maxBadRows()) {
      throw new DoNotRetryException(
          ("%s: the run has found more than %s bad rows; "
                  + ErrorCode.BAD_ROW_LIMIT.advise(
                      "fix them, or raise the limit of skipBadRows(%2$s)")
                  + ". The last: %s")
              .formatted(place(), settings.maxBadRows(), Errors.summary(error)),
          error);
    }
    commit(keys, 0);
    sizer.passedOver();
    return true;
  }

  private boolean ruleOutOutage(List<String> key, Exception error) throws SQLException {
    List<Integer> sizes = outages.prove(key, rest().after(key));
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

  @Override
  public KeyReader.Counted next(KeyRange range, int size) throws SQLException {
    return reader().next(range, size);
  }

  @Override
  public OutageCheck.Result run(KeyReader.Counted keys) throws SQLException {
    try {
      return handle(keys).gaveWork() ? OutageCheck.Result.WORKED : OutageCheck.Result.IDLE;
    } catch (Exception e) {
      if (BatchFailure.of(e) != BatchFailure.DATA) {
        throw failed(BatchFailure.withoutRow(e));
      }
      return OutageCheck.Result.FAILED;
    } finally {
      session.rollback();
    }
  }

  private boolean isOutOfTime() {
    long limit = assignment.table().route().facts().transactionTimeout().toNanos();
    return limit > 0 && System.nanoTime() - batchBeganAt > limit / 10 * 9;
  }

  private MusterException failed(Exception error) {
    if (error instanceof InterruptedException) {
      Thread.currentThread().interrupt();
    }
    return new MusterException(place() + ": " + Errors.summary(error), error);
  }

  private String place() {
    TableName table = assignment.table().name();
    return "table %s in %s, keys %s"
        .formatted(
            Texts.oneLine(table.quoted()),
            Texts.quote(table.database()),
            batch == null ? rest() : batch.range());
  }

  private boolean isOver() {
    return nothingToVisit || rest().isSpent();
  }

  private KeyRange rest() {
    return cursor.restOf(assignment.range());
  }

  private KeyReader reader() throws SQLException {
    return session.reader(assignment.table());
  }

  private void report() {
    long total = isOver() ? cursor.visited() : Math.max(cursor.visited(), assignment.rows());
    context.report(cursor.visited(), total, cursor.changed());
  }
}
