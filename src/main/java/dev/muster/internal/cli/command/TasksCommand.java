package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.admin.AttemptInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskQuery;
import dev.muster.admin.TaskState;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.LibraryMessages;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.cli.output.Wording;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "tasks", description = "List a run's tasks, or one task's attempts.")
public final class TasksCommand extends ClusterCommand {
  private static final int MAX_ERROR = 100;

  @Parameters(index = "0", paramLabel = "RUN", description = "The run's id.")
  long run;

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
    Admin admin = withRun(session, run);
    if (task != null) {
      showOne(admin, task);
    } else {
      TaskQuery query = TaskQuery.ofRun(run).nameContains(name).after(after).limit(limit);
      List<TaskInfo> tasks = admin.tasks(state == null ? query : query.state(state));
      show(() -> JsonShapes.array(tasks, JsonShapes::task), () -> print(tasks));
    }
    return Exit.DONE;
  }

  private void showOne(Admin admin, long id) {
    TaskInfo found =
        admin
            .findTask(run, id)
            .orElseThrow(
                () ->
                    new MusterException(
                        "run %s has no task %s; 'muster tasks %s' lists them"
                            .formatted(run, id, run)));
    List<AttemptInfo> attempts = admin.attempts(run, id);
    show(
        () ->
            JsonShapes.task(found).set("attempts", JsonShapes.array(attempts, JsonShapes::attempt)),
        () -> {
          grid(List.of(found)).print();
          for (AttemptInfo attempt : attempts) {
            Terminal.print("");
            Terminal.print(
                List.of(
                    Terminal.Span.plain(
                        Wording.time(attempt.startedAt()) + " on " + attempt.node() + ": "),
                    Wording.state(Wording.word(attempt.outcome())),
                    Terminal.Span.plain(", " + Wording.duration(attempt.duration()))));
            attempt
                .stackTrace()
                .or(attempt::error)
                .orElse("")
                .lines()
                .forEach(line -> Terminal.print("  " + line.replace("\t", "  ")));
          }
        });
  }

  private void print(List<TaskInfo> tasks) {
    if (tasks.isEmpty()) {
      Terminal.print("No tasks.");
      return;
    }
    grid(tasks).print();
    if (tasks.size() == limit) {
      Terminal.note("For more tasks, add --after " + tasks.get(limit - 1).id());
    }
  }

  private static Grid grid(List<TaskInfo> tasks) {
    Grid grid =
        new Grid(
            "TASK>", "NAME", "STATE", "NODE", "TOOK>", "DONE>", "FAILURES>", "LOSSES>", "ERROR");
    for (TaskInfo task : tasks) {
      grid.row(
          task.id(),
          task.name(),
          Wording.state(Wording.word(task.state())),
          task.node().orElse("-"),
          task.duration().map(Wording::duration).orElse("-"),
          task.total() == 0 ? "" : Wording.number(task.done()) + "/" + Wording.number(task.total()),
          task.failures() == 0 ? "" : task.failures(),
          task.losses() == 0 ? "" : task.losses(),
          task.error().map(error -> Texts.cut(LibraryMessages.plain(error), MAX_ERROR)).orElse(""));
    }
    return grid;
  }
}
