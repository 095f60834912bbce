package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.admin.Admin;
import dev.muster.admin.TaskLogLine;
import dev.muster.admin.TaskState;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Span;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "log", description = "Print what a task's attempts logged.")
public final class LogCommand extends ClusterCommand {
  private static final long POLL_MILLIS = 500;
  private static final int MAX_LINES = 10_000;

  @Parameters(index = "0", paramLabel = "RUN", description = "The run's id.")
  long run;

  @Parameters(
      index = "1",
      paramLabel = "TASK",
      description = "The task's id, as 'muster tasks RUN' shows it.")
  long task;

  @Option(
      names = {"-f", "--follow"},
      description = "Go on until the task has ended.")
  boolean follow;

  @Option(
      names = {"-n", "--limit"},
      paramLabel = "N",
      description = "How many of the last lines, up to 10000. Default: 1000.")
  int limit = 1_000;

  private long token;
  private long number;

  @Override
  Exit run(Session session) throws InterruptedException {
    if (follow && json) {
      throw new IllegalArgumentException("--follow has no end for --json to print; leave one out");
    }
    Admin admin = withRun(session, run);
    String absent = "run %s has no task %s; 'muster tasks %s' lists them".formatted(run, task, run);
    if (admin.findTask(run, task).isEmpty()) {
      throw new MusterException(absent);
    }
    // One line more tells whether there are older ones. A limit that is refused goes as it is.
    List<TaskLogLine> read =
        admin.taskLog(run, task, limit > 0 && limit < MAX_LINES ? limit + 1 : limit);
    List<TaskLogLine> lines = read.subList(Math.max(0, read.size() - limit), read.size());
    if (read.size() > limit || read.size() == MAX_LINES) {
      markOlderLines();
    }
    show(JsonShapes.array(lines, LogCommand::json), () -> lines.forEach(this::print));
    // A successful attempt's last lines may be saved just after it.
    for (int quiet = 0; follow && quiet < 3; quiet = isOpen(admin) ? 0 : quiet + 1) {
      Thread.sleep(POLL_MILLIS);
      admin.taskLog(run, task, MAX_LINES).forEach(this::print);
    }
    if (token == 0 && !json) {
      Terminal.note("The task has logged nothing.");
    }
    return Exit.DONE;
  }

  /** The lines' numbers show a gap within an attempt, but not that whole attempts are missing. */
  private void markOlderLines() {
    String mark =
        limit == MAX_LINES
            ? "-- any older lines left out"
            : "-- older lines left out; add --limit " + MAX_LINES + " for more";
    if (json) {
      Terminal.note(mark);
    } else {
      Terminal.print(Span.heading(mark));
    }
  }

  private boolean isOpen(Admin admin) {
    return admin
        .findTask(run, task)
        .filter(found -> found.state() == TaskState.WAITING || found.state() == TaskState.RUNNING)
        .isPresent();
  }

  /** Passes over a line that has been printed. */
  private void print(TaskLogLine line) {
    if (line.token() < token || (line.token() == token && line.number() <= number)) {
      return;
    }
    if (line.token() > token) {
      if (token > 0) {
        Terminal.print(Span.heading("-- the next attempt"));
      }
      token = line.token();
      number = 0;
    }
    if (line.number() > number + 1) {
      Terminal.print(
          Span.heading("-- " + Wording.count(line.number() - number - 1, "line") + " left out"));
    }
    number = line.number();
    (Wording.time(line.at()) + "  " + line.text())
        .lines()
        .forEach(part -> Terminal.print(part.replace("\t", "    ")));
  }

  private static JsonNode json(TaskLogLine line) {
    return JsonShapes.object()
        .put("token", line.token())
        .put("number", line.number())
        .put("at", line.at().toString())
        .put("text", line.text());
  }
}
