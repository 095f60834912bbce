package dev.muster.internal.leader;

import dev.muster.internal.member.Events;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.runtime.Timers;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.task.BacklogStore;
import dev.muster.internal.store.task.RequeueStore;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Frees the tasks of dead members, and hung ones. It inspects every run when a member has gone, and
 * otherwise each only when one of its tasks could have reached the stall timeout.
 */
final class Requeuing implements Duty {
  private static final long SHORTEST_GAP_MILLIS = 200;
  private static final long FIRST_GAP_MILLIS = 1_000;
  private static final long LONGEST_GAP_MILLIS = 60_000;
  private static final int MAX_RUNS = 1_000;

  private final RequeueStore store;
  private final Events events;
  private final Timers<Long> inspections = new Timers<>();
  private final Map<Long, Instant> claimedFrom = new HashMap<>();
  private String members = "";
  private Instant lastAt = Instant.EPOCH;

  Requeuing(RequeueStore store, Events events) {
    this.store = store;
    this.events = events;
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs) {
    long now = agenda.now().toEpochMilli();
    boolean steppedBack = agenda.now().isBefore(lastAt);
    if (steppedBack) {
      claimedFrom.clear();
    }
    if (steppedBack || !members.equals(term + "/" + agenda.members())) {
      runs.ids().forEach(id -> inspections.set(id, now));
    }
    members = term + "/" + agenda.members();
    lastAt = agenda.now();
    agenda.runs().forEach(run -> inspections.byLatest(run.id(), now + FIRST_GAP_MILLIS));

    Map<Long, Instant> due = new HashMap<>();
    for (long id : inspections.takeDue(now, MAX_RUNS)) {
      Instant from = Objects.requireNonNullElse(claimedFrom.remove(id), BacklogStore.EARLIEST);
      if (runs.isStarted(id)) {
        due.put(id, from);
        inspections.set(id, now + FIRST_GAP_MILLIS); // in case this try fails
      }
    }
    if (!due.isEmpty()) {
      inspect(term, due, now, runs);
    }
    return inspections.next() <= now ? Duration.ZERO : Loop.UNTIL_WOKEN;
  }

  private void inspect(long term, Map<Long, Instant> due, long now, RunWatch runs) {
    List<Long> unsafe = new ArrayList<>();
    for (RequeueStore.Inspection run : store.inspect(due)) {
      long safeFor = run.safeFor().toMillis();
      claimedFrom.put(run.runId(), run.claimedFrom());
      inspections.set(
          run.runId(), now + Math.max(SHORTEST_GAP_MILLIS, Math.min(safeFor, LONGEST_GAP_MILLIS)));
      if (safeFor <= 0) {
        unsafe.add(run.runId());
      }
    }
    if (!unsafe.isEmpty()) {
      store.requeue(term, unsafe).ifPresent(events::requeued);
      unsafe.forEach(runs::attend);
    }
  }
}
