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
      description = "Rows in a transaction. Default: 1000.")
  int batchSize = 1_000;

  @Option(
      names = "--threads",
      paramLabel = "N",
      description = "Batches at once in this process. Default: 4.")
  int threads = 4;

  @Option(
      names = "--max-batches",
      paramLabel = "N",
      description = "Batches at once in all processes together.")
  @Nullable Integer maxBatches;

  @Option(
      names = "--max-rows-per-second",
      paramLabel = "N",
      description = "Rows a second in all processes together.")
  @Nullable Integer maxRowsPerSecond;

  @Option(
      names = "--max-replica-lag",
      paramLabel = "DURATION",
      description = "Wait while a replica is further behind, such as 10s.")
  public @Nullable Duration maxReplicaLag;

  @Option(
      names = "--replica",
      paramLabel = "NAME",
      description = "Count only this replica, and wait while it is away. Repeat for more.")
  List<String> replicas = new ArrayList<>();

  @Option(
      names = "--window",
      paramLabel = "HOURS",
      description = "Work only then, such as '22:00-05:00 Europe/Berlin'.")
  @Nullable DailyWindow window;

  @Option(
      names = "--lock-timeout",
      paramLabel = "DURATION",
      description = "Halve a batch that waits longer for a lock. Default: 2s.")
  @Nullable Duration lockTimeout;

  @Option(
      names = "--statement-timeout",
      paramLabel = "DURATION",
      description = "Halve a batch that runs longer. Default: 30s.")
  @Nullable Duration statementTimeout;

  @Option(
      names = "--attempts",
      paramLabel = "N",
      description = "Tries before a failing range is given up. Default: 5.")
  int attempts = 5;

  @Option(
      names = "--skip-bad-rows",
      paramLabel = "N",
      description = "Record and pass over up to N rows on which the statement fails.")
  @Nullable Integer skipBadRows;

  public int threads() {
    return Checks.between("--threads", threads, 1, 1_000);
  }

  public Sweep apply(Sweep sweep) {
    sweep.batchSize(Checks.between("--batch-size", batchSize, 1, 1_000_000));
    limit("--max-batches", maxBatches, 100_000).ifPresent(sweep::maxConcurrentBatches);
    limit("--max-rows-per-second", maxRowsPerSecond, Integer.MAX_VALUE)
        .ifPresent(sweep::maxRowsPerSecond);
    limit("--skip-bad-rows", skipBadRows, 1_000_000).ifPresent(sweep::skipBadRows);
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

  private static Optional<Integer> limit(String option, @Nullable Integer value, int most) {
    return Optional.ofNullable(value).map(given -> Checks.between(option, given, 1, most));
  }
}
