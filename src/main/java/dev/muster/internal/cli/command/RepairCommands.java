package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.RerunRequest;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import dev.muster.job.Run;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that change what a finished run has done. */
public final class RepairCommands {
  private RepairCommands() {}

  /** {@code muster rerun}. */
  @Command(
      name = "rerun",
      description = "Apply a finished run's work again: all of it, a step, or some tasks.")
  public static final class Rerun extends ClusterCommand {
    @Parameters(paramLabel = "RUN", description = "The run's id.")
    long run;

    @Option(names = "--step", paramLabel = "NAME", description = "Only this step of a workflow.")
    @Nullable String step;

    @Option(names = "--task", paramLabel = "NAME", description = "Only this task. May be repeated.")
    List<String> tasks = new ArrayList<>();

    @Option(names = "--following", description = "Also apply again what follows from it.")
    boolean following;

    @Option(names = "--reason", paramLabel = "TEXT", description = "Why, for the history.")
    @Nullable String reason;

    @Mixin ConsentOptions consent = new ConsentOptions();
    @Mixin WaitOptions waiting = new WaitOptions();

    @Override
    Exit run(Session session) {
      Admin admin = withRun(session, run);
      RerunRequest request = RerunRequest.of(run).following(following);
      request = step == null ? request : request.step(step);
      request = tasks.isEmpty() ? request : request.tasks(tasks);
      request = reason == null ? request : request.reason(reason);
      ObjectNode shape = JsonShapes.object().put("scheduler", admin.scheduler()).put("run", run);
      ObjectNode again = shape.putObject("succeededTasks");
      Grid grid = new Grid("RUNS AGAIN", "TASKS THAT HAD SUCCEEDED>");
      admin
          .previewRerun(request)
          .forEach(
              (job, count) -> {
                again.put(job, count);
                grid.row(job, Wording.number(count));
              });
      if (!consent.given(this, grid::print, "Apply this work again?")) {
        return show(shape, "Nothing was run.");
      }
      Run reopened = admin.rerun(request);
      return waiting.follow(this, session, admin, reopened, "Reopened run " + reopened.id() + ".");
    }
  }

  /** {@code muster mark-done}. */
  @Command(
      name = "mark-done",
      description = "Take failed tasks of a finished run for done, and run what they held up.")
  public static final class MarkDone extends ClusterCommand {
    @Parameters(index = "0", paramLabel = "RUN", description = "The run's id.")
    long run;

    @Parameters(
        index = "1..*",
        arity = "1..*",
        paramLabel = "TASK",
        description = "The tasks' names.")
    List<String> tasks = new ArrayList<>();

    @Option(
        names = "--step",
        paramLabel = "NAME",
        description = "The step of a workflow that they are in.")
    @Nullable String step;

    @Option(
        names = "--reason",
        required = true,
        paramLabel = "TEXT",
        description = "Why, for the history.")
    String reason = "";

    @Mixin WaitOptions waiting = new WaitOptions();

    @Override
    Exit run(Session session) {
      Admin admin = withRun(session, run);
      long whole = admin.workflowOf(run).orElse(run);
      admin.markDone(
          step == null ? run : runOf(admin, whole, Checks.name("step name", step)), tasks, reason);
      return waiting.follow(
          this, session, admin, admin.run(whole), "Marked " + Wording.names(tasks) + " as done.");
    }

    private static long runOf(Admin admin, long workflow, String name) {
      return admin.steps(workflow).stream()
          .filter(found -> found.name().equals(name))
          .flatMapToLong(found -> found.runId().stream())
          .findFirst()
          .orElseThrow(
              () ->
                  new MusterException(
                      "run %s has no step %s that has started; 'muster status %s' lists its steps"
                          .formatted(workflow, Texts.quote(name), workflow)));
    }
  }
}
