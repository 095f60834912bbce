package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.WaitReason;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Span;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code muster follow}. */
@Command(
    name = "follow",
    description = "Show one task's name, such as a tenant's, through a workflow's steps.")
public final class FollowCommand extends ClusterCommand {
  @Parameters(index = "0", paramLabel = "RUN", description = "The workflow's run.")
  long run;

  @Parameters(index = "1", paramLabel = "TASK", description = "The task's name.")
  String task = "";

  @Override
  Exit run(Session session) {
    Admin admin = withRun(session, run);
    long workflow = admin.workflowOf(run).orElse(run);
    Map<String, TaskInfo> tasks = admin.follow(workflow, task);
    if (tasks.isEmpty()) {
      throw new MusterException(
          "no step of run %s has a task %s; 'muster status %s' lists its steps, if it has any"
              .formatted(workflow, Texts.quote(task), workflow));
    }
    Grid grid = new Grid("STEP", "STATE", "RUN>", "ID>", "TOOK>", "NOTE");
    tasks.forEach(
        (step, found) ->
            grid.row(
                step,
                Span.state(Wording.word(found.state())),
                found.runId(),
                found.id(),
                found.duration().map(Wording::duration).orElse(""),
                found.waitReason().map(WaitReason::text).or(found::error).orElse("")));
    return show(
        JsonShapes.array(
            List.copyOf(tasks.entrySet()),
            found -> JsonShapes.task(found.getValue()).put("step", found.getKey())),
        grid::print);
  }
}
