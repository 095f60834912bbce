package dev.muster.internal.leader;

import dev.muster.internal.member.Events;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.ClosingStore;
import dev.muster.internal.store.run.ResultStore;
import dev.muster.internal.store.run.StoppingStore;
import dev.muster.internal.store.run.TallyStore;
import dev.muster.internal.text.Texts;
import dev.muster.job.RunState;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts the runs that may have ended, closes those that have, and stops those that must fail. */
record Closing(
    TallyStore tallies,
    StoppingStore stops,
    ClosingStore store,
    ResultStore results,
    Events events,
    LongConsumer onClosed)
    implements Duty {
  private static final Logger LOG = LoggerFactory.getLogger(Closing.class);
  private static final int MAX_RUNS = 1_000;

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs) {
    List<TallyStore.Tally> before = runs.takeToCount(MAX_RUNS);
    if (before.isEmpty()) {
      return Loop.UNTIL_WOKEN;
    }
    List<TallyStore.Tally> counted = tallies.advance(before);
    counted.forEach(runs::counted);
    List<Long> failing = ids(counted, TallyStore.Tally::mayFail);
    if (!failing.isEmpty()) {
      stops.stopFailed(term, failing);
    }
    List<Long> doubtful = ids(counted, tally -> tally.doubtful() && !tally.ended());
    if (!doubtful.isEmpty()) {
      store.addNamedTasks(term, doubtful);
    }
    List<TallyStore.Tally> ended = counted.stream().filter(TallyStore.Tally::ended).toList();
    if (ended.isEmpty()) {
      return Loop.UNTIL_WOKEN;
    }
    List<String> jobs = ended.stream().map(tally -> runs.get(tally.runId()).job()).toList();
    List<ClosingStore.Closed> closed = store.close(term, ended, jobs).orElse(List.of());
    for (ClosingStore.Closed run : closed) {
      onClosed.accept(run.runId());
      announce(runs.get(run.runId()), run.state());
      runs.closed(run.runId());
    }
    // A close may be what a fixed delay was waiting for.
    return closed.isEmpty() ? Loop.UNTIL_WOKEN : Duration.ZERO;
  }

  private void announce(AgendaStore.ChangedRun run, RunState state) {
    LOG.info(
        "Run {} of job {} has closed as {}",
        run.number(),
        Texts.quote(run.job()),
        state.name().toLowerCase(Locale.ROOT));
    if (events.wanted()) {
      results.result(run.id()).ifPresent(events::runClosed);
    }
  }

  private static List<Long> ids(List<TallyStore.Tally> tallies, Predicate<TallyStore.Tally> test) {
    return tallies.stream().filter(test).map(TallyStore.Tally::runId).toList();
  }
}
