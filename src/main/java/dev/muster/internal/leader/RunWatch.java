package dev.muster.internal.leader;

import dev.muster.internal.runtime.Loop;
import dev.muster.internal.runtime.Timers;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.TallyStore;
import dev.muster.internal.store.task.QueueIds;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The open runs as the leader knows them, and which of them need it. It is told what has changed,
 * so a pass costs what happened and not what is open. In case a hint is lost, it also offers the
 * runs in turn, a hundred at a time. It has no clock or connection.
 */
final class RunWatch {
  private static final int IN_TURN = 100;
  private static final Duration TURN = Duration.ofMillis(200);

  /** In the order of their turns. */
  private final Map<Long, AgendaStore.ChangedRun> open = new LinkedHashMap<>();

  private final Map<Long, TallyStore.Tally> tallies = new HashMap<>();
  private final Map<String, Set<Long>> startedByJob = new HashMap<>();
  private final Map<String, Set<Long>> dueByJob = new HashMap<>();
  private final Timers<Long> timers = new Timers<>();
  private final Set<Long> toCount = new LinkedHashSet<>();
  private final Set<String> toStart = new LinkedHashSet<>();
  private final Set<Long> stopping = new LinkedHashSet<>();
  private final Set<Long> doubtful = new HashSet<>();
  private final Set<Long> queues = ConcurrentHashMap.newKeySet();
  private Instant now = Instant.EPOCH;
  private Instant turnAt = Instant.EPOCH;

  void update(AgendaStore.Agenda agenda) {
    now = agenda.now();
    agenda.runs().forEach(this::changed);
    timers.takeDue(now.toEpochMilli(), Integer.MAX_VALUE).forEach(this::attend);
    if (Duration.between(turnAt, now).abs().compareTo(TURN) >= 0) {
      turnAt = now;
      for (long id : open.keySet().stream().limit(IN_TURN).toList()) {
        open.put(id, Objects.requireNonNull(open.remove(id)));
        attend(id);
      }
    }
    // So that a run that has ended is not taken for an overlap.
    agenda
        .dueJobs()
        .forEach(job -> toCount.addAll(startedByJob.getOrDefault(job.name(), Set.of())));
  }

  /** The run may be ready to start, to stop or to close. */
  void attend(long id) {
    AgendaStore.ChangedRun run = open.get(id);
    if (run == null || QueueIds.isQueue(id)) {
      return;
    }
    if (run.started()) {
      toCount.add(id);
    } else if (run.number() > 0 || !run.dueAt().isAfter(now)) {
      dueByJob.computeIfAbsent(run.job(), job -> new HashSet<>()).add(id);
      toStart.add(run.job());
    }
  }

  /** The tallies of some runs that may have ended. */
  List<TallyStore.Tally> takeToCount(int most) {
    return take(toCount, most).stream()
        .map(id -> tallies.getOrDefault(id, TallyStore.Tally.start(id)))
        .toList();
  }

  void counted(TallyStore.Tally tally) {
    tallies.put(tally.runId(), tally);
    if (tally.more()) {
      toCount.add(tally.runId());
    }
    if (tally.doubtful()) {
      doubtful.add(tally.runId());
    } else {
      doubtful.remove(tally.runId());
    }
  }

  /** Some jobs that have a run whose turn may have come. */
  List<String> takeToStart(int most) {
    return take(toStart, most);
  }

  AgendaStore.ChangedRun get(long id) {
    return Objects.requireNonNull(open.get(id));
  }

  boolean isStarted(long id) {
    AgendaStore.ChangedRun run = open.get(id);
    return run != null && run.started();
  }

  Set<Long> ids() {
    return open.keySet();
  }

  /** The runs of queues, which never end. Any thread may read it. */
  Set<Long> queues() {
    return queues;
  }

  Set<Long> stopping() {
    return stopping;
  }

  Set<Long> doubtful() {
    return doubtful;
  }

  /** How long until a run needs the leader. */
  Duration quiet() {
    return toCount.isEmpty() && toStart.isEmpty()
        ? Duration.ofMillis(
            Math.min(timers.next() - now.toEpochMilli(), Loop.UNTIL_WOKEN.toMillis()))
        : Duration.ZERO;
  }

  void closed(long id) {
    forget(id);
    tallies.remove(id);
    doubtful.remove(id);
  }

  private void changed(AgendaStore.ChangedRun run) {
    AgendaStore.ChangedRun before = forget(run.id());
    if (!run.open() || (before != null && before.retries() != run.retries())) {
      closed(run.id());
    }
    if (!run.open() && before != null && dueByJob.containsKey(run.job())) {
      toStart.add(run.job());
    }
    if (run.open()) {
      open.put(run.id(), run);
      if (QueueIds.isQueue(run.id())) {
        queues.add(run.id());
      }
      if (run.started()) {
        startedByJob.computeIfAbsent(run.job(), job -> new HashSet<>()).add(run.id());
      }
      if (run.started() && run.stopping()) {
        stopping.add(run.id());
      }
      (run.started() ? run.deadlineAt() : Optional.of(run.dueAt()))
          .filter(now::isBefore)
          .ifPresent(at -> timers.set(run.id(), at.toEpochMilli() + 1));
      attend(run.id());
    }
  }

  private AgendaStore.@Nullable ChangedRun forget(long id) {
    AgendaStore.ChangedRun run = open.remove(id);
    if (run != null) {
      (run.started() ? startedByJob : dueByJob)
          .computeIfPresent(run.job(), (job, ids) -> ids.remove(id) && ids.isEmpty() ? null : ids);
      timers.remove(id);
      toCount.remove(id);
      stopping.remove(id);
    }
    return run;
  }

  private static <T> List<T> take(Set<T> from, int most) {
    List<T> taken = from.stream().limit(most).toList();
    taken.forEach(from::remove);
    return taken;
  }
}
