package dev.muster.bench.queue;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToDoubleFunction;

/** Tasks a second in one workload, Muster beside its peers and the ceiling. */
record PeersScenario(Bench bench, Workload workload) {
  private static final String COLD = "muster-cold";
  private static final Duration MUSTER_CAP = Duration.ofMinutes(1);

  static final List<String> NAMES =
      List.of(
          "muster",
          COLD,
          "bare-sql",
          "graphile-tuned",
          "graphile",
          "db-scheduler-tuned",
          "db-scheduler",
          "jobrunr-tuned",
          "jobrunr",
          "quartz-tuned",
          "quartz");

  /** The queue is divided for a contender that could not get far into it within the cap. */
  private record Entrant(String label, Contender contender, int divisor, Duration cap) {}

  void run() throws Exception {
    List<String> names = new ArrayList<>(NAMES);
    names.retainAll(bench.options().contenders(workload));
    if (names.stream().anyMatch(PeersScenario::isGraphile) && !ProcessContender.installGraphile()) {
      bench.report().note("Graphile Worker was left out: it needs Node.js and npm.");
      names.removeIf(PeersScenario::isGraphile);
    }
    Map<String, Entrant> entrants = new LinkedHashMap<>();
    Map<String, Series> results;
    try {
      Map<String, Trial<Measurement>> trials = new LinkedHashMap<>();
      for (String name : names) {
        Entrant entrant = entrant(name);
        entrants.put(name, entrant);
        trials.put(name, warmUp -> measure(entrant, warmUp));
      }
      results = bench.alternate(trials);
    } finally {
      entrants.values().forEach(entrant -> entrant.contender().close());
    }
    if (workload == Workload.DRAIN) {
      reportDrain(entrants, results);
    } else {
      reportCase(entrants, results);
    }
  }

  private void reportCase(Map<String, Entrant> entrants, Map<String, Series> results) {
    Report report = bench.report();
    String prefix =
        workload == Workload.RECURRING ? "Recurring jobs due together: " : "A write in each task: ";
    results.forEach((name, series) -> report.rates(prefix + entrants.get(name).label(), series));
    Series muster = results.get("muster");
    if (muster != null) {
      bestOnJvm(results, Series::drainRate)
          .ifPresent(
              name ->
                  report.figure(
                      prefix + "against the best peer (" + name + ")",
                      times(muster, results.get(name))));
    }
    report.note(
        "%s%s A peer is credited with what it committed in at most %d s.",
        prefix,
        workload == Workload.RECURRING
            ? "Muster is timed from the fire time to the last run's close. A peer starts with its jobs due, and is timed from its first handler call."
            : "Muster commits the row with the completion. So does db-scheduler, in a completion handler inside a Spring transaction. A Quartz job commits its row, and Quartz the completion after it.",
        bench.options().number("cap"));
  }

  private static String times(Series series, Series base) {
    return Report.format(
        "%.2f x (%,.0f against %,.0f a second)",
        series.drainRate() / base.drainRate(), series.drainRate(), base.drainRate());
  }

  private void reportDrain(Map<String, Entrant> entrants, Map<String, Series> results)
      throws IOException {
    Map<String, Double> bars = new LinkedHashMap<>();
    results.forEach(
        (name, series) -> {
          bench.report().rates(entrants.get(name).label(), series);
          if (!name.equals(COLD)) {
            bars.put(entrants.get(name).label(), series.drainRate());
          }
        });
    bench
        .report()
        .note(
            "Each has %d threads and a pool of %d. A drain is timed from the first handler call to the last committed completion.",
            Bench.THREADS, Bench.POOL);
    bench
        .report()
        .note(
            "A peer drains for at most %d s (half of that at its defaults), on a table analyzed for it, and is credited with what it committed.",
            bench.options().number("cap"));
    if (results.containsKey("muster")) {
      judge(results);
    }
    if (!bars.isEmpty()) {
      Chart.write(bench.options().chart(), bars);
      bench.report().note("The chart is in %s.", bench.options().chart());
    }
  }

