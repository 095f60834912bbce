package dev.muster.internal.leader;

import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.cluster.CalendarStore;
import dev.muster.internal.store.run.AgendaStore;
import java.time.Duration;
import java.time.Instant;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Warns of calendars that are running out: in each new term, and then once a day. */
final class CalendarWatch implements Duty {
  private static final Logger LOG = LoggerFactory.getLogger(CalendarWatch.class);
  private final CalendarStore calendars;
  private long doneInTerm;
  private Instant doneAt = Instant.EPOCH;

  CalendarWatch(CalendarStore calendars) {
    this.calendars = calendars;
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs) {
    if (term != doneInTerm || Duration.between(doneAt, agenda.now()).toDays() != 0) {
      doneInTerm = term;
      doneAt = agenda.now();
      calendars.warnings(agenda.now()).forEach(warning -> LOG.warn("{}", warning));
    }
    return Loop.UNTIL_WOKEN;
  }
}
