package dev.muster.dashboard;

import dev.muster.admin.AttemptInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskQuery;
import dev.muster.admin.TaskState;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** A run's tasks, and one task with its attempts. */
final class TaskPages {
  private TaskPages() {}

  static Model tasks(Visit visit) {
    RunInfo run = visit.run(visit.query().number("run"));
    String filter = visit.query().text("q");
    Optional<TaskState> state = visit.query().choice("state", TaskState.class);
    long after = visit.query().number("after", 0);
    TaskQuery query =
        TaskQuery.ofRun(run.id()).nameContains(filter).after(after).limit(Visit.PAGE_SIZE + 1);
    List<TaskInfo> tasks = visit.admin().tasks(state.map(query::state).orElse(query));
    String chosen = state.map(Wording::word).orElse("");
    Function<Object, String> link =
        id -> Links.to("tasks", "run", run.id(), "q", filter, "state", chosen, "after", id);
    return Visit.paged("tasks", tasks, TaskPages::row, last -> link.apply(last.id()))
        .with("first", after == 0 ? "" : link.apply(""))
        .with("title", "Tasks of " + run.job() + " " + Formats.label(run))
        .with("run", visit.runRow(run))
        .with("runId", run.id())
        .with("q", filter)
        .with("states", Visit.options(TaskState.class, state));
  }

  static Model task(Visit visit) {
    RunInfo run = visit.run(visit.query().number("run"));
    long id = visit.query().number("id");
    Optional<TaskInfo> found = visit.admin().findTask(run.id(), id);
    TaskInfo task = found.orElseThrow(() -> Refusal.missing("task " + id + " in run " + run.id()));
    String reported = Wording.number(task.done()) + " of " + Wording.number(task.total());
    return row(task)
        .with("title", task.name())
        .with("run", visit.runRow(run))
        .with("runId", run.id())
        .with("losses", task.losses())
        .with("due", task.dueAt().map(visit::time))
        .with("reported", task.total() == 0 ? "" : reported)
        .list("attempts", visit.admin().attempts(run.id(), id), attempt -> attempt(visit, attempt));
  }

  private static Model row(TaskInfo task) {
    return new Model()
        .with("name", task.name())
        .with("href", Links.task(task.runId(), task.id()))
        .with("state", Wording.word(task.state()))
        .with("node", task.node())
        .with("failures", task.failures())
        .with("took", task.duration().map(Wording::spacedDuration))
        .with("error", task.error())
        .with("shortError", task.error().map(error -> Texts.cut(error, 160)));
  }

  private static Model attempt(Visit visit, AttemptInfo attempt) {
    return new Model()
        .with("state", Wording.word(attempt.outcome()))
        .with("node", attempt.node())
        .with("when", visit.time(attempt.startedAt()))
        .with("took", Wording.spacedDuration(attempt.duration()))
        .with("error", attempt.error())
        .with("trace", attempt.stackTrace());
  }
}
