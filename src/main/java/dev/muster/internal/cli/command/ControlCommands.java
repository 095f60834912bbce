package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.job.MusterException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that make one change to a job, a run or a node. */
public final class ControlCommands {
  private ControlCommands() {}

  private static Exit report(
      BaseCommand command, String action, Admin admin, String kind, Object target, String message) {
    command.show(
        () ->
            JsonShapes.object()
                .put("action", action)
                .put("scheduler", admin.scheduler())
                .putPOJO(kind, target),
        () -> Terminal.print(message));
    return Exit.DONE;
  }

  /** What pausing and resuming share. */
  abstract static class JobOrRun extends ClusterCommand {
    @Parameters(
        arity = "0..1",
        paramLabel = "JOB",
        description = "The job: its schedule and all its runs.")
    @Nullable String job;

    @Option(
        names = "--run",
        paramLabel = "RUN",
        description = "One run, by its id, in place of a job.")
    @Nullable Long run;

    final Exit setPaused(Session session, boolean paused) {
      String action = paused ? "pause" : "resume";
      String done = paused ? "Paused " : "Resumed ";
      if (run != null && job == null) {
        Admin admin = withRun(session, run);
        if (paused) {
          admin.pauseRun(run);
        } else {
          admin.resumeRun(run);
        }
        return report(this, action, admin, "run", run, done + "run " + run + ".");
      }
      if (job == null || run != null) {
        throw new IllegalArgumentException("give either a job's name or --run ID");
      }
      if (job.matches("\\d+") && session.schedulers().withJob(job).isEmpty()) {
        throw new MusterException(
            "there is no job '%s'; for the run, write --run %s".formatted(job, job));
      }
      Admin admin = withJob(session, job);
      if (paused) {
        admin.pauseJob(job);
      } else {
        admin.resumeJob(job);
      }
      return report(this, action, admin, "job", job, done + "job " + job + ".");
    }
  }

  @Command(name = "pause", description = "Pause a job or a run until it is resumed.")
  public static final class Pause extends JobOrRun {
    @Override
    Exit run(Session session) {
      return setPaused(session, true);
    }
  }

  @Command(name = "resume", description = "Resume a paused job or run.")
  public static final class Resume extends JobOrRun {
    @Override
    Exit run(Session session) {
      return setPaused(session, false);
    }
  }

  @Command(name = "cancel", description = "Cancel a run's waiting tasks and stop its running ones.")
  public static final class Cancel extends ClusterCommand {
    @Parameters(paramLabel = "RUN", description = "The run's id.")
    long run;

    @Override
    Exit run(Session session) {
      Admin admin = withRun(session, run);
      admin.cancel(run);
      return report(
          this,
          "cancel",
          admin,
          "run",
          run,
          "Cancelled run " + run + ". It closes once its tasks have stopped.");
    }
  }

  @Command(
      name = "retry",
      description = "Reopen a failed or cancelled run for its unfinished tasks.")
  public static final class Retry extends ClusterCommand {
    @Parameters(paramLabel = "RUN", description = "The run's id.")
    long run;

    @Mixin WaitOptions waiting = new WaitOptions();

    @Override
    Exit run(Session session) {
      Admin admin = withRun(session, run);
      admin.retry(run);
      return waiting.follow(this, admin, admin.run(run), "Reopened run " + run + ".");
    }
  }

  @Command(name = "drain", description = "Make a node hand back its tasks and claim no more.")
  public static final class Drain extends ClusterCommand {
    @Parameters(paramLabel = "NODE", description = "The node's name, as status shows it.")
    String node = "";

    @Override
    Exit run(Session session) {
      Admin admin = withNode(session, node);
      admin.drain(node);
      return report(this, "drain", admin, "node", node, "Draining " + node + ".");
    }
  }

  @Command(
      name = "remove",
      description = "Remove a job that no node has, and cancel its open runs.")
  public static final class Remove extends ClusterCommand {
    @Parameters(paramLabel = "JOB", description = "The job's name.")
    String job = "";

    @Override
    Exit run(Session session) {
      Admin admin = withJob(session, job);
      admin.removeJob(job);
      return report(this, "remove", admin, "job", job, "Removed job " + job + ".");
    }
  }
}
