package dev.muster.internal.cli.sweep;

import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.text.Checks;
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
      description = "Rows in a transaction. Default: 1000, or 10k to another database or files.")
  @Nullable Integer batchSize;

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
  @Nullable Duration maxReplicaLag;

  @Option(
      names = "--replica",
      paramLabel = "NAME",
      description = "Count only this replica, and wait while it is away. Repeat for more.")
  List<String> replicas = new ArrayList<>();

  @Option(
      names = "--target-batch-time",
      paramLabel = "DURATION",
      description = "Size batches to take about this long, such as 200ms.")
  @Nullable Duration batchTime;

  @Option(
      names = "--max-wal-rate",
      paramLabel = "SIZE",
      description = "Wait while the server writes more WAL a second, such as 20MB.")
  @Nullable String walRate;

  @Option(
      names = "--max-archive-backlog",
      paramLabel = "FILES",
      description = "Wait while more WAL files are yet to be archived.")
  @Nullable Integer archiveBacklog;

  @Option(
      names = "--max-lock-waiters",
      paramLabel = "N",
      description = "Back off when more sessions wait for a batch's locks.")
  @Nullable Integer lockWaiters;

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
      names = "--skip-bad-rows",
      paramLabel = "N",
      description = "Record and pass over up to N rows on which the statement fails.")
  @Nullable Integer skipBadRows;

  /** Whether it reads something that not every role may. */
  public boolean readsSignals() {
    return maxReplicaLag != null || walRate != null || archiveBacklog != null;
  }

  public Sweep apply(Sweep sweep) {
    limit("--batch-size", batchSize, 1_000_000).ifPresent(sweep::batchSize);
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
    Optional.ofNullable(batchTime).ifPresent(sweep::targetBatchTime);
    Optional.ofNullable(walRate)
        .ifPresent(rate -> sweep.maxWalBytesPerSecond(TypedValues.bytes("--max-wal-rate", rate)));
    Optional.ofNullable(archiveBacklog).ifPresent(sweep::maxArchiveBacklog);
    Optional.ofNullable(lockWaiters).ifPresent(sweep::maxLockWaiters);
    Optional.ofNullable(lockTimeout).ifPresent(sweep::lockTimeout);
    Optional.ofNullable(statementTimeout).ifPresent(sweep::statementTimeout);
    return sweep;
  }

  private static Optional<Integer> limit(String option, @Nullable Integer value, int most) {
    return Optional.ofNullable(value).map(given -> Checks.between(option, given, 1, most));
  }
}