  private Measurement measure(Entrant entrant, boolean warmUp) throws Exception {
    int tasks = Math.max(1, workload.size(bench.options()) / entrant.divisor() / (warmUp ? 3 : 1));
    return bench.measureFresh(
        entrant.contender(), tasks, warmUp ? entrant.cap().dividedBy(2) : entrant.cap());
  }

  private Entrant entrant(String name) throws IOException {
    boolean tuned = name.endsWith("-tuned");
    String suffix = tuned ? ", tuned" : ", defaults";
    Duration cap = Duration.ofSeconds(bench.options().number("cap")).dividedBy(tuned ? 1 : 2);
    if (workload != Workload.DRAIN) {
      return caseEntrant(name, tuned, suffix, cap);
    }
    return switch (name.replace("-tuned", "")) {
      case COLD ->
          new Entrant(
              "Muster, a cold JVM's first run", ProcessContender.coldMuster(), 1, MUSTER_CAP);
      case "muster" -> new Entrant("Muster" + suffix, new MusterContender(), 1, MUSTER_CAP);
      case "bare-sql" ->
          new Entrant("Bare SQL, batches of 1,000", new BareSqlContender(), 1, Bench.PATIENCE);
      case "graphile" ->
          new Entrant(
              "Graphile Worker" + suffix, ProcessContender.graphile(tuned), tuned ? 1 : 10, cap);
      case "db-scheduler" ->
          new Entrant(
              "db-scheduler" + suffix,
              new DbSchedulerContender(tuned, workload),
              tuned ? 1 : 10,
              cap);
      case "jobrunr" -> new Entrant("JobRunr" + suffix, new JobRunrContender(tuned), 20, cap);
      case "quartz" ->
          new Entrant("Quartz" + suffix, new QuartzContender(tuned, workload), 100, cap);
      default -> throw new IllegalArgumentException(name);
    };
  }

  private Entrant caseEntrant(String name, boolean tuned, String suffix, Duration cap) {
    boolean recurring = workload == Workload.RECURRING;
    return switch (name.replace("-tuned", "")) {
      case "muster" ->
          new Entrant(
              "Muster" + suffix,
              recurring ? DueTogether.contender() : MusterContender.writing(),
              1,
              MUSTER_CAP);
      case "db-scheduler" ->
          new Entrant("db-scheduler" + suffix, new DbSchedulerContender(tuned, workload), 1, cap);
      case "quartz" ->
          new Entrant(
              "Quartz" + suffix, new QuartzContender(tuned, workload), recurring ? 1 : 10, cap);
      default -> throw new IllegalArgumentException(name);
    };
  }

  private void judge(Map<String, Series> results) {
    Report report = bench.report();
    Series muster = results.get("muster");
    bestOnJvm(results, Series::drainRate)
        .ifPresent(
            name ->
                report.ratio(
                    "Drain, against the best JVM peer (" + name + ")",
                    muster.drainRate(),
                    results.get(name).drainRate(),
                    4));
    if (results.containsKey(COLD)) {
      report.figure(
          "A cold JVM's first drain, against a warm one", times(results.get(COLD), muster));
    }
    if (results.containsKey("graphile-tuned")) {
      report.ratio(
          "Drain, against tuned Graphile Worker",
          muster.drainRate(),
          results.get("graphile-tuned").drainRate(),
          1);
    }
    if (results.containsKey("bare-sql")) {
      report.ratio(
          "Drain, against bare SQL (an aim)",
          muster.drainRate(),
          results.get("bare-sql").drainRate(),
          0.85);
    }
    bestOnJvm(results, Series::overallRate)
        .ifPresent(
            name ->
                report.ratio(
                    "Planning included, against the best JVM peer (" + name + ")",
                    muster.overallRate(),
                    results.get(name).overallRate(),
                    2.5));
  }

  private static Optional<String> bestOnJvm(
      Map<String, Series> results, ToDoubleFunction<Series> rate) {
    return results.keySet().stream()
        .filter(name -> name.matches("(db-scheduler|jobrunr|quartz).*"))
        .max(Comparator.comparingDouble(name -> rate.applyAsDouble(results.get(name))));
  }

  private static boolean isGraphile(String name) {
    return name.startsWith("graphile");
  }
}
