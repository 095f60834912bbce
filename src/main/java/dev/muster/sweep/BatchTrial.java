package dev.muster.sweep;

import dev.muster.internal.sweep.plan.Trial;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** One batch that was run and rolled back. */
public final class BatchTrial {
  private final SweptTable table;
  private final Trial.Result result;

  BatchTrial(SweptTable table, Trial.Result result) {
    this.table = table;
    this.result = result;
  }

  /** The batch's table. */
  public SweptTable table() {
    return table;
  }

  /** The batch's keys, for people to read. */
  public String keys() {
    return result.keys().range().toString();
  }

  /** How many rows the batch covered. */
  public int visitedRows() {
    return result.keys().rows();
  }

  /** How many rows it changed before it was rolled back. */
  public long changedRows() {
    return result.changed();
  }

  /** How long the SQL took. */
  public Duration duration() {
    return result.duration();
  }

  /** The lines of PostgreSQL's EXPLAIN; none if the SQL is several statements. */
  public List<String> queryPlan() {
    return result.queryPlan();
  }

  /**
   * A column to give to {@link Sweep#by}, if its index would spare three quarters of the table or
   * more. The condition on it must then stand in {@link Sweep#where}.
   */
  public Optional<String> betterIndex() {
    return result.betterIndex();
  }
}
