package dev.muster.internal.leader;

import dev.muster.internal.member.Events;
import dev.muster.internal.runtime.FailureLog;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.FiringStore;
import dev.muster.internal.store.run.ResultStore;
import dev.muster.internal.text.Texts;
import dev.muster.job.Schedule;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Fires the stored schedules that are due, and starts runs whose time has come. */
final class Firing implements Duty {
  private static final Logger LOG = LoggerFactory.getLogger(Firing.class);
  private static final int MAX_PARSED = 20_000;

  private final FiringStore store;
  private final ResultStore results;
  private final Events events;
  private final Map<String, Schedule> parsed = new HashMap<>();
  private final FailureLog unreadable = new FailureLog(LOG, "Reading a stored schedule");

  Firing(FiringStore store, ResultStore results, Events events) {
    this.store = store;
    this.results = results;
    this.events = events;
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda) {
    List<FiringStore.Advance> advances = new ArrayList<>();
    for (AgendaStore.DueJob job : agenda.dueJobs()) {
      try {
        advances.add(DueFirings.of(job, agenda.now(), this::parse));
      } catch (IllegalArgumentException e) {
        unreadable.report(e); // a zone that this JVM lacks, say: the other jobs still fire
      }
    }
    if (advances.isEmpty() && !agenda.waitingRuns()) {
      return Loop.UNTIL_WOKEN;
    }
    Optional<List<FiringStore.Skipped>> skipped = store.fire(term, advances);
    skipped.orElse(List.of()).forEach(this::announce);
    return skipped.isPresent() && !advances.isEmpty() ? Duration.ZERO : Loop.UNTIL_WOKEN;
  }

  private void announce(FiringStore.Skipped firing) {
    LOG.warn(
        "Job {} skipped its firing of {}: {}{}",
        Texts.quote(firing.job()),
        firing.firing(),
        firing.reason(),
        firing.overlap() ? ". Its schedule is too tight for how long its runs take" : "");
    if (events.wanted()) {
      results.result(firing.runId()).ifPresent(events::runClosed);
    }
  }

  private Schedule parse(String stored) {
    if (parsed.size() > MAX_PARSED) {
      parsed.clear();
    }
    return parsed.computeIfAbsent(stored, Schedule::parse);
  }
}
