package dev.muster.internal.leader;

import dev.muster.internal.member.Events;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.ClosingStore;
import dev.muster.internal.store.run.ResultStore;
import dev.muster.internal.store.run.StoppingStore;
import dev.muster.internal.text.Texts;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stops runs that are past their deadline, cancels stopping runs' tasks, and closes runs that have
 * ended.
 */
record Closing(StoppingStore stops, ClosingStore store, ResultStore results, Events events)
    implements Duty {
  private static final Logger LOG = LoggerFactory.getLogger(Closing.class);
  private static final Duration WHILE_STOPPING = Duration.ofMillis(200);

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda) {
    if (!agenda.activeRuns()) {
      return Loop.UNTIL_WOKEN;
    }
    if (agenda.runsMayFail()) {
      stops.stopFailed(term);
    }
    boolean cancelledSome = agenda.stoppingRuns() && stops.cancelTasks(term) > 0;
    List<ClosingStore.Closed> closed = store.close(term).orElse(List.of());
    for (ClosingStore.Closed run : closed) {
      LOG.info(
          "Run {} of job {} has closed as {}",
          run.number(),
          Texts.quote(run.job()),
          run.state().name().toLowerCase(Locale.ROOT));
      if (events.wanted()) {
        results.result(run.runId()).ifPresent(events::runClosed);
      }
    }
    // A close may be what a fixed delay was waiting for.
    return cancelledSome || !closed.isEmpty()
        ? Duration.ZERO
        : agenda.stoppingRuns() ? WHILE_STOPPING : Loop.UNTIL_WOKEN;
  }
}
