package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.admin.Admin;
import dev.muster.admin.JobProblem;
import dev.muster.admin.JobProblem.Kind;
import dev.muster.internal.admin.AlertRule;
import dev.muster.internal.admin.ProblemView;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Span;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "check", description = "Exit with 1 if a job has failed, is late or has no node.")
public final class CheckCommand extends ClusterCommand {
  @Option(
      names = "--overdue",
      paramLabel = "DURATION",
      description = "How late a run may start. Default: the application's, or 5m.")
  @Nullable Duration overdue;

  @Option(
      names = "--too-long",
      paramLabel = "DURATION",
      description =
          "How long a run may take. Default: the application's, or three times its recent runs.")
  @Nullable Duration tooLong;

  @Option(
      names = "--backlog",
      paramLabel = "DURATION",
      description = "How long a queue's task may be due. Default: the application's, or 15m.")
  @Nullable Duration backlog;

  private record Listed(String scheduler, JobProblem problem) {}

  @Override
  Exit run(Session session) {
    List<Admin> admins = all(session);
    if (admins.isEmpty()) {
      throw new MusterException(
          "no node has ever joined, so there is nothing to check; is --schema right?");
    }
    List<AlertRule> rules =
        Stream.of(
                rule(Kind.OVERDUE, overdue),
                rule(Kind.TOO_LONG, tooLong),
                rule(Kind.BACKLOG, backlog))
            .flatMap(Optional::stream)
            .toList();
    List<Listed> problems = new ArrayList<>();
    for (Admin admin : admins) {
      ProblemView view = new ProblemView(session.sql().forScheduler(admin.scheduler()));
      view.read(view.rules(rules))
          .forEach(problem -> problems.add(new Listed(admin.scheduler(), problem)));
    }
    show(JsonShapes.array(problems, CheckCommand::json), () -> print(problems, admins.size() > 1));
    return problems.isEmpty() ? Exit.DONE : Exit.FAILED;
  }

  private static Optional<AlertRule> rule(Kind kind, @Nullable Duration given) {
    return Optional.ofNullable(given).map(limit -> new AlertRule("", kind, Optional.of(limit)));
  }

  private static JsonNode json(Listed listed) {
    JobProblem problem = listed.problem();
    return JsonShapes.object()
        .put("scheduler", listed.scheduler())
        .put("job", problem.job())
        .put("kind", Wording.word(problem.kind()))
        .put(
            "runId", problem.runId().isPresent() ? Long.valueOf(problem.runId().getAsLong()) : null)
        .put("text", problem.text());
  }

  private static void print(List<Listed> problems, boolean several) {
    if (problems.isEmpty()) {
      Terminal.print("Nothing is wrong.");
      return;
    }
    Grid grid = new Grid("SCHEDULER", "JOB", "PROBLEM", "RUN>", "DETAIL");
    for (Listed listed : problems) {
      JobProblem problem = listed.problem();
      grid.row(
          several ? listed.scheduler() : "",
          problem.job(),
          new Span(Wording.word(problem.kind()).replace('_', ' '), Span.Tone.BAD),
          problem.runId().isPresent() ? problem.runId().getAsLong() : "",
          problem.text());
    }
    grid.print();
  }
}
