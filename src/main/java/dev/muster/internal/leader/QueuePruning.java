package dev.muster.internal.leader;

import dev.muster.internal.store.queue.FinishedTaskStore;
import dev.muster.internal.store.task.BacklogStore;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.function.Supplier;

/** Prunes each queue's finished tasks in turn, in small batches and on a pooled connection. */
final class QueuePruning {
  private static final Duration BETWEEN_BATCHES = Duration.ofMillis(5);
  private static final Duration BETWEEN_ROUNDS = Duration.ofSeconds(2);

  private static final int ROUNDS_TO_TIDY = 30;

  private final FinishedTaskStore store;
  private final Supplier<Set<Long>> queues;
  private final Queue<Long> round = new ArrayDeque<>();
  private final Map<Long, Instant> through = new HashMap<>();
  private long rounds;

  /** The supplier gives the queues' runs while this node leads. */
  QueuePruning(FinishedTaskStore store, Supplier<Set<Long>> queues) {
    this.store = store;
    this.queues = queues;
  }

  Duration step() {
    Long run = round.poll();
    if (run == null) {
      round.addAll(queues.get());
      if (!round.isEmpty() && ++rounds % ROUNDS_TO_TIDY == 0) {
        store.forgetRemoved(round);
        rounds -= store.forgetRates() ? 1 : 0;
        if (rounds % (10 * ROUNDS_TO_TIDY) == 0) {
          through.clear(); // to find those that were locked, or committed late
        }
      }
      return BETWEEN_ROUNDS;
    }
    FinishedTaskStore.Pruned batch =
        store.prune(run, through.getOrDefault(run, BacklogStore.EARLIEST));
    through.put(run, batch.through());
    if (batch.tasks() == FinishedTaskStore.BATCH && queues.get().contains(run)) {
      round.add(run);
    }
    return BETWEEN_BATCHES;
  }
}
