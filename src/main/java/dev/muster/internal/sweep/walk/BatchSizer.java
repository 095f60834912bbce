package dev.muster.internal.sweep.walk;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;

/** The size of the next batch: smaller after a timeout, and in a search for a bad row. */
final class BatchSizer {
  private static final int SUCCESSES_TO_GROW = 8;

  private final int full;
  private int size;
  private int successes;

  /** How many of the next rows hold one that failed, or 0. */
  private int failedRows;

  /** Sizes to go through first. */
  private final Queue<Integer> repeated = new ArrayDeque<>();

  BatchSizer(int full) {
    this.full = full;
    this.size = full;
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
