package dev.muster.bench.queue;

import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestPostgres;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Runs Muster and its peers on one private PostgreSQL, and holds the figures against the targets.
 */
public final class QueueBenchmark {
  /** Durable, and with no checkpoint, which would hit some measurements and not others. */
  public static final Map<String, String> SETTINGS =
      new TreeMap<>(
          Map.of(
              "fsync",
              "on",
              "synchronous_commit",
              "on",
              "shared_buffers",
              "1GB",
              "max_wal_size",
              "16GB",
              "checkpoint_timeout",
              "30min"));

  private QueueBenchmark() {}

  public static void main(String[] arguments) throws Exception {
    Options options;
    try {
      options = Options.parse(arguments);
    } catch (IllegalArgumentException e) {
      System.err.println(e.getMessage() + "\n\n" + Options.USAGE);
      System.exit(2);
      return;
    }
    if (options.help()) {
      System.out.println(Options.USAGE);
      return;
    }
    Report report = new Report();
    boolean complete = true;
    try (PostgresServer server = TestPostgres.startPrivate(SETTINGS)) {
      Bench bench = new Bench(server, options, report);
      report.describe(server, SETTINGS);
      report.note("Medians of %d rounds, after a warm-up, in alternating order.", options.rounds());
      Map<String, Bench.Step> scenarios = new LinkedHashMap<>();
      for (Workload workload : options.workloads()) {
        scenarios.put("peers " + workload.label(), () -> new PeersScenario(bench, workload).run());
      }
      scenarios.put("snapshot history waiting", () -> new BurdenScenario(bench).run());
      scenarios.put("large", () -> new LargeScenario(bench).run());
      scenarios.put("scaling", () -> new ScalingScenario(bench).run());
      scenarios.put("wave", () -> new ResponseScenarios(bench).wave());
      scenarios.put("latency", () -> new ResponseScenarios(bench).latency());
      scenarios.put("idle", () -> new IdleScenario(bench).run());
      for (Map.Entry<String, Bench.Step> scenario : scenarios.entrySet()) {
        if (Stream.of(scenario.getKey().split(" ")).anyMatch(options::runs)) {
          complete &= attempt(scenario.getKey(), scenario.getValue(), report);
        }
      }
    }
    report.print();
    if (!complete) {
      System.exit(1);
    }
  }

  /** One scenario's failure does not cost the figures of the others. */
  private static boolean attempt(String name, Bench.Step scenario, Report report) {
    try {
      scenario.run();
      return true;
    } catch (Exception | AssertionError e) {
      e.printStackTrace();
      report.note("FAILED: %s: %s", name, e);
      return false;
    }
  }
}
