package dev.muster.internal.leader;

import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.StoppingStore;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Cancels the waiting tasks of runs that are stopping, a batch at a time. */
final class Cancelling implements Duty {
  private static final Duration WHILE_STOPPING = Duration.ofMillis(200);
  private static final int MAX_RUNS = 1_000;

  private final StoppingStore store;
  private final Map<Long, StoppingStore.Reach> reached = new HashMap<>();

  Cancelling(StoppingStore store) {
    this.store = store;
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs) {
    List<Long> stopping = runs.stopping().stream().limit(MAX_RUNS).toList();
    if (stopping.isEmpty()) {
      reached.clear();
      return Loop.UNTIL_WOKEN;
    }
    List<StoppingStore.Reach> further =
        store.cancelTasks(
            term,
            stopping.stream()
                .map(id -> reached.getOrDefault(id, StoppingStore.Reach.start(id)))
                .toList());
    stopping.forEach(runs::attend);
    if (further.isEmpty()) {
      reached.clear(); // the next round finds those that were locked, or have been put back
      return WHILE_STOPPING;
    }
    further.forEach(reach -> reached.put(reach.runId(), reach));
    return Duration.ZERO;
  }
}
