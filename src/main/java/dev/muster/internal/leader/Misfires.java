package dev.muster.internal.leader;

import dev.muster.internal.store.run.FiringStore;
import dev.muster.job.MisfirePolicy;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** A stored misfire policy, applied to the fire times that are owed. */
record Misfires(String policy, int maxMissed) {
  /** A firing is still on time when it is this late, as it may be after a change of leader. */
  private static final Duration GRACE = Duration.ofMinutes(1);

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
