package dev.muster.internal.node;

import dev.muster.internal.store.ClaimStore;
import dev.muster.internal.store.Ending;
import dev.muster.internal.store.NewTask;
import dev.muster.internal.store.TaskKind;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.TableName;
import dev.muster.job.Task;
import dev.muster.job.TaskSpec;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The {@link Task} that a handler is given. */
final class RunningTask extends ClaimContext implements Task, SweepContext.Source {
  private volatile boolean sawStop;
  private volatile boolean reported;
  private @Nullable String payload;
  private @Nullable Ending suspension;
  private @Nullable TaskCommits commits;
  private @Nullable ClaimedRange range;
  private boolean closed;

  RunningTask(TaskServices services, Claim claim) {
    super(services, claim);
    this.payload = claim.row().smallPayload();
  }

  @Override
  public String name() {
    return claim.row().name();
  }

  @Override
  public Optional<String> payload() {
    if (payload == null && claim.row().hasPayload()) {
      payload =
          commits()
              .writes()
              .guarded(() -> new ClaimStore(services.control()).payload(claim.key()).orElseThrow());
    }
    return Optional.ofNullable(payload);
  }

  @Override
  public int attempt() {
    return claim.row().failures() + 1;
  }

  @Override
  public long token() {
    return claim.key().token();
  }

  @Override
  public String node() {
    return services.settings().name();
  }

  @Override
  public Optional<String> database() {
    return Optional.ofNullable(claim.row().database());
  }

  @Override
  public Optional<String> schema() {
    return Optional.ofNullable(claim.row().schema());
  }

  @Override
  public TableName table() {
    ClaimStore.Claimed row = claim.row();
    if (row.table() == null || row.quotedTable() == null) {
      throw new IllegalStateException(
          "task "
              + Texts.quote(name())
              + " has no table; take the job's tasks from Databases.tables(...)");
    }
    return TableName.of(
        database().orElseThrow(), schema().orElseThrow(), row.table(), row.quotedTable());
  }

  @Override
  public Connection connection() {
    return commits().connection();
  }

  @Override
  public Connection transaction() {
    return commits().transaction(true);
  }

  @Override
  public boolean shouldStop() {
    if (!sawStop && services.shouldStop(claim)) {
      sawStop = true;
    }
    return sawStop;
  }

  @Override
  public void progress(long done, long total) {
    report(Math.max(0, done), Math.max(0, total), -1);
  }

  void report(long done, long total, long changed) {
    reported = true;
    claim.report(done, total, changed);
  }

  @Override
  public void checkpoint(String checkpoint) {
    checkpoint(checkpoint, true);
  }

  void checkpoint(String checkpoint, boolean keepConnection) {
    Checks.text("the checkpoint of task " + Texts.quote(name()), checkpoint);
    commits().checkpoint(checkpoint, keepConnection);
    claim.touch();
  }

  @Override
  public Optional<String> lastCheckpoint() {
    return commits().lastCheckpoint();
  }

  @Override
  public void suspendUntil(Instant instant) {
    suspension =
        Ending.suspended(claim.key(), Checks.instant("suspendUntil", instant), Duration.ZERO);
  }

  @Override
  public void suspendFor(Duration delay) {
    suspension =
        Ending.suspended(claim.key(), null, Checks.atLeast("suspendFor", delay, Duration.ZERO));
  }

  @Override
  public void addTask(TaskSpec task) {
    if (claim.row().kind() == TaskKind.FINISH) {
      throw new DoNotRetryException(
          "onFinish is a run's last task and cannot add more; trigger another run instead");
    }
    if (!claim.run().taskNames().isEmpty()) {
      throw new DoNotRetryException(
          "a handler given to addTaskHandler cannot add tasks, as none would have a handler; use a Job");
    }
    add(NewTask.work(task));
  }

  @Override
  public SweepContext sweepContext() {
    if (range == null) {
      range = new ClaimedRange(services, claim, this);
    }
    return range;
  }

  @Override
  public String toString() {
    return "task " + Texts.quote(name()) + " of job " + Texts.quote(job());
  }

  /** Keeps a sweep's task from completing before its range is spent. */
  void settleRange() throws Throwable {
    if (range != null) {
      range.settle();
    }
  }

  void payloadIsNow(String stored) {
    payload = stored;
  }

  void add(NewTask task) {
    commits().add(task);
  }

  /** Whether an earlier owner committed the whole task in another database, and then died. */
  boolean isAlreadyDone() {
    return token() > 1 && claim.row().database() != null && commits().isAlreadyDone();
  }

  /**
   * Commits what must commit with the completion. False if the completion itself is still to be
   * written.
   */
  boolean commitCompletion() {
    return commits != null && commits.complete();
  }

  /** Why the claim is over through no fault of the handler, if it is. */
  @Nullable Throwable loss(@Nullable Throwable thrown) {
    return commits == null ? null : commits.loss(thrown);
  }

  /** Runs one of Muster's own statements for this task; if that fails, the claim is over. */
  <T> T guarded(Supplier<T> statement) {
    return commits().writes().guarded(statement);
  }

  int losses() {
    return commits != null && commits.hasCheckpointed() ? 0 : claim.row().losses();
  }

  boolean hasConflicted() {
    return commits != null && commits.hasConflicted();
  }

  boolean sawStop() {
    return sawStop;
  }

  boolean hasReported() {
    return reported;
  }

  @Nullable Ending suspension() {
    return suspension;
  }

  void close() {
    closed = true;
    if (commits != null) {
      commits.close();
    }
  }

  TaskCommits commits() {
    if (closed) {
      throw new IllegalStateException(this + " is over; use a task only until its handler returns");
    }
    if (commits == null) {
      commits = new TaskCommits(services, claim, this::shouldStop);
    }
    return commits;
  }
}
