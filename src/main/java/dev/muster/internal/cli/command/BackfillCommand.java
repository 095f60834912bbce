package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.admin.Admin;
import dev.muster.admin.BackfillRequest;
import dev.muster.admin.FiringInfo;
import dev.muster.admin.JobInfo;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Span;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Wording;
import dev.muster.job.Schedule;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code muster backfill}. */
@Command(
    name = "backfill",
    description = "Run a scheduled job's missing firings in a range of dates, oldest first.")
public final class BackfillCommand extends ClusterCommand {
  private static final int MAX_SHOWN = 50;

  @Parameters(paramLabel = "JOB", description = "The job's name.")
  String job = "";

  @Option(
      names = "--from",
      required = true,
      paramLabel = "DATE",
      description = "The first date, or a time.")
  String from = "";

  @Option(
      names = "--to",
      paramLabel = "DATE",
      description = "The last date, or a time; it is included. Default: now.")
  @Nullable String to;

  @Option(
      names = "--zone",
      paramLabel = "ZONE",
      description = "The dates' zone. Default: the schedule's, or UTC.")
  @Nullable String zone;

  @Option(names = "--failed", description = "Also the firings that failed or were cancelled.")
  boolean failed;

  @Option(
      names = "--unknown",
      description = "Also those that may have run, though no record says so.")
  boolean unknown;

  @Option(
      names = "--at-once",
      paramLabel = "N",
      description = "How many runs go at once, 1 to 100. Default: 1.")
  int atOnce = 1;

  @Mixin ConsentOptions consent = new ConsentOptions();

  @Override
  Exit run(Session session) {
    Admin admin = withJob(session, job);
    ZoneId local =
        zone != null
            ? TypedValues.zone(zone)
            : admin
                .findJob(job)
                .flatMap(JobInfo::schedule)
                .flatMap(Schedule::zone)
                .orElse(ZoneOffset.UTC);
    BackfillRequest range =
        BackfillRequest.of(job, TypedValues.instant(from, local), until(admin, local))
            .atOnce(atOnce);
    range = failed ? range.withFailed() : range;
    BackfillRequest request = unknown ? range.withUnknown() : range;
    List<FiringInfo> found = admin.previewBackfill(request);
    if (chosen(found) == 0) {
      return show(json(found, false), () -> print(found, local));
    }
    if (!consent.given(this, () -> print(found, local), "Run them?")) {
      return show(json(found, false), "Nothing was run.");
    }
    List<FiringInfo> queued = admin.backfill(request);
    return show(
        json(queued, true),
        "Queued %s, %s at once. 'muster runs' shows them."
            .formatted(Wording.count(chosen(queued), "run"), atOnce));
  }

  private Instant until(Admin admin, ZoneId local) {
    if (to == null) {
      return admin.cluster().now();
    }
    Instant last = TypedValues.instant(to, local);
    return to.contains(":")
        ? last.plusNanos(1_000)
        : last.atZone(local).toLocalDate().plusDays(1).atStartOfDay(local).toInstant();
  }

  private static long chosen(List<FiringInfo> firings) {
    return firings.stream().filter(FiringInfo::chosen).count();
  }

  private static void print(List<FiringInfo> firings, ZoneId local) {
    Map<FiringInfo.State, Long> counts = new EnumMap<>(FiringInfo.State.class);
    firings.forEach(firing -> counts.merge(firing.state(), 1L, Long::sum));
    Terminal.print(
        Wording.count(firings.size(), "firing"),
        counts.entrySet().stream()
            .map(
                count ->
                    ", " + Wording.number(count.getValue()) + " " + Wording.word(count.getKey()))
            .collect(Collectors.joining()),
        ". " + Wording.number(chosen(firings)) + " to run.");
    List<FiringInfo> owed =
        firings.stream().filter(firing -> firing.state() != FiringInfo.State.SUCCEEDED).toList();
    Grid grid = new Grid("FIRING", "STATE", "TO DO", "NOTE");
    for (FiringInfo firing : owed.subList(0, Math.min(owed.size(), MAX_SHOWN))) {
      String left =
          firing.state() == FiringInfo.State.OPEN ? "" : "needs --" + Wording.word(firing.state());
      grid.row(
          Wording.firing(firing.fireTime(), local),
          Span.state(Wording.word(firing.state())),
          !firing.chosen() ? left : firing.runId().isPresent() ? "retry" : "run",
          firing.note().orElse(""));
    }
    grid.printSection();
    if (owed.size() > MAX_SHOWN) {
      Terminal.print(
          "and " + Wording.number(owed.size() - MAX_SHOWN) + " more, which --json lists");
    }
  }

  private static JsonNode json(List<FiringInfo> firings, boolean queued) {
    return JsonShapes.object()
        .put("queued", queued)
        .set(
            "firings",
            JsonShapes.array(
                firings,
                firing ->
                    JsonShapes.object()
                        .put("fireTime", firing.fireTime().toString())
                        .put("state", Wording.word(firing.state()))
                        .put("chosen", firing.chosen())
                        .put(
                            "runId",
                            firing.runId().isPresent()
                                ? Long.valueOf(firing.runId().getAsLong())
                                : null)
                        .put("note", firing.note().orElse(null))));
  }
}
