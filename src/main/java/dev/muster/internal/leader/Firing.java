package dev.muster.internal.leader;

import dev.muster.internal.member.Events;
import dev.muster.internal.runtime.FailureLog;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.cluster.Timetables;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.FiringStore;
import dev.muster.internal.store.run.ResultStore;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Fires the stored schedules that are due, and starts runs whose time has come. */
final class Firing implements Duty {
  private static final Logger LOG = LoggerFactory.getLogger(Firing.class);
  private static final Duration ASIDE = Duration.ofSeconds(5);
  private static final int MAX_STARTS = 500;

  private final FiringStore store;
  private final ResultStore results;
  private final Events events;
  private final Timetables timetables;
  private final Set<String> aside = new HashSet<>();
  private long asideSince;
  private final FailureLog unreadable = new FailureLog(LOG, "Reading a stored schedule");

  Firing(FiringStore store, ResultStore results, Events events) {
    this.store = store;
    this.results = results;
    this.events = events;
    this.timetables = new Timetables(store.sql());
  }

  /** The jobs that could not fire a moment ago. They stay due, and would fill the agenda. */
  Set<String> aside() {
    if (System.nanoTime() - asideSince > ASIDE.toNanos()) {
      aside.clear();
    }
    return aside;
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs) {
    List<FiringStore.Advance> advances = new ArrayList<>();
    timetables.refresh(
        agenda.dueJobs().stream()
            .flatMap(
                job ->
                    Stream.concat(
                        Stream.ofNullable(job.schedule()),
                        Stream.ofNullable(job.firedSchedule()))));
    for (AgendaStore.DueJob job : agenda.dueJobs()) {
      try {
        advances.add(
            DueFirings.of(job, agenda.now(), stored -> timetables.timetable(stored, job.name())));
      } catch (IllegalArgumentException e) {
        // A missing calendar, or a zone that this JVM lacks: the other jobs still fire.
        unreadable.report(
            new MusterException(
                "job " + Texts.quote(job.name()) + " cannot fire: " + e.getMessage(), e));
        asideSince = aside.isEmpty() ? System.nanoTime() : asideSince;
        aside.add(job.name());
      }
    }
    List<String> waiting = runs.takeToStart(MAX_STARTS);
    if (advances.isEmpty() && waiting.isEmpty()) {
      return agenda.dueJobs().isEmpty() ? Loop.UNTIL_WOKEN : Duration.ZERO;
    }
    Optional<List<FiringStore.Skipped>> skipped = store.fire(term, advances, waiting);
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
}
