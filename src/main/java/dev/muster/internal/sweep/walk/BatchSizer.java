package dev.muster.internal.sweep.walk;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.OptionalInt;
import java.util.Queue;

/**
 * The size of the next batch: fitted to a target time, and smaller after a timeout and in a search
 * for a bad row.
 */
final class BatchSizer {
  private static final int SUCCESSES_TO_GROW = 8;

  private static final int MAX_GROWN = 50_000;

  private final int given;
  private final Duration target;
  private double fitted;
  private int full;
  private int size;
  private int successes;

  /** How many of the next rows hold one that failed, or 0. */
  private int failedRows;

  /** Sizes to go through first. */
  private final Queue<Integer> repeated = new ArrayDeque<>();

  /** A target of zero keeps the given size. */
  BatchSizer(int given, Duration target) {
    this.given = given;
    this.target = target;
    fitted = given;
    full = given;
    size = given;
  }

  /** Takes in an operator's size and the rate's bound, as they are now. */
  void limit(OptionalInt steered, int most) {
    int now = Math.min(most, steered.orElse((int) fitted));
    size = size == full ? now : Math.min(size, now);
    full = now;
  }

  /** The size while nothing goes wrong. */
  int full() {
    return full;
  }

  /** Moves halfway to the size that would have met the target, by a factor of two at most. */
  void took(int rows, Duration time) {
    double ratio = (double) target.toNanos() / Math.max(1, time.toNanos());
    // A short batch, as at the end of a range, is mostly overhead and says little of a full one.
    if (!target.isZero() && rows > 0 && rows >= size / 2) {
      double step = Math.max(0.5, Math.min(2, Math.sqrt(ratio * rows / fitted)));
      fitted = Math.max(1, Math.min(fitted * step, Math.max(given, MAX_GROWN)));
    }
  }

  int next() {
    if (!repeated.isEmpty()) {
      return repeated.element();
    }
    return failedRows == 0 ? size : Math.min(size, (failedRows + 1) / 2);
  }

  boolean isNarrowing() {
    return failedRows > 0;
  }

  /** Cuts the next batches like those that were tried, so that they have the same keys. */
  void repeat(List<Integer> sizes) {
    repeated.clear();
    repeated.addAll(sizes);
  }

  void succeeded(int rows) {
    repeated.poll();
    failedRows = Math.max(0, failedRows - rows);
    if (size < full && ++successes == SUCCESSES_TO_GROW) {
      size = Math.min(full, size * 2);
      successes = 0;
    }
  }

  void timedOut(int rows) {
    repeated.clear();
    size = Math.max(1, rows / 2);
    successes = 0;
  }

  void failed(int rows) {
    repeated.clear();
    failedRows = rows;
  }

  void passedOver() {
    repeated.poll();
    failedRows = 0;
  }
}
