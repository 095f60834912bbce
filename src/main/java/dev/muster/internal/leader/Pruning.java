package dev.muster.internal.leader;

import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.store.cluster.HistoryStore;
import dev.muster.internal.store.run.PruneStore;
import dev.muster.internal.store.shared.LockStore;
import dev.muster.internal.store.task.BacklogStore;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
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
  private final HistoryStore history;
  private final LongSupplier term;
  private long[] marked = {};
  private PruneStore.Deleted deleted = PruneStore.Deleted.NOTHING;

  /** Where the round through the old runs has come to; empty between rounds. */
  private Optional<Instant> through = Optional.empty();

  Pruning(NodeSettings settings, PruneStore store, LockStore locks, LongSupplier term) {
    this.settings = settings;
    this.store = store;
    this.locks = locks;
    this.history = new HistoryStore(store.sql());
    this.term = term;
  }

  Duration step() {
    long current = term.getAsLong();
    if (current == 0) {
      return betweenRounds();
    }
    if (marked.length == 0) {
      if (through.isEmpty()) {
        locks.deleteExpired(settings.retention());
        history.prune(settings.retention());
      }
      Optional<PruneStore.Marked> next =
          store.mark(
              current,
              through.orElse(BacklogStore.EARLIEST),
              settings.retention(),
              settings.keptRuns());
      marked = next.map(batch -> Columns.longs(batch.runs(), id -> id)).orElse(marked);
      through = next.flatMap(PruneStore.Marked::through);
    } else {
      Optional<PruneStore.Deleted> next = store.deleteSome(marked, deleted);
      deleted = next.orElse(PruneStore.Deleted.NOTHING);
      marked = next.isPresent() ? marked : new long[0];
    }
    return marked.length == 0 && through.isEmpty() ? betweenRounds() : BETWEEN_BATCHES;
  }

  private Duration betweenRounds() {
    return Collections.min(List.of(settings.retention(), Duration.ofMinutes(1)));
  }
}
