package dev.muster.internal.leader;

import dev.muster.internal.cron.Timetable;
import dev.muster.internal.store.run.FiringStore;
import dev.muster.job.MisfirePolicy;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** A stored misfire policy, applied to the fire times that are owed. */
record Misfires(String policy, int maxMissed) {
  /** A firing is still on time when it is this late, as it may be after a change of leader. */
  private static final Duration GRACE = Duration.ofMinutes(1);

  /** The most firings that one change of schedule brings forward. */
  private static final int MAX_EARLY = 10_000;

  /**
   * Takes a replaced schedule's fire times that are still within its jitter. They are not late, so
   * no policy applies to them.
   *
   * @param early gets those times, newest first
   * @return the rest of the schedule
   */
  static Timetable takeEarly(Timetable replaced, Instant now, List<Instant> early) {
    Timetable delayed = replaced.between(now.minus(replaced.offset()).plusNanos(1), Instant.MAX);
    if (replaced.offset().isZero()
        || delayed.start().isAfter(delayed.end())
        || early.size() >= MAX_EARLY) {
      return replaced;
    }
    List<Instant> times = delayed.latest(MAX_EARLY - early.size());
    early.addAll(times);
    return times.isEmpty()
        ? replaced
        : replaced.between(Instant.MIN, times.get(times.size() - 1).minusSeconds(1));
  }

  /**
   * What was decided, and the early firings, newest first. Several go as catch-up firings, so that
   * they take turns and none is skipped for overlap.
   */
  static List<FiringStore.Firing> withEarly(
      String name, List<FiringStore.Firing> decided, List<Instant> early) {
    if (early.isEmpty()) {
      return decided;
    }
    boolean several = early.size() + decided.size() > 1;
    return Stream.concat(
            early.stream().map(time -> new FiringStore.Firing(name, time, several, null)),
            decided.stream()
                .map(
                    firing ->
                        new FiringStore.Firing(name, firing.time(), true, firing.skipReason())))
        .sorted(Comparator.comparing(FiringStore.Firing::time).reversed())
        .toList();
  }

  /** How many of the latest fire times it can use, however long the cluster was down. */
  int wanted() {
    return Math.max(1, maxMissed) + 1;
  }

  /**
   * The firings to make, newest first, and then one that stands for all that get no run.
   *
   * @param times the latest that are owed, newest first; at least one
   * @param first the oldest that is owed
   * @param now less the schedule's jitter
   * @param overtaken whether a later firing than these is due as well
   */
  List<FiringStore.Firing> decide(
      String name, List<Instant> times, Instant first, Instant now, boolean overtaken) {
    boolean keepsAll = policy.equals(MisfirePolicy.CATCH_UP.name());
    boolean onTime = !overtaken && Duration.between(times.get(0), now).compareTo(GRACE) <= 0;
    boolean catchUp = !onTime || (times.size() > 1 && keepsAll);
    int runs =
        overtaken && !keepsAll ? 0 : Math.min(times.size(), Math.max(maxMissed, onTime ? 1 : 0));
    List<FiringStore.Firing> firings = new ArrayList<>();
    times
        .subList(0, runs)
        .forEach(time -> firings.add(new FiringStore.Firing(name, time, catchUp, null)));
    if (runs < times.size()) {
      Instant last = times.get(runs);
      String missed =
          last.equals(first) ? "it was missed" : "it was missed, with every firing since " + first;
      firings.add(
          new FiringStore.Firing(
              name, last, true, missed + ", and the misfire policy is " + policy));
    }
    return firings;
  }
}
