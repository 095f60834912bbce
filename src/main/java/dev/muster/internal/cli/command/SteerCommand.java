package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.admin.SweepInfo;
import dev.muster.admin.SweepLimits;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.SweepReport;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import dev.muster.job.RunState;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "steer", description = "Change a running sweep's pace, on all its nodes at once.")
public final class SteerCommand extends ClusterCommand {
  @Parameters(
      paramLabel = "RUN",
      description = "The run's id, or the name of a job that has one open run.")
  String target = "";

  @Option(names = "--batch-size", paramLabel = "ROWS", description = "Rows in a transaction.")
  @Nullable Integer batchSize;

  @Option(
      names = "--max-rows-per-second",
      paramLabel = "N",
      description = "Rows a second in each database.")
  @Nullable Integer rate;

  @Option(
      names = "--max-batches",
      paramLabel = "N",
      description = "Batches at once in each database, as far as there are threads.")
  @Nullable Integer batches;

  @Option(
      names = "--max-replica-lag",
      paramLabel = "DURATION",
      description = "Wait while a replica is further behind.")
  @Nullable Duration lag;

  @Option(names = "--reset", description = "Drop the limits that were set here before.")
  boolean reset;

  @Override
  Exit run(Session session) {
    if (!reset && Stream.of(batchSize, rate, batches, lag).allMatch(Objects::isNull)) {
      throw new IllegalArgumentException(
          "give a limit, such as --max-rows-per-second 5k, or --reset");
    }
    long run =
        target.matches("\\d{1,18}") ? Long.parseLong(target) : openRun(withJob(session, target));
    Admin admin = withRun(session, run);
    SweepLimits limits =
        admin
            .findSweep(run)
            .filter(sweep -> !reset)
            .map(SweepInfo::limits)
            .orElse(SweepLimits.none());
    limits = batchSize == null ? limits : limits.batchSize(batchSize);
    limits = rate == null ? limits : limits.maxRowsPerSecond(rate);
    limits = batches == null ? limits : limits.maxConcurrentBatches(batches);
    limits = lag == null ? limits : limits.maxReplicaLag(lag);
    admin.steer(run, limits);
    String words = limits.toString();
    return show(
        JsonShapes.object()
            .put("action", "steer")
            .put("scheduler", admin.scheduler())
            .put("run", run)
            .set("limits", SweepReport.json(limits)),
        words.isEmpty()
            ? "Run " + run + " follows its own limits again."
            : "Steered run " + run + " to " + words + ".");
  }

  private long openRun(Admin admin) {
    List<RunInfo> open = admin.runs(RunQuery.all().job(target).state(RunState.RUNNING));
    if (open.size() != 1) {
      throw new MusterException(
          "job %s has %s runs going; give a run's id, as 'muster runs' lists it"
              .formatted(Texts.quote(target), open.size()));
    }
    return open.get(0).id();
  }
}
