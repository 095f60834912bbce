package dev.muster.internal.sweep.walk;

import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Judges one database's replicas from a series of readings. PostgreSQL works a lag out only when a
 * replica answers, so this also notes how far the log reached at each time: a replica is behind if
 * it lacks what was there a whole bound ago. Times are those of {@link System#nanoTime}.
 */
final class ReplicaWatch {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaWatch.class);
  private static final long FRESH_NANOS = Duration.ofMillis(250).toNanos();
  private static final long WARNING_GAP_NANOS = Duration.ofMinutes(1).toNanos();
  private static final int MARKS_PER_BOUND = 32;

  /** A connection that streams the log. Its lag is the one that the server reports. */
  record Replica(int pid, String name, String slot, boolean logical, long replayed, Duration lag) {
    boolean isCalled(String given) {
      return name.equals(given) || slot.equals(given);
    }
  }

  private record Known(Replica replica, long firstSeenAt, long movedAt, boolean hasReplaced) {}

  private record Mark(long written, long at) {}

  private final String database;
  private final Set<String> names;

  private final ArrayDeque<Mark> marks = new ArrayDeque<>();
  private final Map<Integer, Known> known = new HashMap<>();
  private String timeline = "";
  private long due;
  private long readAt;
  private long warnedAt;
  private boolean read;
  private Duration bound;
  private Optional<String> reason = Optional.empty();

  ReplicaWatch(String database, Set<String> names, Duration bound) {
    this.database = database;
    this.names = names;
    this.bound = bound;
  }

  synchronized boolean isStale(long now) {
    return !read || now - readAt > FRESH_NANOS;
  }

  /** Why the sweep must wait, if it must. */
  synchronized Optional<String> reason() {
    return reason;
  }

  /** What was overdue under another bound need not be under this one. */
  synchronized void bound(Duration now) {
    if (!now.equals(bound)) {
      bound = now;
      due = 0;
      readAt -= FRESH_NANOS;
    }
  }

  synchronized void observe(long now, String timeline, long written, List<Replica> connected) {
    if (!read) {
      warnedAt = now - WARNING_GAP_NANOS;
    } else if (now - readAt < 0) {
      return; // another task has brought a later reading
    }
    if (!this.timeline.equals(timeline)) {
      // A failover: one of the replicas is the server now.
      this.timeline = timeline;
      marks.clear();
      known.clear();
      due = 0;
    }
    read = true;
    readAt = now;
    mark(now, written);
    Optional<String> absent = names.isEmpty() ? lost(now, connected) : missing(connected);
    reason =
        absent
            .map(name -> "replica " + Texts.quote(name) + " is not streaming")
            .or(
                () ->
                    connected.stream()
                        .filter(this::lags)
                        .findFirst()
                        .map(slow -> describe(slow, written)));
    if (absent.isPresent() && now - warnedAt >= WARNING_GAP_NANOS) {
      warnedAt = now;
      LOG.warn(
          "A sweep of database {} waits for replica {}, which is not streaming. Bring it back, or name the replicas that count; those streaming are {}",
          Texts.quote(database),
          Texts.quote(absent.get()),
          connected.stream().map(replica -> Texts.quote(replica.name())).toList());
    }
  }

  private String describe(Replica slow, long written) {
    String lag =
        slow.lag().compareTo(bound) > 0
            ? Wording.duration(slow.lag())
            : "over " + Wording.duration(bound);
    return "replica %s is %s behind, by %s; the bound is %s"
        .formatted(
            Texts.quote(slow.name()),
            lag,
            Wording.bytes(Math.max(0, written - slow.replayed())),
            Wording.duration(bound));
  }

  private void mark(long now, long written) {
    if (marks.isEmpty()
        || age(marks.getLast(), now).compareTo(bound.dividedBy(MARKS_PER_BOUND)) >= 0) {
      marks.add(new Mark(written, now));
    }
    while (!marks.isEmpty() && age(marks.getFirst(), now).compareTo(bound) > 0) {
      due = marks.removeFirst().written();
    }
  }

  private boolean lags(Replica replica) {
    boolean named = names.stream().anyMatch(replica::isCalled);
    if (!named && !names.isEmpty()) {
      return false;
    }
    // Some logical consumers confirm only the changes that they are sent, and so rest far behind.
    return replica.lag().compareTo(bound) > 0
        || ((named || !replica.logical()) && replica.replayed() < due);
  }

  private Optional<String> missing(List<Replica> connected) {
    return names.stream()
        .filter(name -> connected.stream().noneMatch(replica -> replica.isCalled(name)))
        .findFirst();
  }

  /** A physical replica that was streaming, has not come back, and is too far behind by now. */
  private Optional<String> lost(long now, List<Replica> connected) {
    connected.stream().filter(replica -> !replica.logical()).forEach(replica -> note(now, replica));
    List<Known> gone =
        known.values().stream().filter(old -> !connected.contains(old.replica())).toList();
    for (Known old : gone) {
      if (!replace(old, connected) && old.replica().replayed() < due) {
        return Optional.of(old.replica().name());
      }
    }
    return Optional.empty();
  }

  private void note(long now, Replica replica) {
    known.merge(
        replica.pid(),
        new Known(replica, now, now, false),
        (old, fresh) ->
            new Known(
                replica,
                old.firstSeenAt(),
                replica.replayed() == old.replica().replayed() ? old.movedAt() : now,
                old.hasReplaced()));
  }

  /**
   * Forgets a connection if another of its name began after it last moved. Replicas often share a
   * name and may change address, so nothing surer says that one has come back.
   */
  private boolean replace(Known old, List<Replica> connected) {
    for (Replica replica : connected) {
      Known next = known.get(replica.pid());
      if (next != null
          && !next.hasReplaced()
          && replica.name().equals(old.replica().name())
          && next.firstSeenAt() - old.movedAt() > 0) {
        known.put(replica.pid(), new Known(replica, next.firstSeenAt(), next.movedAt(), true));
        known.remove(old.replica().pid());
        return true;
      }
    }
    return false;
  }

  private static Duration age(Mark mark, long now) {
    return Duration.ofNanos(now - mark.at());
  }
}
