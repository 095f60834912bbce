package dev.muster.internal.leader;

import dev.muster.internal.cron.Timetable;
import dev.muster.internal.runtime.FailureLog;
import dev.muster.internal.store.cluster.Timetables;
import dev.muster.internal.store.queue.KeyFiringStore;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Fires the schedules of queues' keys, a batch at a time, so that the other duties come between. It
 * remembers when each queue is next due, and the agenda tells it of callers' changes. So it sends
 * nothing while nothing is due.
 */
final class KeyFiring implements Duty {
  private static final Logger LOG = LoggerFactory.getLogger(KeyFiring.class);
  private static final Duration TURN = Duration.ofMillis(100);
  private static final Duration SOON = Duration.ofSeconds(5);
  private static final Duration BETWEEN_WARNINGS = Duration.ofMinutes(1);
  private static final int MAX_TASKS = 4_000;
  private static final int MAX_BYTES = 8 << 20;

  private final KeyFiringStore store;
  private final Timetables timetables;
  private final FailureLog unreadable = new FailureLog(LOG, "Reading a key's schedule");

  /** By the queue's run. The one that was served last is at the end. */
  private final Map<Long, KeyCursor> cursors = new LinkedHashMap<>();

  private final Map<Long, Instant> warnedAt = new HashMap<>();
  private Set<Long> dueSoon = Set.of();

  KeyFiring(KeyFiringStore store) {
    this.store = store;
    this.timetables = new Timetables(store.sql());
  }

  /** The queues of which the next agenda must say whether they may fire. */
  Set<Long> dueSoon() {
    return dueSoon;
  }

  /** Starts over, since changes may have gone unseen. */
  void forget() {
    cursors.clear();
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs) {
    Instant now = agenda.now();
    Set<Long> queues = runs.queues();
    cursors.keySet().retainAll(queues);
    warnedAt.keySet().retainAll(queues);
    for (long run : queues) {
      KeyCursor cursor = cursors.computeIfAbsent(run, any -> new KeyCursor());
      cursor.expect(agenda.keysDue().getOrDefault(run, Instant.MAX));
    }
    Set<Long> asked = dueSoon;
    dueSoon = dueBy(now.plus(SOON));

    long start = System.nanoTime();
    for (long run : dueBy(now)) {
      if (agenda.firingQueues().contains(run) && System.nanoTime() - start < TURN.toNanos()) {
        KeyCursor cursor = Objects.requireNonNull(cursors.remove(run));
        cursors.put(run, cursor);
        serve(term, run, cursor, now);
      }
    }

    // The schedules of a queue that is paused, or that no node has, stay due.
    Instant next = now.plus(SOON);
    for (Map.Entry<Long, KeyCursor> queue : cursors.entrySet()) {
      if (!asked.contains(queue.getKey()) || agenda.firingQueues().contains(queue.getKey())) {
        next = Collections.min(List.of(next, queue.getValue().due()));
      }
    }
    return next.isAfter(now) ? Duration.between(now, next) : Duration.ZERO;
  }

  private Set<Long> dueBy(Instant time) {
    return cursors.entrySet().stream()
        .filter(queue -> !queue.getValue().due().isAfter(time))
        .map(Map.Entry::getKey)
        .collect(Collectors.toCollection(LinkedHashSet::new));
  }

  private void serve(long term, long run, KeyCursor cursor, Instant now) {
    List<String> held = cursor.toRetry(now);
    if (!held.isEmpty()) {
      KeyFiringStore.Due due = store.among(run, now, held);
      List<KeyFiringStore.Step> steps = steps(due);
      steps.forEach(step -> step.due().ifPresent(cursor::expect)); // first: the reply may be lost
      List<KeyFiringStore.DueKey> stillHeld = fire(term, due, steps);
      cursor.release(held);
      due.keys().subList(steps.size(), due.keys().size()).forEach(cursor::hold);
      stillHeld.forEach(cursor::hold);
    }
    if (!cursor.from().isAfter(now)) {
      KeyFiringStore.Due due = store.after(run, now, cursor.from(), cursor.after());
      List<KeyFiringStore.Step> steps = steps(due);
      fire(term, due, steps).forEach(cursor::hold);
      if (steps.size() < due.keys().size() || steps.size() == KeyFiringStore.BATCH) {
        cursor.passed(steps.get(steps.size() - 1).key());
      } else {
        cursor.rest(due.rules().nextDue());
        steps.forEach(step -> step.due().ifPresent(cursor::expect));
      }
    }
  }

