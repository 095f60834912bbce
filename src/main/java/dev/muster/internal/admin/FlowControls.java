package dev.muster.internal.admin;

import dev.muster.admin.BackfillRequest;
import dev.muster.admin.FiringInfo;
import dev.muster.admin.RerunRequest;
import dev.muster.admin.StepInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.flow.BackfillStore;
import dev.muster.internal.store.flow.FlowRun;
import dev.muster.internal.store.flow.FlowStore;
import dev.muster.internal.store.run.StoredRun;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.store.task.TaskResultStore;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import dev.muster.job.TaskResult;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** The part of {@link Admin} that is about workflows, results, repairs and backfills. */
abstract class FlowControls extends KeyScheduleControls {
  private static final String WORKFLOWS =
      """
      SELECT name FROM muster_jobs
      WHERE scheduler = :scheduler AND NOT removed AND policies -> 'steps' @> to_jsonb(:job::text) ORDER BY name LIMIT 1""";

  private final Sql scoped;
  private final FlowStore flows;
  private final Repairs repairs;
  private final Backfills backfills;

  FlowControls(Sql sql, String scheduler, Caller by) {
    super(sql, scheduler, by);
    scoped = this.sql;
    flows = new FlowStore(scoped);
    repairs = new Repairs(scoped, scheduler, history);
    backfills = new Backfills(scoped, history, repairs);
  }

  @Override
  public void retry(long runId) {
    if (QueueIds.isQueue(runId)) {
      throw new MusterException(
          "run " + runId + " is a queue's, which never ends; retry its failed tasks instead");
    }
    FlowRun run = repairs.read(runId);
    refuseStep(run, "retry");
    RunState state = run.head().state();
    if ((state != RunState.FAILED && state != RunState.CANCELLED) || !repairs.retry(run, null)) {
      throw refusal(runId, "only a failed or cancelled run can be retried");
    }
  }

  @Override
  public void pauseRun(long runId) {
    refuseStep(repairs.read(runId), "pause");
    super.pauseRun(runId);
  }

  @Override
  public void resumeRun(long runId) {
    refuseStep(repairs.read(runId), "resume");
    super.resumeRun(runId);
  }

  @Override
  public Schedule previewSchedule(String job, Schedule schedule) {
    String name = Checks.name("job name", job);
    Optional<String> workflow =
        scoped.statement(WORKFLOWS).bind("job", name).readFirst(row -> row.getString(1));
    if (workflow.isPresent()) {
      throw new IllegalArgumentException(
          "job %s is a step of workflow %s, and has no schedule of its own; change the workflow's"
              .formatted(Texts.quote(name), Texts.quote(workflow.get())));
    }
    return super.previewSchedule(name, schedule);
  }

  @Override
  public void markDone(long runId, Collection<String> tasks, String reason) {
    repairs.markDone(
        runId,
        RerunRequest.of(runId).tasks(tasks).tasks(),
        Checks.exactName("reason", reason, Checks.MAX_REASON));
  }

  @Override
  public Run rerun(RerunRequest request) {
    Repairs.Rerun rerun = repairs.plan(Checks.given("request", request));
    repairs.rerun(request, rerun);
    return new StoredRun(sql, scheduler, rerun.root().head().id(), rerun.root().head().job());
  }

  @Override
  public Map<String, Long> previewRerun(RerunRequest request) {
    return repairs.plan(Checks.given("request", request)).again();
  }

  @Override
  public List<FiringInfo> backfill(BackfillRequest request) {
    return backfills.run(request, previewBackfill(request));
  }

  @Override
  public List<FiringInfo> previewBackfill(BackfillRequest request) {
    String job = Checks.given("request", request).job();
    return backfills.find(
        request, new BackfillStore(scoped).job(job).orElseThrow(() -> noSuchJob(job)));
  }

  @Override
  public List<StepInfo> steps(long runId) {
    return flows.read(runId).map(new StepView(scoped)::steps).orElse(List.of());
  }

  @Override
  public OptionalLong workflowOf(long runId) {
    return flows.read(runId).stream()
        .mapToLong(run -> run.head().workflowId())
        .filter(id -> id != 0)
        .findFirst();
  }

  @Override
  public Map<String, TaskInfo> follow(long runId, String task) {
    String name = Checks.exactName("task name", task, Checks.MAX_TASK_NAME);
    return flows.read(runId).map(run -> new StepView(scoped).follow(run, name)).orElse(Map.of());
  }

  @Override
  public Stream<TaskResult> results(long runId) {
    return flows.read(runId).filter(run -> run.head().planned()).isPresent()
        ? new TaskResultStore(scoped).all(runId)
        : Stream.empty();
  }

  private static void refuseStep(FlowRun run, String verb) {
    if (run.head().workflowId() != 0) {
      throw new MusterException(
          "run %s is step %s of the workflow's run %s; %s that run"
              .formatted(
                  run.head().id(), Texts.quote(run.head().job()), run.head().workflowId(), verb));
    }
  }
}
