package dev.muster.internal.leader;

import dev.muster.internal.member.Events;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.task.RequeueStore;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Frees the tasks of dead members, and hung ones. */
final class Requeuing implements Duty {
  private static final long MIN_GAP_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  private final RequeueStore store;
  private final Events events;
  private String members = "";
  private long lastAt = System.nanoTime();

  Requeuing(RequeueStore store, Events events) {
    this.store = store;
    this.events = events;
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda) {
    // Passes that follow each other closely can find nothing new unless a member has gone.
    if (agenda.activeRuns()
        && (!agenda.members().equals(members) || System.nanoTime() - lastAt > MIN_GAP_NANOS)) {
      store.requeue(term).ifPresent(events::requeued);
      members = agenda.members();
      lastAt = System.nanoTime();
    }
    return Loop.UNTIL_WOKEN;
  }
}
