package dev.muster.bench.queue;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** One measurement, shorter if it is a warm-up. */
public interface Trial<T> {
  T run(boolean warmUp) throws Exception;

  /** The measurements of one trial. */
  record Rounds<T>(List<T> all) {
    public double median(ToDoubleFunction<T> figure) {
      return Series.median(all.stream().mapToDouble(figure).toArray());
    }

    public double most(ToDoubleFunction<T> figure) {
      return all.stream().mapToDouble(figure).max().orElseThrow();
    }
  }

  /** Warms each trial up, then runs them all once a round, reversing the order each time. */
  static <T> Map<String, Rounds<T>> alternate(
      Map<String, Trial<T>> trials, int rounds, Report report) throws Exception {
    Map<String, Rounds<T>> results = new LinkedHashMap<>();
    List<String> order = new ArrayList<>(trials.keySet());
    for (String name : order) {
      report.progress("warm-up, %s: %s", name, trials.get(name).run(true));
      results.put(name, new Rounds<>(new ArrayList<>()));
    }
    for (int round = 1; round <= rounds; round++) {
      for (String name : order) {
        T measurement = trials.get(name).run(false);
        report.progress("round %d, %s: %s", round, name, measurement);
        results.get(name).all().add(measurement);
      }
      Collections.reverse(order);
    }
    return results;
  }
}