  /** For as many of the first keys as one write can take. */
  private List<KeyFiringStore.Step> steps(KeyFiringStore.Due due) {
    timetables.refresh(
        due.keys().stream()
            .flatMap(key -> Stream.concat(Stream.of(key.schedule()), key.former().stream()))
            .distinct());
    Misfires policy = new Misfires(due.rules().misfire(), due.rules().maxMissed());
    List<KeyFiringStore.Step> steps = new ArrayList<>();
    Map<List<Object>, KeyFiringStore.Step> known = new HashMap<>();
    long start = System.nanoTime();
    int tasks = 0;
    long bytes = 0;
    for (KeyFiringStore.DueKey key : due.keys()) {
      KeyFiringStore.Step step;
      try {
        step = step(key, policy, due.now(), known);
      } catch (IllegalArgumentException e) {
        unreadable.report(
            new MusterException(
                "key %s of queue %s cannot fire: %s"
                    .formatted(
                        Texts.quote(key.key()), Texts.quote(due.rules().name()), e.getMessage()),
                e));
        step = KeySteps.putOff(key, due.now());
      }
      steps.add(step);
      tasks += step.times().size();
      bytes += (long) step.times().size() * key.bytes();
      if (tasks >= MAX_TASKS
          || bytes >= MAX_BYTES
          || System.nanoTime() - start > 2 * TURN.toNanos()) {
        break;
      }
    }
    return steps;
  }

  /** Keys that fall due together mostly share a few schedules, so each is worked out once. */
  private KeyFiringStore.Step step(
      KeyFiringStore.DueKey key,
      Misfires policy,
      Instant now,
      Map<List<Object>, KeyFiringStore.Step> known) {
    int room = Math.max(1, Math.min(MAX_TASKS, MAX_BYTES / Math.max(1, key.bytes())));
    List<Object> standing =
        List.of(key.schedule(), key.former(), key.nextAt(), key.lastFireAt(), room);
    KeyFiringStore.Step same = known.get(standing);
    if (same != null) {
      return same.of(key);
    }
    KeyFiringStore.Step step =
        KeySteps.of(key, policy, now, room, text -> timetables.timetable(text, key.key()));
    Timetable timetable = timetables.timetable(key.schedule(), key.key());
    if (key.former().isEmpty() && !timetable.hashed() && timetable.jitter().isZero()) {
      known.put(standing, step);
    }
    return step;
  }

  /** Returns the schedules that were not moved on. */
  private List<KeyFiringStore.DueKey> fire(
      long term, KeyFiringStore.Due due, List<KeyFiringStore.Step> steps) {
    if (steps.isEmpty()) {
      return List.of();
    }
    Optional<KeyFiringStore.Fired> fired = store.fire(term, due, steps);
    fired.filter(done -> done.skipped() > 0).ifPresent(done -> warn(due, done));
    return fired
        .map(KeyFiringStore.Fired::passedOver)
        .orElseGet(() -> steps.stream().map(KeyFiringStore.Step::key).toList());
  }

  private void warn(KeyFiringStore.Due due, KeyFiringStore.Fired fired) {
    Instant last = warnedAt.getOrDefault(due.run(), Instant.EPOCH);
    if (Duration.between(last, due.now()).abs().compareTo(BETWEEN_WARNINGS) >= 0) {
      warnedAt.put(due.run(), due.now());
      LOG.warn(
          "Queue {} is skipping firings, such as one of key {}. Its cancelled tasks give the reasons",
          Texts.quote(due.rules().name()),
          Texts.quote(String.valueOf(fired.skippedKey())));
    }
  }
}
