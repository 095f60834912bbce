package dev.muster.admin;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * An operator's limits for one run of a sweep, each in place of the job's own. Immutable: each
 * method that takes a value returns a copy.
 */
public final class SweepLimits {
  private static final SweepLimits NONE = new SweepLimits(0, 0, 0, null);

  private final int batchSize;
  private final int rowsPerSecond;
  private final int batches;
  private final @Nullable Duration lag;

  private SweepLimits(int batchSize, int rowsPerSecond, int batches, @Nullable Duration lag) {
    this.batchSize = batchSize;
    this.rowsPerSecond = rowsPerSecond;
    this.batches = batches;
    this.lag = lag;
  }

  /** Leaves all of the job's own in force. */
  public static SweepLimits none() {
    return NONE;
  }

  /** How many rows a batch covers, whatever its target time. */
  public SweepLimits batchSize(int rows) {
    return new SweepLimits(
        Checks.between("the batch size", rows, 1, 1_000_000), rowsPerSecond, batches, lag);
  }

  /** See {@link #batchSize(int)}. */
  public OptionalInt batchSize() {
    return given(batchSize);
  }

  /** The most rows a second that are visited in one database, by the whole cluster. */
  public SweepLimits maxRowsPerSecond(int rows) {
    return new SweepLimits(
        batchSize,
        Checks.between("the most rows a second", rows, 1, Integer.MAX_VALUE),
        batches,
        lag);
  }

  /** See {@link #maxRowsPerSecond(int)}. */
  public OptionalInt maxRowsPerSecond() {
    return given(rowsPerSecond);
  }

  /** The most batches that run at once on one database, in the whole cluster. */
  public SweepLimits maxConcurrentBatches(int most) {
    return new SweepLimits(
        batchSize,
        rowsPerSecond,
        Checks.between("the most batches at once", most, 1, 100_000),
        lag);
  }

  /** See {@link #maxConcurrentBatches(int)}. */
  public OptionalInt maxConcurrentBatches() {
    return given(batches);
  }

  /** Starts no batch in a database while one of its replicas is further behind. */
  public SweepLimits maxReplicaLag(Duration most) {
    return new SweepLimits(
        batchSize,
        rowsPerSecond,
        batches,
        Checks.atLeast("the most replica lag", most, Duration.ofMillis(1)));
  }

  /** See {@link #maxReplicaLag(Duration)}. */
  public Optional<Duration> maxReplicaLag() {
    return Optional.ofNullable(lag);
  }

  /** The limits in words, or the empty string if there are none. */
  @Override
  public String toString() {
    StringJoiner words = new StringJoiner(", ");
    batchSize().ifPresent(rows -> words.add("batches of " + Wording.count(rows, "row")));
    maxRowsPerSecond().ifPresent(rows -> words.add(Wording.count(rows, "row") + " a second"));
    maxConcurrentBatches().ifPresent(most -> words.add(Wording.number(most) + " at once"));
    maxReplicaLag().ifPresent(most -> words.add("replicas within " + Wording.duration(most)));
    return words.toString();
  }

  private static OptionalInt given(int value) {
    return value == 0 ? OptionalInt.empty() : OptionalInt.of(value);
  }
}
