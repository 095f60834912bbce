package dev.muster.internal.leader;

import dev.muster.internal.store.queue.KeyFiringStore;
import dev.muster.internal.store.task.BacklogStore;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * How far the leader has come through one queue's schedules, in the order of due time and key.
 * Behind it lie only dead rows, which it never reads again, and the schedules that a caller held
 * when it passed. Those it asks for by key.
 */
final class KeyCursor {
  private static final int MAX_HELD = 10_000;
  private static final Duration RETRY = Duration.ofMillis(500);

  private final Set<String> held = new LinkedHashSet<>();
  private Instant from = BacklogStore.EARLIEST;
  private String after = "";
  private Instant retriedAt = BacklogStore.EARLIEST;

  /** The earliest due time among held schedules that were too many to remember. */
  private Instant forgotten = Instant.MAX;

  Instant from() {
    return from;
  }

  String after() {
    return after;
  }

  /** When the queue next needs the leader, or {@code Instant.MAX}. */
  Instant due() {
    return held.isEmpty() && forgotten.equals(Instant.MAX)
        ? from
        : Collections.min(List.of(from, retriedAt.plus(RETRY)));
  }

  /** A schedule has been written that is due at this time. */
  void expect(Instant due) {
    if (!due.isAfter(from)) {
      from = due;
      after = "";
    }
  }

  /** Everything up to this schedule has been dealt with. */
  void passed(KeyFiringStore.DueKey key) {
    from = key.dueAt();
    after = key.key();
  }

  /** Everything that was due has been dealt with. */
  void rest(Optional<Instant> nextDue) {
    from = nextDue.orElse(Instant.MAX);
    after = "";
  }

  void hold(KeyFiringStore.DueKey key) {
    if (held.size() < MAX_HELD) {
      held.add(key.key());
    } else if (key.dueAt().isBefore(forgotten)) {
      forgotten = key.dueAt();
    }
  }

  /** The held keys to try now, if it is time. They stay held until they are released. */
  List<String> toRetry(Instant now) {
    if (Duration.between(retriedAt, now).abs().compareTo(RETRY) < 0) {
      return List.of();
    }
    retriedAt = now;
    if (from.isAfter(now)) { // or starting over could keep the later ones from their turn
      expect(forgotten);
      forgotten = Instant.MAX;
    }
    return held.stream().limit(KeyFiringStore.BATCH).toList();
  }

  void release(List<String> keys) {
    keys.forEach(held::remove);
  }
}
