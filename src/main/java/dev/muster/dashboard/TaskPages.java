package dev.muster.dashboard;

import dev.muster.admin.AttemptInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskLogLine;
import dev.muster.admin.TaskQuery;
import dev.muster.admin.TaskState;
import dev.muster.admin.WaitReason;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A run's tasks, and one task with its attempts. */
final class TaskPages {
  private static final int MAX_LINES = 2_000;
  private static final DateTimeFormatter CLOCK =
      DateTimeFormatter.ofPattern("HH:mm:ss.SSS", Locale.ROOT).withZone(ZoneOffset.UTC);

  private TaskPages() {}

  static Model tasks(Visit visit) {
    RunInfo run = visit.run(visit.query().number("run"));
    String filter = visit.query().text("q");
    Optional<TaskState> state = visit.query().choice("state", TaskState.class);
    long after = visit.query().number("after", 0);
    TaskQuery query =
        TaskQuery.ofRun(run.id()).nameContains(filter).after(after).limit(Visit.PAGE_SIZE + 1);
    String table = visit.query().text("table");
    long like = visit.query().number("like", 0);
    query = table.isEmpty() ? query : query.table(table);
    query = like == 0 ? query : query.failedLike(like);
    List<TaskInfo> tasks = visit.admin().tasks(state.map(query::state).orElse(query));
    String chosen = state.map(Wording::word).orElse("");
    Function<Object, String> link =
        id ->
            Links.to(
                "tasks",
                "run",
                run.id(),
                "table",
                table,
                "like",
                like == 0 ? "" : like,
                "q",
                filter,
                "state",
                chosen,
                "after",
                id);
    return Visit.paged(
            "tasks",
            tasks,
            task -> row(task).with("id", run.isQueue() ? task.id() : 0),
            last -> link.apply(last.id()))
        .with("first", after == 0 ? "" : link.apply(""))
        .with("title", "Tasks of " + run.job() + " " + Formats.label(run))
        .with("run", visit.runRow(run))
        .with("runId", run.id())
        .with("q", filter)
        .with("table", table)
        .with("like", like)
        .with("states", Visit.options(TaskState.class, state));
  }

  static Model task(Visit visit) {
    RunInfo run = visit.run(visit.query().number("run"));
    long id = visit.query().number("id");
    Optional<TaskInfo> found = visit.admin().findTask(run.id(), id);
    TaskInfo task = found.orElseThrow(() -> Refusal.missing("task " + id + " in run " + run.id()));
    String reported = Wording.number(task.done()) + " of " + Wording.number(task.total());
    List<TaskLogLine> lines = visit.admin().taskLog(run.id(), id, MAX_LINES);
    Map<Long, List<TaskLogLine>> logs =
        lines.stream()
            .collect(Collectors.groupingBy(TaskLogLine::token, TreeMap::new, Collectors.toList()));
    List<Model> attempts = new ArrayList<>();
    for (AttemptInfo attempt : visit.admin().attempts(run.id(), id)) {
      attempts.add(
          attempt(visit, attempt)
              .list(
                  "log", log(Objects.requireNonNullElse(logs.remove(attempt.token()), List.of()))));
    }
    return row(task)
        .with("title", task.name())
        .with(
            "actions",
            run.isQueue() && task.state() == TaskState.FAILED
                ? QueuePages.buttons(run.id(), id)
                : RepairForms.taskActions(visit, run, task))
        .with(
            "olderLines",
            lines.size() == MAX_LINES ? "muster log %s %s -n 10000".formatted(run.id(), id) : "")
        .list("unlisted", List.copyOf(logs.values()), own -> new Model().list("log", log(own)))
        .with("run", visit.runRow(run))
        .with("runId", run.id())
        .with(
            "followHref",
            visit.admin().workflowOf(run.id()).stream()
                .mapToObj(workflow -> Links.to("run", "id", workflow, "follow", task.name()))
                .findFirst())
        .with("losses", task.losses())
        .with("due", task.dueAt().map(visit::time))
        .with("reported", task.total() == 0 ? "" : reported)
        .list("attempts", attempts);
  }

  static Model row(TaskInfo task) {
    return new Model()
        .with("name", task.name())
        .with("href", Links.task(task.runId(), task.id()))
        .with("state", Wording.word(task.state()))
        .with("group", task.group())
        .with("node", task.node())
        .with("failures", task.failures())
        .with("took", task.duration().map(Wording::spacedDuration))
        .with("waits", task.waitReason().map(WaitReason::text))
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

  private static List<Model> log(List<TaskLogLine> lines) {
    List<Model> rows = new ArrayList<>();
    long last = 0;
    for (TaskLogLine line : lines) {
      long gap = line.number() - last - 1;
      rows.add(
          new Model()
              .with("gap", gap == 0 ? "" : Wording.count(gap, "line"))
              .with("clock", CLOCK.format(line.at()))
              .with("text", line.text()));
      last = line.number();
    }
    return rows;
  }
}
