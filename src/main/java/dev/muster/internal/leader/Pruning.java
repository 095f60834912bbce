package dev.muster.internal.leader;

import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.store.run.PruneStore;
import dev.muster.internal.store.shared.LockStore;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.LongSupplier;

/**
 * Deletes old runs and locks in small batches, on a pooled connection so that it never delays a
 * claim.
 */
final class Pruning {
  private static final Duration BETWEEN_BATCHES = Duration.ofMillis(5);

  private final NodeSettings settings;
  private final PruneStore store;
  private final LockStore locks;
  private final LongSupplier term;
  private List<Long> marked = List.of();

  Pruning(NodeSettings settings, PruneStore store, LockStore locks, LongSupplier term) {
    this.settings = settings;
    this.store = store;
    this.locks = locks;
    this.term = term;
  }

  Duration step() {
    long current = term.getAsLong();
    if (current != 0 && marked.isEmpty()) {
      marked = store.mark(current, settings.retention(), settings.keptRuns());
      locks.deleteExpired(settings.retention());
    }
    if (current == 0 || marked.isEmpty()) {
      return Collections.min(List.of(settings.retention(), Duration.ofMinutes(1)));
    }
    if (store.deleteSome(marked)) {
      marked = List.of();
    }
    return BETWEEN_BATCHES;
  }
}
