package dev.muster.bench.scale;

import dev.muster.bench.queue.QueueBenchmark;
import dev.muster.bench.queue.Report;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestPostgres;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;

/**
 * The cases of many small things, each by its name or all as {@code scale}, on one durable server.
 */
public final class ScaleBenchmark {
  private static final String ALL = "scale";
  private static final int CLEAN_UP_SECONDS = 20;

  private interface Body {
    void run(Rig rig) throws Exception;
  }

  private record Case(String name, int rounds, Body body) {}

  private static final List<Case> CASES =
      List.of(
          new Case("jobs-due", 1, rig -> new JobsDue(rig).run()),
          new Case("key-schedules", 1, rig -> new KeySchedules(rig).run()),
          new Case("key-schedules-peers", 1, rig -> new KeySchedules(rig).peers()),
          new Case("small-runs", 3, rig -> new SmallRuns(rig).run()),
          new Case("per-database", 3, rig -> new PerDatabase(rig).run()),
          new Case("loose-limit", 3, rig -> new Drains(rig).looseLimit()),
          new Case("progress", 3, rig -> new Drains(rig).progress()),
          new Case("limit-snapshot", 3, rig -> new Drains(rig).limitUnderSnapshot()),
          new Case("prune-snapshot", 2, rig -> new PruneUnderSnapshot(rig).run()),
          new Case("big-close", 1, rig -> new BigClose(rig).run()),
          new Case("slow-sources", 3, rig -> new SlowSources(rig).run()),
          new Case("nested-await", 3, rig -> new NestedAwait(rig).run()));

  private static final String USAGE =
      """
      Arguments: scale|benchmark ... [--option value ...]

      Benchmarks (scale runs all): %s

        --rounds N        measurements of each figure (default: 3; 2 for prune-snapshot;
                          1 for jobs-due, key-schedules and big-close)
        --percent 100     of the full sizes
        --patience 40     seconds before one wait gives up
        --limit 180       seconds before one benchmark gives up
      The system property profile=true prints the slowest statements of each measurement."""
          .formatted(CASES.stream().map(Case::name).collect(Collectors.joining(" ")));

  private ScaleBenchmark() {}

  /** Whether the name is that of one of these benchmarks, or of them all. */
  public static boolean has(String name) {
    return name.equals(ALL) || CASES.stream().anyMatch(one -> one.name().equals(name));
  }

  public static void main(String[] arguments) throws InterruptedException {
    if (List.of(arguments).contains("--help")) {
      System.out.println(USAGE);
      return;
    }
    ScaleOptions options;
    try {
      options = ScaleOptions.parse(arguments, ScaleBenchmark::has);
    } catch (IllegalArgumentException e) {
      System.err.println(e.getMessage() + "\n\n" + USAGE);
      System.exit(2);
      return;
    }
    Map<String, String> settings = new TreeMap<>(QueueBenchmark.SETTINGS);
    settings.put("shared_preload_libraries", "pg_stat_statements");

    Report report = new Report();
    boolean complete = true;
    try (PostgresServer server = TestPostgres.startPrivate(settings)) {
      report.describe(server, settings);
      for (Case one : CASES) {
        if (options.names().contains(ALL) || options.names().contains(one.name())) {
          complete &=
              attempt(
                  one.body(),
                  new Rig(one.name(), server, options, options.rounds(one.rounds()), report));
        }
      }
    }
    report.print();
    System.exit(complete ? 0 : 1); // a benchmark that gave up may have left threads behind
  }

  /** One benchmark's failure does not cost the figures of the others. */
  private static boolean attempt(Body body, Rig rig) throws InterruptedException {
    long start = System.nanoTime();
    long limit = rig.options().limit().toSeconds();
    var work =
        new FutureTask<Void>(
            () -> {
              body.run(rig);
              return null;
            });
    Thread thread = new Thread(work, rig.name());
    thread.start();
    try {
      work.get(limit, TimeUnit.SECONDS);
      rig.report()
          .note(
              "`%s` took %.0f s; rounds: %d.",
              rig.name(), Rig.millisSince(start) / 1e3, rig.rounds());
      return true;
    } catch (ExecutionException e) {
      e.getCause().printStackTrace();
      rig.target("FAILED", e.getCause().toString(), "", false);
    } catch (TimeoutException e) {
      work.cancel(true);
      TimeUnit.SECONDS.timedJoin(thread, CLEAN_UP_SECONDS);
      rig.target(
          "FAILED",
          "gave up after "
              + limit
              + " s"
              + (thread.isAlive() ? ", and runs on beside the later benchmarks" : ""),
          "",
          false);
    }
    return false;
  }
}
