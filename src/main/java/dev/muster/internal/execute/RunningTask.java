package dev.muster.internal.execute;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.claim.ThreadTurns;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.NewTask;
import dev.muster.internal.store.task.Outcome;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.store.task.TaskKind;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.transaction.TaskCommits;
import dev.muster.internal.transaction.Transactor;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.TableName;
import dev.muster.job.Task;
import dev.muster.job.TaskResult;
import dev.muster.job.TaskSpec;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The {@link Task} that a handler is given. */
final class RunningTask implements Task, ClaimedRun, SweepContext.Source {
  private static final int MAX_BATCHED_RESULT = 1_000;

  private final Claim claim;
  private final Transactor transactor;
  private final ThreadTurns turns;
  private final TaskLogs logs;
  private final AtomicLong logged = new AtomicLong();
  private volatile boolean sawStop;
  private volatile boolean reported;
  private @Nullable String payload;
  private Outcome.@Nullable Suspended suspension;
  private @Nullable TaskCommits commits;
  private @Nullable ClaimedRange range;
  private boolean handled;
  private boolean closed;

  RunningTask(Claim claim, Transactor transactor, ThreadTurns turns, TaskLogs logs) {
    this.logs = logs;
    this.claim = claim;
    this.transactor = transactor;
    this.turns = turns;
    this.payload = claim.row().smallPayload();
  }

  @Override
  public Claim claim() {
    return claim;
  }

  @Override
  public String name() {
    return claim.row().name();
  }

  @Override
  public long id() {
    return claim.key().id();
  }

  @Override
  public Optional<String> key() {
    return Optional.ofNullable(claim.row().queued())
        .filter(ClaimStore.Queued::keyed)
        .map(queued -> name());
  }

  @Override
  public Optional<String> group() {
    return Optional.ofNullable(claim.row().queued())
        .map(ClaimStore.Queued::group)
        .filter(QueueIds::isNamedGroup);
  }

  @Override
  public Optional<String> payload() {
    if (payload == null && claim.row().hasPayload()) {
      payload = commits().ownership().stores().claims().payload(claim.key()).orElseThrow();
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
    return transactor.settings().name();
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
    if (!sawStop && claim.shouldStop()) {
      sawStop = true;
    }
    return sawStop;
  }

  @Override
  public void progress(long done, long total) {
    report(Math.max(0, done), Math.max(0, total), -1);
  }

  @Override
  public void log(String line) {
    logs.add(claim.key(), logged.incrementAndGet(), String.valueOf(line));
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
        new Outcome.Suspended(Optional.of(Checks.instant("suspendUntil", instant)), Duration.ZERO);
  }

  @Override
  public void suspendFor(Duration delay) {
    suspension =
        new Outcome.Suspended(Optional.empty(), Checks.atLeast("suspendFor", delay, Duration.ZERO));
  }

  @Override
  public void addTask(TaskSpec task) {
    if (claim.row().kind() == TaskKind.FINISH) {
      throw new DoNotRetryException(
          "onFinish is a run's last task and cannot add more; trigger another run instead");
    }
    if (claim.row().queued() != null) {
      throw new DoNotRetryException(
          "a queue has no run to add a task to; enqueue it with admin.within(task.transaction())");
    }
    if (!claim.run().limits().names().isEmpty()) {
      throw new DoNotRetryException(
          "a handler given to addTaskHandler cannot add tasks, as none would have a handler; use a Job");
    }
    commits().add(NewTask.work(task));
  }

  @Override
  public void result(String text) {
    try {
      claim.result = Checks.text("the result", text, Checks.MAX_RESULT_BYTES);
    } catch (IllegalArgumentException e) {
      throw new DoNotRetryException("task " + Texts.quote(name()) + ": " + e.getMessage());
    }
    // It goes in a batch unless it is large, or the database's encoding might refuse it.
    if (closed || text.length() > MAX_BATCHED_RESULT || text.chars().anyMatch(c -> c > 127)) {
      commits().completeAlone();
    }
  }

  @Override
  public Optional<String> resultOf(String step) {
    return new ClaimedResults(claim, commits().ownership()).resultOf(step);
  }

  @Override
  public Stream<TaskResult> results(String step) {
    return new ClaimedResults(claim, commits().ownership()).results(step);
  }

  @Override
  public SweepContext sweepContext() {
    if (range == null) {
      range = new ClaimedRange(claim, this, turns);
    }
    return range;
  }

  @Override
  public String toString() {
    return claim.toString();
  }

  void markHandled() {
    handled = true;
  }

  /** Keeps a wrapper from turning work that was not done into a success. */
  void requireHandled() throws Throwable {
    if (range != null && !range.isSpent() && suspension == null && !sawStop) {
      suspendFor(Duration.ofSeconds(1));
    }
    if (!handled && suspension == null) {
      throw new DoNotRetryException("a HandlerWrapper returned without calling next.handle(task)");
    }
  }

  void payloadIsNow(String stored) {
    payload = stored;
  }

  /** Whether an earlier owner committed the whole task in another database, and then died. */
  boolean takeOverFindsItDone() {
    boolean done = token() > 1 && claim.row().database() != null && commits().takeOver();
    if (done) {
      commits().ownership().stores().results().staged(claim.key()).ifPresent(this::result);
    }
    return done;
  }

  /**
   * Commits what must commit with the completion. False if the completion itself is still to be
   * written.
   */
  boolean commitCompletion() {
    return commits != null && commits.complete();
  }

  AttemptEnd end(@Nullable Throwable thrown) {
    return new AttemptEnd(
        claim.interruption(),
        commits == null ? null : commits.loss(thrown),
        sawStop,
        thrown,
        commits != null && commits.hasConflicted(),
        suspension,
        commits != null && commits.hasCheckpointed() ? 0 : claim.row().losses());
  }

  boolean commitsNothing() {
    return commits == null;
  }

  boolean hasReported() {
    return reported;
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
      commits = transactor.open(claim, this::shouldStop);
    }
    return commits;
  }
}
