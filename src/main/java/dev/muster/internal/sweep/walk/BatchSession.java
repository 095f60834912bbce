package dev.muster.internal.sweep.walk;

import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.sweep.key.Assignment;
import dev.muster.internal.sweep.key.BatchKeys;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.RangeReader;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.internal.text.Errors;
import dev.muster.job.RunContext;
import dev.muster.job.Task;
import dev.muster.sweep.BatchHandler;
import java.security.SecureRandom;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A task's place in its range, and the batch that moves it on. Batches run in the task transaction,
 * or for a read-only sweep in transactions of their own that end before the checkpoint is saved. No
 * connection is held between batches.
 */
public final class BatchSession {
  /** Makes a deferred constraint fail while the batch can still be told apart from its commit. */
  public static final String CHECK_DEFERRED = "SET CONSTRAINTS ALL IMMEDIATE";

  /** A receipt names a batch's file, so receipts sort by time. */
  private static final DateTimeFormatter RECEIPT_TIME =
      DateTimeFormatter.ofPattern("uuuuMMdd'T'HHmmssSSS'Z'", Locale.ROOT).withZone(ZoneOffset.UTC);

  private static final SecureRandom RANDOM = new SecureRandom();

  private final SweepSettings settings;
  private final BatchHandler handler;
  private final SweepContext context;
  private final RunContext run;

  private Assignment assignment;
  private SweepCursor cursor;
  private @Nullable Connection open;
  private boolean advanced;
  private boolean versionRecorded;
  private boolean inDoubt;
  private @Nullable String source;

  /** Names what a mover has done in the open transaction, if anything. */
  private @Nullable String receipt;

  BatchSession(SweepSettings settings, BatchHandler handler, SweepContext context, RunContext run) {
    this.settings = settings;
    this.handler = handler;
    this.context = context;
    this.run = run;
    assignment = Assignment.read(context.task().table(), context.task().payload().orElse(""));
    cursor = context.task().lastCheckpoint().map(SweepCursor::read).orElse(SweepCursor.START);
  }

  Assignment assignment() {
    return assignment;
  }

  void assign(Assignment changed) {
    assignment = changed;
  }

  SweepCursor cursor() {
    return cursor;
  }

  /** The keys that are still to do. */
  KeyRange rest() {
    return cursor.key().isEmpty() ? assignment.range() : assignment.range().after(cursor.key());
  }

  /** Whether this attempt has committed a batch. */
  boolean hasAdvanced() {
    return advanced;
  }

  /** Puts the SQL on record, before this attempt's first batch. */
  void recordVersion() {
    if (!versionRecorded && handler instanceof OpenBatch.SqlOnly only) {
      context.recordVersion(only.sql().source());
      versionRecorded = true;
    }
  }

  /** Reads keys in the open transaction, or in a new one that its first query sets up. */
  RangeReader reader() throws SQLException {
    BoundSql opening = settings.opening(assignment.table());
    if (!settings.readOnly()) {
      open = open == null ? context.unlabelledTransaction() : open;
      Object label = SqlValues.typed("text", context.transactionLabel());
      opening.bind("SELECT set_config('application_name', ?, true); ", label);
    }
    return assignment.table().reader(connection(), opening);
  }

  /** The open transaction, or a new one. */
  Connection connection() throws SQLException {
    if (open == null && settings.readOnly()) {
      open = context.task().connection();
      open.setAutoCommit(false);
    } else if (open == null) {
      open = context.task().transaction();
    }
    return open;
  }

  /** Runs the handler on those keys, and leaves the transaction open. */
  OpenBatch handle(BatchKeys keys) throws Exception {
    OpenBatch batch = new OpenBatch(settings, run, assignment.table(), keys, connection());
    if (keys.rows() > 0) {
      if (!settings.readOnly()
          && !(handler instanceof OpenBatch.SqlOnly || handler instanceof RowMover)) {
        context.task().transaction(); // from here on, a framework may use the connection too
      }
      SqlTemplate sql = handler instanceof OpenBatch.SqlOnly only ? only.sql() : null;
      FilterExit exit =
          FilterExit.before(batch, handler instanceof RowMover ? RowMover.DELETE : sql);
      RowDrift drift = RowDrift.before(batch, sql);
      if (handler instanceof RowMover mover) {
        receipt =
            RECEIPT_TIME.format(Instant.now())
                + "-"
                + HexFormat.of().toHexDigits(RANDOM.nextLong());
        mover.move(batch, standing(), receipt);
      } else {
        batch.runWith(handler);
      }
      exit.require();
      drift.refuse(assignment.last());
      if (settings.maxBadRows() > 0 || settings.walk().untilDone()) {
        new BoundSql(CHECK_DEFERRED).execute(connection());
      }
    }
    return batch;
  }

  /**
   * Has a mover keep or take back its last copy. After a commit whose outcome is unknown that is
   * left to the next owner, who can read it.
   */
  void settle() throws SQLException {
    if (handler instanceof RowMover mover && !inDoubt) {
      mover.settle(standing());
    }
  }

  private RowMover.Standing standing() {
    Task task = context.task();
    if (source == null) {
      source =
          context.records().find(task.table()).record().map(RowMover.Standing::sourceOf).orElse("");
    }
    return new RowMover.Standing(
        context.taskId().toString(), task.token(), cursor.receipt(), task.runId(), source);
  }

  /** Commits what was written together with a cursor past those keys. */
  void commit(BatchKeys keys, long changed) throws SQLException {
    if (settings.readOnly() && open != null) {
      // Throws if the handler has swallowed an error, as a checkpoint in the transaction would.
      new BoundSql("SELECT").execute(open);
      endTransaction();
    }
    long visited = cursor.visited() + keys.rows();
    SweepCursor next =
        new SweepCursor(
            keys.range().high(),
            visited,
            cursor.changed() + changed,
            Objects.requireNonNullElse(receipt, cursor.receipt()));
    inDoubt = true;
    try {
      context.commitBatch(next.checkpoint());
    } catch (RuntimeException e) {
      inDoubt =
          Errors.sqlState(e).isEmpty() || Errors.isConnectionLoss(e); // or else it was refused
      throw e;
    }
    inDoubt = false;
    open = null;
    receipt = null;
    cursor = next;
    advanced = true;
  }

  void rollback() throws SQLException {
    receipt = null;
    endTransaction();
  }

  private void endTransaction() throws SQLException {
    Connection connection = open;
    open = null;
    if (!settings.readOnly()) {
      context.rollback();
    } else if (connection != null) {
      connection.close();
    }
  }
}
