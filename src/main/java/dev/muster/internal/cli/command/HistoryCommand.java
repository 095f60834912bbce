package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.admin.Admin;
import dev.muster.admin.HistoryEntry;
import dev.muster.admin.HistoryQuery;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Wording;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "history",
    description = "List who changed what, and the nodes that joined, left or died.")
public final class HistoryCommand extends ClusterCommand {
  @Parameters(
      arity = "0..1",
      paramLabel = "JOB",
      description = "Only what was done to this job and its runs.")
  @Nullable String job;

  @Option(names = "--run", paramLabel = "RUN", description = "Only what was done to this run.")
  @Nullable Long run;

  @Option(
      names = {"-n", "--limit"},
      paramLabel = "N",
      description = "How many, up to 10000. Default: 50.")
  int limit = 50;

  @Option(
      names = "--before",
      paramLabel = "ID",
      description = "Only entries with a lower id, for the next page.")
  long before = Long.MAX_VALUE;

  private record Listed(String scheduler, HistoryEntry entry) {}

  @Override
  Exit run(Session session) {
    HistoryQuery page = HistoryQuery.all().limit(limit).before(before);
    HistoryQuery ofJob = job == null ? page : page.job(job);
    HistoryQuery query = run == null ? ofJob : ofJob.run(run);
    // The history outlives jobs and runs, so their scheduler cannot be looked up.
    List<Admin> admins = all(session);
    List<Listed> entries =
        admins.stream()
            .flatMap(
                admin ->
                    admin.history(query).stream()
                        .map(entry -> new Listed(admin.scheduler(), entry)))
            .sorted((a, b) -> Long.compare(b.entry().id(), a.entry().id()))
            .limit(limit)
            .toList();
    return show(
        JsonShapes.array(entries, HistoryCommand::json), () -> print(entries, admins.size() > 1));
  }

  private static JsonNode json(Listed listed) {
    HistoryEntry entry = listed.entry();
    return JsonShapes.object()
        .put("id", entry.id())
        .put("scheduler", listed.scheduler())
        .put("at", entry.at().toString())
        .put("action", entry.action())
        .put("job", entry.job().orElse(null))
        .put("runId", entry.runId().isPresent() ? Long.valueOf(entry.runId().getAsLong()) : null)
        .put("node", entry.node().orElse(null))
        .put("actor", entry.actor().orElse(null))
        .put("via", entry.via().orElse(null))
        .put("detail", entry.detail().orElse(null));
  }

  private void print(List<Listed> entries, boolean several) {
    if (entries.isEmpty()) {
      Terminal.print("Nothing is on record.");
      return;
    }
    Grid grid =
        new Grid("WHEN", "SCHEDULER", "WHAT", "JOB", "RUN>", "NODE", "WHO", "VIA", "DETAIL");
    for (Listed listed : entries) {
      HistoryEntry entry = listed.entry();
      grid.row(
          Wording.time(entry.at()),
          several ? listed.scheduler() : "",
          entry.action(),
          entry.job().orElse(""),
          entry.runId().isPresent() ? entry.runId().getAsLong() : "",
          entry.node().orElse(""),
          entry.actor().orElse(""),
          entry.via().orElse(""),
          entry.detail().orElse(""));
    }
    grid.print();
    if (entries.size() == limit) {
      Terminal.note("For older entries, add --before " + entries.get(limit - 1).entry().id());
    }
  }
}
