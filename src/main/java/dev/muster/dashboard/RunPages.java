package dev.muster.dashboard;

import dev.muster.admin.Admin;
import dev.muster.admin.BadRowInfo;
import dev.muster.admin.FailureGroup;
import dev.muster.admin.HistoryQuery;
import dev.muster.admin.JobInfo;
import dev.muster.admin.Progress;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunProgress;
import dev.muster.admin.RunQuery;
import dev.muster.admin.StepInfo;
import dev.muster.admin.TableProgress;
import dev.muster.admin.TaskState;
import dev.muster.internal.text.Wording;
import dev.muster.job.RunState;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** The list of runs, and one run. */
final class RunPages {
  private static final String PAUSED = "paused";
  private static final int MAX_TABLES = 100;
  private static final int MAX_BAD_ROWS = 50;

  private RunPages() {}

  static Model runs(Visit visit) {
    String job = visit.query().text("job").strip();
    String filter = visit.query().text("q");
    boolean paused = visit.query().text("state").strip().equalsIgnoreCase(PAUSED);
    Optional<RunState> state =
        paused ? Optional.empty() : visit.query().choice("state", RunState.class);
    long before = visit.query().number("before", Long.MAX_VALUE);
    RunQuery query =
        RunQuery.all()
            .jobContains(filter)
            .pausedOnly(paused)
            .before(before)
            .limit(Visit.PAGE_SIZE + 1);
    query = job.isEmpty() ? query : query.job(job);
    List<RunInfo> runs = visit.admin().runs(state.map(query::state).orElse(query));

    String chosen = paused ? PAUSED : state.map(Wording::word).orElse("");
    List<Model> states = new ArrayList<>(Visit.options(RunState.class, state));
    states.add(new Model().with("value", PAUSED).with("chosen", paused));
    Function<Object, String> link =
        id -> Links.to("runs", "job", job, "q", filter, "state", chosen, "before", id);
    return Visit.paged("runs", runs, visit::runRow, last -> link.apply(last.id()))
        .with("first", before == Long.MAX_VALUE ? "" : link.apply(""))
        .with("title", job.isEmpty() ? "Runs" : "Runs of " + job)
        .with("onlyJob", job)
        .with("q", filter)
        .with("states", states)
        .with("filtered", !(job + filter + chosen).isBlank() || before != Long.MAX_VALUE);
  }

  static Model run(Visit visit) {
    Admin admin = visit.admin();
    long id = visit.query().number("id");
    RunProgress progress = admin.progress(id).orElseThrow(() -> Refusal.missing("run " + id));
    RunInfo run = progress.run();
    List<TableProgress> tables = admin.tables(id, MAX_TABLES);
    Optional<JobInfo> job =
        run.state() == RunState.SUCCEEDED ? Optional.empty() : admin.findJob(run.job());
    List<StepInfo> steps = admin.steps(id);
    Optional<Model> workflow = StepPages.parent(visit, run);
    String taskRate = Formats.rate(progress.tasksPerSecond());
    return visit
        .runRow(run)
        .with("title", run.job() + " " + Formats.label(run))
        .with("id", id)
        .with("started", run.startedAt().isPresent())
        .with("over", run.state().isOver())
        .with("toRepeat", job.map(own -> own.isCommandLineSweep() && own.liveNodes() == 0))
        .with(
            "changes",
            HistoryPage.latest(visit, HistoryQuery.all().run(id), Links.to("history", "run", id)))
        .with("fireTime", Wording.utcTime(run.fireTime()))
        .with("actions", actions(run, workflow.isPresent()))
        .with("workflow", workflow)
        .with("flow", StepPages.flow(visit, id, steps))
        .with("progress", progress(progress).with("taskRate", taskRate))
        .with("counts", counts(progress))
        .list(
            "parameters",
            List.copyOf(run.parameters().entrySet()),
            entry -> Model.pair(entry.getKey(), entry.getValue()))
        .with("timeline", steps.isEmpty() ? TimelineChart.of(id, admin.timeline(id)) : "")
        .list("tables", tables, table -> table(run, table))
        .with("swept", progress.isSweep())
        .with("moreTables", tables.size() == MAX_TABLES)
        .list(
            "failures",
            admin.failures(id).stream()
                .filter(
                    group ->
                        steps.stream().noneMatch(step -> step.name().equals(group.firstTask())))
                .toList(),
            group -> failure(id, group))
        .list("badRows", admin.badRows(id, MAX_BAD_ROWS), row -> badRow(id, row))
        .with("badRowTotal", Wording.count(progress.badRows(), "row"));
  }

