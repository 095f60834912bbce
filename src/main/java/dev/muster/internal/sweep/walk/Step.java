package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.BatchKeys;
import dev.muster.internal.sweep.key.KeyedTable;
import org.jspecify.annotations.Nullable;

/** How far one step of a walk has come, which decides what its failure means. */
final class Step {
  @Nullable BatchKeys keys;
  long beganAt;
  boolean committing;

  /** Whether its batch has used nine tenths of the database's {@code transaction_timeout}. */
  boolean isOutOfTime(KeyedTable table) {
    long limit = keys == null ? 0 : table.route().facts().transactionTimeout().toNanos();
    return limit > 0 && System.nanoTime() - beganAt > limit / 10 * 9;
  }
}
