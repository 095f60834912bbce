package dev.muster.bench.scale;

import dev.muster.bench.queue.DueTogether;
import dev.muster.bench.queue.Report;
import dev.muster.bench.queue.Trial;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToDoubleFunction;

/** One-task jobs that are all due in the same second, at three sizes. */
record JobsDue(Rig rig) {
  private record Firing(double firstStartMillis, Cost cost) {
    @Override
    public String toString() {
      return Report.format("first start after %,.0f ms; %s", firstStartMillis, cost);
    }
  }

  void run() throws Exception {
    // One warm-up serves every size, since each measurement waits seconds for its fire time.
    rig.report().progress("warm-up: %s", measure(rig.size(2_000)));
    List<Integer> order = new ArrayList<>(List.of(300, 1_000, 10_000));
    Map<Integer, Trial.Rounds<Firing>> results = new TreeMap<>();
    for (int round = 1; round <= rig.rounds(); round++) {
      for (int full : order) {
        Firing firing = measure(rig.size(full));
        rig.report().progress("round %d: %s", round, firing);
        results
            .computeIfAbsent(full, size -> new Trial.Rounds<>(new ArrayList<>()))
            .all()
            .add(firing);
      }
      Collections.reverse(order);
    }
    results.forEach(
        (full, rounds) -> {
          double first = rounds.median(Firing::firstStartMillis);
          double last = rounds.median(firing -> firing.cost().millis());
          rig.target(
              Report.format("%,d jobs due together", rig.size(full)),
              Report.format("first start after %,.0f ms, last close after %,.0f ms", first, last),
              "within 1 s and 20 s",
              first <= 1_000 && last <= 20_000);
        });
    Trial.Rounds<Firing> large = results.get(10_000);
    Trial.Rounds<Firing> small = results.get(1_000);
    ToDoubleFunction<Firing> millis = firing -> 1e3 / firing.cost().rate();
    ToDoubleFunction<Firing> buffers = firing -> firing.cost().buffersEach();
    rig.growth(
        "milliseconds a job, at ten times the jobs", large.median(millis), small.median(millis));
    rig.growth(
        "buffers a job, at ten times the jobs", large.median(buffers), small.median(buffers));
  }

  private Firing measure(int jobs) throws Exception {
    try (MeteredDatabase database = rig.database()) {
      database.settle();
      DueTogether.Times times =
          DueTogether.measure(database.url(), jobs, rig.patience(), database::resetMeter);
      return new Firing(
          times.firstStartNanos() / 1e6, database.cost(jobs, times.lastCloseNanos() / 1e6));
    }
  }
}