  /** A step's run is retried and paused through its workflow's. */
  private static List<Model> actions(RunInfo run, boolean step) {
    List<Model> actions = new ArrayList<>();
    if (!step && (run.state() == RunState.FAILED || run.state() == RunState.CANCELLED)) {
      actions.add(Action.RETRY.button(run.id()));
    }
    if (run.state().isOver() && run.startedAt().isPresent()) {
      actions.add(RepairForms.rerunButton(run.id(), ""));
    }
    if (!run.state().isOver() && !run.stopping()) {
      if (!step) {
        actions.add((run.paused() ? Action.RESUME_RUN : Action.PAUSE_RUN).button(run.id()));
      }
      actions.add(Action.CANCEL.button(run.id()));
    }
    return actions;
  }

  private static Model progress(Progress progress) {
    long ended = progress.totalTasks() - progress.waitingTasks() - progress.runningTasks();
    double failed = progress.failedTasks() / (double) Math.max(1, progress.totalTasks());
    return new Model()
        .with("percent", Wording.percent(progress.fraction()))
        .with("width", Formats.percent(progress.fraction()))
        .with("failedWidth", Formats.percent(Math.min(failed, 1 - progress.fraction())))
        .with("ended", Wording.number(ended))
        .with("total", Wording.number(progress.totalTasks()))
        .with("hasRows", progress.isSweep() && progress.rowsEstimated() > 0)
        .with("hasUnits", !progress.isSweep() && progress.rowsEstimated() > 0)
        .with("visited", Wording.number(progress.rowsVisited()))
        .with("changed", Wording.number(progress.rowsChanged()))
        .with("estimated", Wording.number(progress.rowsEstimated()))
        .with("rowRate", Formats.rate(progress.rowsPerSecond()))
        .with("left", progress.timeLeft().map(Wording::spacedDuration));
  }

  private static Model table(RunInfo run, TableProgress table) {
    return progress(table)
        .with("table", table.table())
        .with("unfinished", table.unfinished())
        .with("state", state(table, run))
        .with("href", Links.to("tasks", "run", run.id(), "table", table.table()));
  }

  private static String state(TableProgress table, RunInfo run) {
    if (table.failedTasks() > 0) {
      return "failed";
    }
    if (table.runningTasks() > 0) {
      return "running";
    }
    if (table.waitingTasks() > 0) {
      return run.paused() ? "paused" : "waiting";
    }
    if (table.cancelledTasks() > 0) {
      return "cancelled";
    }
    return table.unfinished().isPresent() ? "unfinished" : "succeeded";
  }

  private static List<Model> counts(RunProgress progress) {
    long id = progress.run().id();
    return List.of(
        count(id, TaskState.SUCCEEDED, progress.succeededTasks()),
        count(id, TaskState.RUNNING, progress.runningTasks()),
        count(id, TaskState.WAITING, progress.waitingTasks()),
        count(id, TaskState.FAILED, progress.failedTasks()),
        count(id, TaskState.CANCELLED, progress.cancelledTasks()));
  }

  private static Model count(long runId, TaskState state, long count) {
    return new Model()
        .with("state", Wording.word(state))
        .with("any", count)
        .with("count", Wording.number(count))
        .with("href", Links.to("tasks", "run", runId, "state", state));
  }

  private static Model failure(long runId, FailureGroup group) {
    return new Model()
        .with("error", group.pattern())
        .with("all", Links.to("tasks", "run", runId, "like", group.firstTaskId()))
        .with("count", Wording.count(group.count(), "task"))
        .with("several", group.count() > 1)
        .with("task", group.firstTask())
        .with("href", Links.task(runId, group.firstTaskId()));
  }

  private static Model badRow(long runId, BadRowInfo row) {
    return new Model()
        .with("task", row.task())
        .with("href", Links.task(runId, row.taskId()))
        .with("key", row.key())
        .with("error", row.error());
  }
}
