package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.admin.WaitReason;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Span;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Wording;
import dev.muster.job.RunState;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "runs", description = "List runs, newest first.")
public final class RunsCommand extends ClusterCommand {
  @Parameters(arity = "0..1", paramLabel = "JOB", description = "Only this job's runs.")
  @Nullable String job;

  @Option(
      names = "--state",
      paramLabel = "STATE",
      description =
          "Only waiting, planning, running, succeeded, failed, cancelled or skipped runs.")
  @Nullable RunState state;

  @Option(
      names = {"-n", "--limit"},
      paramLabel = "N",
      description = "How many, up to 10000. Default: 20.")
  int limit = 20;

  @Option(
      names = "--before",
      paramLabel = "RUN",
      description = "Only runs with a lower id, for the next page.")
  long before = Long.MAX_VALUE;

  @Option(
      names = "--name",
      paramLabel = "TEXT",
      description = "Only runs whose job's name holds this.")
  String name = "";

  @Option(names = "--paused", description = "Only open runs that are paused, or whose job is.")
  boolean paused;

  private record Listed(String scheduler, RunInfo run) {}

  @Override
  Exit run(Session session) {
    RunQuery page = RunQuery.all().limit(limit).before(before).jobContains(name).pausedOnly(paused);
    RunQuery ofState = state == null ? page : page.state(state);
    RunQuery query = job == null ? ofState : ofState.job(job);
    List<Admin> admins = job == null ? all(session) : List.of(withJob(session, job));
    List<Listed> runs =
        admins.stream()
            .flatMap(
                admin -> admin.runs(query).stream().map(run -> new Listed(admin.scheduler(), run)))
            .sorted((a, b) -> Long.compare(b.run().id(), a.run().id()))
            .limit(limit)
            .toList();
    return show(
        JsonShapes.array(runs, listed -> JsonShapes.run(listed.scheduler(), listed.run())),
        () -> print(runs, admins.size() > 1));
  }

  private void print(List<Listed> runs, boolean several) {
    if (runs.isEmpty()) {
      Terminal.print("No runs.");
      return;
    }
    Grid grid =
        new Grid("RUN>", "SCHEDULER", "JOB", "STATE", "CAUSE", "STARTED", "TOOK>", "REASON");
    for (Listed listed : runs) {
      RunInfo run = listed.run();
      grid.row(
          run.id(),
          several ? listed.scheduler() : "",
          run.job(),
          Span.state(run),
          Wording.word(run.cause()),
          run.startedAt().map(Wording::time).orElse("-"),
          run.startedAt().isEmpty() ? "-" : Wording.duration(run.duration()),
          run.reason().or(() -> run.waitReason().map(WaitReason::text)).orElse(""));
    }
    grid.print();
    if (runs.size() == limit) {
      Terminal.note("For older runs, add --before " + runs.get(limit - 1).run().id());
    }
  }
}
