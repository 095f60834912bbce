package dev.muster.internal.cli.sweep;

import dev.muster.internal.text.Checks;
import dev.muster.job.DailyWindow;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.sweep.Sweep;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say how hard a sweep works. They may change when it is resumed. */
public final class SweepPace {
  @Option(
      names = "--batch-size",
      paramLabel = "ROWS",
      order = 30,
      description = "Rows in a transaction. Default: 1000.")
  int batchSize = 1_000;

  @Option(
      names = "--threads",
      paramLabel = "N",
      order = 31,
      description = "Batches at once in this process. Default: 4.")
  public int threads = 4;

  @Option(
      names = "--max-batches",
      paramLabel = "N",
      order = 32,
      description = "Batches at once in all processes together.")
  @Nullable Integer maxBatches;

  @Option(
      names = "--max-rows-per-second",
      paramLabel = "N",
      order = 33,
      description = "Rows a second in all processes together.")
  @Nullable Integer maxRowsPerSecond;

  @Option(
      names = "--max-replica-lag",
      paramLabel = "DURATION",
      order = 34,
      description = "Wait while a replica is further behind, such as 10s.")
  public @Nullable Duration maxReplicaLag;

  @Option(
      names = "--replica",
      paramLabel = "NAME",
      order = 35,
      description = "Count only this replica, and wait while it is away. Repeat for more.")
  List<String> replicas = new ArrayList<>();

  @Option(
      names = "--window",
      paramLabel = "HOURS",
      order = 36,
      description = "Work only then, such as '22:00-05:00 Europe/Berlin'.")
  @Nullable DailyWindow window;

  @Option(
      names = "--lock-timeout",
      paramLabel = "DURATION",
      order = 37,
      description = "Halve a batch that waits longer for a lock. Default: 2s.")
  @Nullable Duration lockTimeout;

  @Option(
      names = "--statement-timeout",
      paramLabel = "DURATION",
      order = 38,
      description = "Halve a batch that runs longer. Default: 30s.")
  @Nullable Duration statementTimeout;

  @Option(
      names = "--attempts",
      paramLabel = "N",
      order = 39,
      description = "Tries before a failing range is given up. Default: 5.")
  int attempts = 5;

  @Option(
      names = "--skip-bad-rows",
      paramLabel = "N",
      order = 40,
      description = "Record and pass over up to N rows on which the statement fails.")
  @Nullable Integer skipBadRows;

  public int threads() {
    return Checks.between("--threads", threads, 1, 1_000);
  }

  public Sweep apply(Sweep sweep) {
    sweep.batchSize(Checks.between("--batch-size", batchSize, 1, 1_000_000));
    Optional.ofNullable(maxBatches)
        .ifPresent(n -> sweep.maxConcurrentBatches(Checks.between("--max-batches", n, 1, 100_000)));
    Optional.ofNullable(maxRowsPerSecond)
        .ifPresent(
            n ->
                sweep.maxRowsPerSecond(
                    Checks.between("--max-rows-per-second", n, 1, Integer.MAX_VALUE)));
    Optional.ofNullable(skipBadRows)
        .ifPresent(n -> sweep.skipBadRows(Checks.between("--skip-bad-rows", n, 1, 1_000_000)));
    Optional.ofNullable(maxReplicaLag).ifPresent(sweep::maxReplicaLag);
    if (!replicas.isEmpty()) {
      if (maxReplicaLag == null) {
        throw new IllegalArgumentException("--replica goes with --max-replica-lag; add that");
      }
      sweep.replicas(replicas.toArray(String[]::new));
    }
    Optional.ofNullable(lockTimeout).ifPresent(sweep::lockTimeout);
    Optional.ofNullable(statementTimeout).ifPresent(sweep::statementTimeout);
    return sweep;
  }

  public Job build(Job.Builder job) {
    job.retry(RetryPolicy.attempts(attempts));
    return (window == null ? job : job.window(window)).build();
  }
}
