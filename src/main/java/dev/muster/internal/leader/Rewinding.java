package dev.muster.internal.leader;

import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.queue.KeyFiringStore;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.RewindStore;
import dev.muster.internal.text.Texts;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Mends what the database's clock left behind by running ahead: in each new term, when the clock is
 * seen to step back, and every ten minutes for a jump that fell between two passes. It reads every
 * job and open run.
 */
final class Rewinding implements Duty {
  private static final Logger LOG = LoggerFactory.getLogger(Rewinding.class);
  private static final Duration EVERY = Duration.ofMinutes(10);

  private final RewindStore store;
  private long doneInTerm;
  private Instant doneAt = Instant.EPOCH;

  Rewinding(RewindStore store) {
    this.store = store;
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs) {
    if (term == doneInTerm && Duration.between(doneAt, agenda.now()).abs().compareTo(EVERY) < 0) {
      return Loop.UNTIL_WOKEN;
    }
    // This node's clock must agree. Were the database's wrongly behind, true firings would look
    // early, and all run again once it was put right.
    Instant bound =
        Collections.max(List.of(agenda.now(), Instant.now())).plus(RewindStore.SMALL_STEP);
    if (new KeyFiringStore(store.sql()).rewind(term, bound)) {
      LOG.warn(
          "The database's clock has been ahead, so a batch of keys' schedules goes back to the present");
      return Duration.ZERO;
    }
    List<String> jobs = store.rewind(term, bound).orElse(List.of());
    doneInTerm = term;
    doneAt = agenda.now();
    if (jobs.isEmpty()) {
      return Loop.UNTIL_WOKEN;
    }
    LOG.warn(
        "The database's clock has been ahead, so jobs such as {} go back to the present. Firings that ran early will run again at their time",
        jobs.stream().map(Texts::quote).toList());
    return Duration.ZERO;
  }
}
