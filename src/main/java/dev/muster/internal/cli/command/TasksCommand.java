package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.admin.AttemptInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskQuery;
import dev.muster.admin.TaskState;
import dev.muster.admin.WaitReason;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.LibraryMessages;
import dev.muster.internal.cli.output.Span;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.cli.sweep.SweepLedger;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "tasks", description = "List a run's or a queue's tasks, or one task's attempts.")
public final class TasksCommand extends ClusterCommand {
  private static final int MAX_ERROR = 100;

  @Parameters(index = "0", paramLabel = "RUN|QUEUE", description = "A run's id, or a queue's name.")
  String target = "";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "TASK",
      description = "A task's id, for its attempts and stack traces.")
  @Nullable Long task;

  @Option(
      names = "--state",
      paramLabel = "STATE",
      description = "Only waiting, running, succeeded, failed or cancelled tasks.")
  @Nullable TaskState state;

  @Option(names = "--name", paramLabel = "TEXT", description = "Only tasks whose name holds this.")
  String name = "";

  @Option(
      names = "--table",
      paramLabel = "TABLE",
      description = "Only this table's tasks, named as 'muster status RUN' names it.")
  @Nullable String table;

  @Option(
      names = "--like",
      paramLabel = "TASK",
      description = "Only the tasks that failed with the same error as this one.")
  @Nullable Long like;

  @Option(
      names = {"-n", "--limit"},
      paramLabel = "N",
      description = "How many, up to 10000. Default: 100.")
  int limit = 100;

  @Option(
      names = "--after",
      paramLabel = "TASK",
      description = "Only tasks with a higher id, for the next page.")
  long after;

  @Override
  Exit run(Session session) {
    long run =
        namesQueue(session, target)
            ? QueueIds.run(withQueue(session, target).scheduler(), target)
            : runId(target);
    Admin admin = withRun(session, run);
    boolean ofCommandLine = SweepLedger.isRecorded(session, admin, admin.run(run).job());
    if (task == null) {
      TaskQuery query = TaskQuery.ofRun(run).nameContains(name).after(after).limit(limit);
      query = table == null ? query : query.table(TypedValues.bare(table));
      query = like == null ? query : query.failedLike(like);
      List<TaskInfo> tasks = admin.tasks(state == null ? query : query.state(state));
      return show(JsonShapes.array(tasks, JsonShapes::task), () -> print(tasks, ofCommandLine));
    }
    String absent = "run %s has no task %s; 'muster tasks %s' lists them".formatted(run, task, run);
    TaskInfo found = admin.findTask(run, task).orElseThrow(() -> new MusterException(absent));
    List<AttemptInfo> attempts = admin.attempts(run, found.id());
    return show(
        JsonShapes.task(found).set("attempts", JsonShapes.array(attempts, JsonShapes::attempt)),
        () -> {
          grid(List.of(found), ofCommandLine).print();
          attempts.forEach(TasksCommand::print);
        });
  }

  private static void print(AttemptInfo attempt) {
    Terminal.print("");
    Terminal.print(
        Wording.time(attempt.startedAt()) + " on " + attempt.node() + ": ",
        Span.state(Wording.word(attempt.outcome())),
        ", " + Wording.duration(attempt.duration()));
    String trace = attempt.stackTrace().or(attempt::error).orElse("");
    trace.lines().forEach(line -> Terminal.print("  " + line.replace("\t", "  ")));
  }

  private void print(List<TaskInfo> tasks, boolean ofCommandLine) {
    if (tasks.isEmpty()) {
      Terminal.print("No tasks.");
      return;
    }
    grid(tasks, ofCommandLine).print();
    if (tasks.size() == limit) {
      Terminal.note("For more tasks, add --after " + tasks.get(limit - 1).id());
    }
  }

  private static Grid grid(List<TaskInfo> tasks, boolean ofCommandLine) {
    Grid grid =
        new Grid(
            "TASK>",
            "NAME",
            "GROUP",
            "STATE",
            "NODE",
            "TOOK>",
            "DONE>",
            "FAILURES>",
            "LOSSES>",
            "WAITS BECAUSE",
            "ERROR");
    for (TaskInfo task : tasks) {
      grid.row(
          task.id(),
          task.name(),
          task.group().orElse(""),
          Span.state(Wording.word(task.state())),
          task.node().orElse("-"),
          task.duration().map(Wording::duration).orElse("-"),
          task.total() == 0 ? "" : Wording.number(task.done()) + "/" + Wording.number(task.total()),
          task.failures() == 0 ? "" : task.failures(),
          task.losses() == 0 ? "" : task.losses(),
          task.waitReason().map(WaitReason::text).orElse(""),
          Texts.cut(LibraryMessages.plain(task.error().orElse(""), ofCommandLine), MAX_ERROR));
    }
    return grid;
  }
}
