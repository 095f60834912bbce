package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.MemberInfo;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.job.MusterException;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that make one change to a job, a run or a node. */
public final class ControlCommands {
  private ControlCommands() {}

  /** A command whose result is that it was done. */
  abstract static class Control extends ClusterCommand {
    final Exit done(Admin admin, String kind, Object target, String message) {
      String action = getClass().getAnnotation(Command.class).name();
      ObjectNode shape = JsonShapes.object().put("action", action);
      return show(shape.put("scheduler", admin.scheduler()).putPOJO(kind, target), message);
    }
  }

  /** What pausing and resuming share. */
  abstract static class JobOrRun extends Control {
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

    @Override
    final Exit run(Session session) {
      boolean pause = this instanceof Pause;
      String verb = pause ? "Paused " : "Resumed ";
      if (run != null && job == null) {
        Admin admin = withRun(session, run);
        LongConsumer change = pause ? admin::pauseRun : admin::resumeRun;
        change.accept(run);
        return done(admin, "run", run, verb + "run " + run + ".");
      }
      if (job == null || run != null) {
        throw new IllegalArgumentException("give either a job's name or --run ID");
      }
      if (job.matches("\\d+") && session.schedulers().withJob(job).isEmpty()) {
        throw new MusterException(
            "there is no job '%s'; for the run, write --run %s".formatted(job, job));
      }
      Admin admin = withJob(session, job);
      Consumer<String> change = pause ? admin::pauseJob : admin::resumeJob;
      change.accept(job);
      return done(admin, "job", job, verb + "job " + job + ".");
    }
  }

  @Command(name = "pause", description = "Pause a job or a run until it is resumed.")
  public static final class Pause extends JobOrRun {}

  @Command(name = "resume", description = "Resume a paused job or run.")
  public static final class Resume extends JobOrRun {}

  @Command(name = "cancel", description = "Cancel a run's waiting tasks and stop its running ones.")
  public static final class Cancel extends Control {
    @Parameters(paramLabel = "RUN", description = "The run's id.")
    long run;

    @Override
    Exit run(Session session) {
      Admin admin = withRun(session, run);
      admin.cancel(run);
      return done(
          admin, "run", run, "Cancelled run " + run + ". It closes once its tasks have stopped.");
    }
  }

  @Command(
      name = "retry",
      description = "Reopen a failed or cancelled run, or retry a queue's failed tasks.")
  public static final class Retry extends SettleCommand {
    @Parameters(
        index = "0",
        paramLabel = "RUN|QUEUE",
        description = "A run's id, or a queue's name.")
    String target = "";

    @Mixin WaitOptions waiting = new WaitOptions();

    @Override
    Exit run(Session session) {
      if (namesTasks() || namesQueue(session, target)) {
        if (waiting.wait || waiting.timeout != null) {
          throw new IllegalArgumentException(
              "a queue never ends, so it cannot be waited for; leave out --wait and --timeout");
        }
        return settle(session, target, true);
      }
      long run = runId(target);
      Admin admin = withRun(session, run);
      admin.retry(run);
      return waiting.follow(this, session, admin, admin.run(run), "Reopened run " + run + ".");
    }
  }

  @Command(name = "discard", description = "Give up on a queue's failed tasks.")
  public static final class Discard extends SettleCommand {
    @Parameters(index = "0", paramLabel = "QUEUE", description = "The queue's name.")
    String queue = "";

    @Override
    Exit run(Session session) {
      return settle(session, queue, false);
    }
  }

  @Command(name = "drain", description = "Make a node hand back its tasks and claim no more.")
  public static final class Drain extends Control {
    @Parameters(paramLabel = "NODE", description = "The node's name, as status shows it.")
    String node = "";

    @Override
    Exit run(Session session) {
      Admin admin = withNode(session, node);
      admin.drain(node);
      if (admin.cluster().members().stream()
          .noneMatch(other -> other.live() && other.state() != MemberInfo.State.DRAINING)) {
        Terminal.note(
            "That was the last node that took work. Nothing will run until another is started.");
      }
      return done(admin, "node", node, "Draining " + node + ".");
    }
  }

  @Command(
      name = "remove",
      description = "Remove a job that no node has, and cancel its open runs.")
  public static final class Remove extends Control {
    @Parameters(paramLabel = "JOB", description = "The job's name.")
    String job = "";

    @Override
    Exit run(Session session) {
      Admin admin = withJob(session, job);
      admin.removeJob(job);
      return done(admin, "job", job, "Removed job " + job + ".");
    }
  }
}
