package dev.muster.internal.leader;

import dev.muster.internal.cron.Misreading;
import dev.muster.internal.cron.Timetable;
import dev.muster.internal.store.queue.KeyFiringStore;
import dev.muster.internal.store.run.FiringStore;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Works out a key's due firings and its next one, under the misfire policy. It reads no clock. */
final class KeySteps {
  private static final Duration SOONEST_RETRY = Duration.ofSeconds(5);
  private static final Duration LATEST_RETRY = Duration.ofMinutes(10);

  private KeySteps() {}

  /**
   * @param room the most tasks to add now; the schedule then stays due for the rest
   * @param read gives a stored schedule's timetable for this key
   * @throws IllegalArgumentException if the schedule cannot be read, or lacks its calendar
   */
  static KeyFiringStore.Step of(
      KeyFiringStore.DueKey key,
      Misfires policy,
      Instant now,
      int room,
      Function<String, Timetable> read) {
    Timetable current = read.apply(key.schedule()).withCalendar();
    Instant until = now.minus(current.offset());
    Instant unfired = key.lastFireAt().map(last -> last.plusSeconds(1)).orElse(Instant.MIN);

    // Newest first. Each schedule owns the fire times up to the moment that it was replaced.
    List<Timetable> owing = new ArrayList<>();
    key.nextAt().ifPresent(first -> owing.add(current.between(first, until)));
    Optional<KeyFiringStore.Missed> missed = Optional.empty();
    for (int i = key.former().size() - 3; i >= 0; i -= 3) {
      Instant first = Instant.ofEpochSecond(Long.parseLong(key.former().get(i + 1)));
      Instant last = Instant.ofEpochSecond(Long.parseLong(key.former().get(i + 2)));
      try {
        owing.add(read.apply(key.former().get(i)).withCalendar().between(first, last));
      } catch (IllegalArgumentException e) {
        // Or no change could free the key of a schedule that cannot be read.
        String why = "its schedule was replaced while it could not fire: " + Misreading.forUsers(e);
        if (!first.isBefore(unfired)) {
          missed = Optional.of(new KeyFiringStore.Missed(first, why));
        }
      }
    }
    owing.replaceAll(owed -> owed.between(unfired, Instant.MAX));
    List<Instant> early = new ArrayList<>();
    owing.replaceAll(owed -> Misfires.takeEarly(owed, now, early));
    owing.removeIf(owed -> owed.start().isAfter(owed.end()));

    List<Instant> times = new ArrayList<>();
    boolean catchUp = false;
    for (FiringStore.Firing firing :
        Misfires.withEarly(key.key(), decide(key.key(), owing, policy, now), early)) {
      String reason = firing.skipReason();
      if (reason == null) {
        times.add(firing.time());
        catchUp = firing.catchUp();
      } else {
        String also = missed.map(other -> "; and " + other.reason()).orElse("");
        missed = Optional.of(new KeyFiringStore.Missed(firing.time(), reason + also));
      }
    }
    Collections.reverse(times);
    if (times.size() > room) {
      // A record that is later than these would hide the rest, so it waits for its turn.
      Instant rest = times.get(room);
      return new KeyFiringStore.Step(
          key,
          null,
          Optional.of(now.plus(1, ChronoUnit.MICROS)),
          times.subList(0, room),
          catchUp,
          missed.filter(record -> record.time().isBefore(rest)));
    }
    Optional<Instant> next =
        key.nextAt()
            .flatMap(
                first -> first.isAfter(until) ? Optional.of(first) : current.nextCandidate(until));
    return new KeyFiringStore.Step(
        key,
        KeyFiringStore.text(next),
        next.map(time -> time.plus(current.offset())),
        times,
        catchUp,
        missed);
  }

  /** Keeps what a schedule that cannot fire owes, and tries it less often as time goes by. */
  static KeyFiringStore.Step putOff(KeyFiringStore.DueKey key, Instant now) {
    Duration late = Duration.between(key.nextAt().orElse(now), now);
    Duration wait =
        Collections.min(List.of(LATEST_RETRY, Collections.max(List.of(SOONEST_RETRY, late))));
    return new KeyFiringStore.Step(
        key, null, Optional.of(now.plus(wait)), List.of(), false, Optional.empty());
  }

  private static List<FiringStore.Firing> decide(
      String key, List<Timetable> owing, Misfires policy, Instant now) {
    List<Instant> times = new ArrayList<>();
    Duration offset = Duration.ZERO;
    for (Timetable owed : owing) {
      if (times.size() < policy.wanted()) {
        offset = times.isEmpty() ? owed.offset() : offset;
        times.addAll(owed.latest(policy.wanted() - times.size()));
      }
    }
    if (times.isEmpty()) {
      return List.of();
    }
    Instant first = times.get(times.size() - 1);
    if (times.size() == policy.wanted()) {
      for (Timetable owed : owing) {
        first = owed.next(Instant.MIN).orElse(first);
      }
    }
    return policy.decide(key, times, first, now.minus(offset), false);
  }
}
