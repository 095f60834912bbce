package dev.muster.internal.admin;

import dev.muster.admin.Admin;
import dev.muster.admin.AttemptInfo;
import dev.muster.admin.BadRowInfo;
import dev.muster.admin.ClusterInfo;
import dev.muster.admin.FailureGroup;
import dev.muster.admin.HistoryEntry;
import dev.muster.admin.HistoryQuery;
import dev.muster.admin.JobInfo;
import dev.muster.admin.JobProblem;
import dev.muster.admin.JobQuery;
import dev.muster.admin.QueueInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunProgress;
import dev.muster.admin.RunQuery;
import dev.muster.admin.RunTimeline;
import dev.muster.admin.TableProgress;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskLogLine;
import dev.muster.admin.TaskQuery;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.run.StoredRun;
import dev.muster.internal.text.Checks;
import dev.muster.job.Run;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** One scheduler's {@link Admin}. It keeps no state and no connection. */
public final class ClusterAdmin extends KeyScheduleControls {
  private static final int MAX_ROWS = 10_000;

  private final MemberView members;
  private final JobView jobs;
  private final RunView runs;
  private final ProgressView progress;
  private final FailureView failures;
  private final TaskView tasks;
  private final AttemptView attempts;
  private final HistoryView changes;

  public ClusterAdmin(Sql sql, String scheduler) {
    this(sql, scheduler, Traces.NONE);
  }

  public ClusterAdmin(Sql sql, String scheduler, Traces traces) {
    this(sql, scheduler, new Caller(null, "application", traces, null));
  }

  private ClusterAdmin(Sql sql, String scheduler, Caller by) {
    super(sql, Checks.name("scheduler name", scheduler), by);
    Sql scoped = this.sql;

    members = new MemberView(scoped);
    runs = new RunView(scoped);
    jobs = new JobView(scoped, runs);
    progress = new ProgressView(scoped);
    failures = new FailureView(scoped);
    tasks = new TaskView(scoped);
    attempts = new AttemptView(scoped);
    changes = new HistoryView(scoped);
  }

  @Override
  public String scheduler() {
    return scheduler;
  }

  @Override
  public Run run(long runId) {
    RunInfo run = runs.find(runId).orElseThrow(() -> StoredRun.missing(scheduler, runId));
    return new StoredRun(sql, scheduler, runId, run.job());
  }

  @Override
  public ClusterInfo cluster() {
    return members.cluster();
  }

  @Override
  public List<JobInfo> jobs(JobQuery query) {
    return jobs.page(Checks.given("query", query));
  }

  @Override
  public Optional<JobInfo> findJob(String job) {
    return jobs.find(Checks.name("job name", job));
  }

  @Override
  public List<QueueInfo> queues() {
    return jobs.queues();
  }

  @Override
  public List<RunInfo> runs(RunQuery query) {
    return runs.page(Checks.given("query", query));
  }

  @Override
  public Optional<RunInfo> findRun(long runId) {
    return runs.find(runId);
  }

  @Override
  public Optional<RunProgress> progress(long runId) {
    return runs.find(runId).flatMap(progress::ofRun);
  }

  @Override
  public List<TableProgress> tables(long runId, int limit) {
    int size = Checks.between("limit", limit, 1, MAX_ROWS);
    return runs.find(runId).map(run -> progress.ofTables(run, size)).orElse(List.of());
  }

  @Override
  public List<FailureGroup> failures(long runId) {
    return failures.byError(runId);
  }

  @Override
  public List<BadRowInfo> badRows(long runId, int limit) {
    return failures.badRows(runId, Checks.between("limit", limit, 1, MAX_ROWS));
  }

  @Override
  public RunTimeline timeline(long runId) {
    return attempts.timeline(runId);
  }

  @Override
  public List<TaskInfo> tasks(TaskQuery query) {
    return tasks.page(Checks.given("query", query));
  }

  @Override
  public Optional<TaskInfo> findTask(long runId, long taskId) {
    return tasks.find(runId, taskId);
  }

  @Override
  public List<AttemptInfo> attempts(long runId, long taskId) {
    return attempts.ofTask(runId, taskId);
  }

  @Override
  public Admin actingAs(String user, String via) {
    return new ClusterAdmin(
        pooled,
        scheduler,
        new Caller(
            Checks.name("user", user), Checks.name("via", via), by.traces(), by.transaction()));
  }

  @Override
  public Admin within(Connection transaction) {
    try {
      if (Checks.given("transaction", transaction).getAutoCommit()) {
        throw new IllegalArgumentException(
            "the connection is in auto-commit mode, so it has no transaction to join; call setAutoCommit(false) first, or in a handler pass task.transaction()");
      }
    } catch (SQLException e) {
      throw Sql.failure(e);
    }
    return new ClusterAdmin(
        pooled, scheduler, new Caller(by.actor(), by.via(), by.traces(), transaction));
  }

  @Override
  public List<HistoryEntry> history(HistoryQuery query) {
    return changes.page(Checks.given("query", query));
  }

  @Override
  public List<TaskLogLine> taskLog(long runId, long taskId, int limit) {
    return attempts.log(runId, taskId, Checks.between("limit", limit, 1, MAX_ROWS));
  }

  @Override
  public List<JobProblem> problems() {
    return new ProblemView(sql).read(List.of());
  }
}
