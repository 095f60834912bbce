package dev.muster.chaos;

import dev.muster.PostgresDistributeFeature;
import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Two nodes at full load with retention on. Nothing that is sampled may keep growing. */
final class Soak {
  /** Many, because the rows rise and fall by a whole run at a time. */
  private static final int SAMPLES = 300;

  /** How far the last third's mean may lie above the middle third's. The first is warm-up. */
  private static final double TOLERANCE = 1.15;

  /**
   * Lets the count of dead rows set the pace of vacuuming. When a timer does, a table's size is in
   * proportion to the rate of tasks, and a machine that speeds up looks like a leak.
   */
  private static final Map<String, String> VACUUM_BY_COUNT =
      Map.of("autovacuum_naptime", "1s", "autovacuum_vacuum_cost_delay", "0");

  /** The other tables are measured apart from the tasks, which would hide a leak in them. */
  private static final String OTHER_SIZES =
      """
      SELECT sum(pg_total_relation_size(oid)) / 1024 FROM pg_class
      WHERE relkind = 'r' AND relname LIKE 'muster%' AND relname <> 'muster_tasks'""";

  private static final String OTHER_ROWS =
      Stream.of("runs", "attempts", "reports", "checkpoints", "throttles", "data", "locks")
          .map("(SELECT count(*) FROM muster.muster_%s)"::formatted)
          .collect(Collectors.joining(" + ", "SELECT ", ""));

  /** The jobs and nodes that have had no success for a minute. */
  private static final String STALLED =
      """
      SELECT name FROM muster.muster_jobs WHERE coalesce(last_success_at, scheduled_at) < now() - interval '1 min'
      UNION ALL
      SELECT name FROM muster.muster_members m WHERE joined_at < now() - interval '1 min' AND (
        SELECT 1 FROM muster.muster_tasks
        WHERE node = m.name AND state = 'succeeded' AND finished_at > now() - interval '1 min' LIMIT 1) IS NULL""";

  private static final String BEHIND =
      "SELECT EXISTS (SELECT FROM muster.muster_runs WHERE state = 'waiting' AND job LIKE 'bulk%')";

  private final Duration length;
  private final Map<String, List<Long>> series = new LinkedHashMap<>();
  private final Set<String> stalled = new TreeSet<>();
  private long done;
  private int standstills;
  private int caughtUp;

  Soak(Duration length) {
    this.length = length;
  }

  boolean run() throws InterruptedException {
    try (PostgresServer server = TestPostgres.startPrivate(VACUUM_BY_COUNT)) {
      TestDatabase own = server.createDatabase();
      TestDatabase remote = server.createDatabase();
      try (var distribute = PostgresDistributeFeature.connect(own.url())) {
        distribute.migrate();
      }
      for (TestDatabase database : List.of(own, remote)) {
        database.execute(
            "CREATE TABLE counters AS SELECT id, 0 AS n FROM generate_series(1, 2000) id; ALTER TABLE counters ADD PRIMARY KEY (id)");
      }
      try (ChildJvm first = ChildJvm.start(SoakNode.class, own.url(), remote.url());
          ChildJvm second = ChildJvm.start(SoakNode.class, own.url(), remote.url())) {
        TestCluster.await(
            "a sweep to succeed",
            () ->
                own.queryBoolean(
                    "SELECT count(*) > 0 FROM muster.muster_runs WHERE job = 'sweeping' AND state = 'succeeded'"));
        long start = System.nanoTime();
        for (int i = 1; i <= SAMPLES; i++) {
          TimeUnit.NANOSECONDS.sleep(start + length.toNanos() / SAMPLES * i - System.nanoTime());
          sample(List.of(first, second), own, remote);
        }
      }
    }
    System.out.printf(
        "%s tasks, %s a second. Of %s samples, %s found a standstill and %s no run waiting.%n",
        done, done / length.toSeconds(), SAMPLES, standstills, caughtUp);
    if (caughtUp > 0) {
      System.out.println("The nodes kept up, so this was not full load. Give SoakNode more tasks.");
    }
    stalled.forEach(name -> System.out.println(name + " had no success for a minute."));
    List<String> growing = series.keySet().stream().filter(name -> !isFlat(name)).toList();
    return growing.isEmpty() && stalled.isEmpty() && standstills == 0 && caughtUp == 0;
  }

  private void sample(List<ChildJvm> nodes, TestDatabase own, TestDatabase remote) {
    long[] sums = new long[3];
    for (ChildJvm node : nodes) {
      node.send("");
      String[] words = node.awaitLine(line -> line.startsWith("sample ")).split(" ", -1);
      Arrays.setAll(sums, i -> sums[i] + Long.parseLong(words[i + 1]));
    }
    add("heap KiB", sums[0] / 1024);
    add("threads", sums[1]);
    add(
        "connections",
        own.queryLong(
            "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"));
    add("task KiB", own.queryLong("SELECT pg_total_relation_size('muster.muster_tasks') / 1024"));
    add("other KiB", own.queryLong(OTHER_SIZES) + remote.queryLong(OTHER_SIZES));
    add("task rows", own.queryLong("SELECT count(*) FROM muster.muster_tasks"));
    add(
        "other rows",
        own.queryLong(OTHER_ROWS) + remote.queryLong("SELECT count(*) FROM muster_progress"));
    standstills += sums[2] > done ? 0 : 1;
    caughtUp += own.queryBoolean(BEHIND) ? 0 : 1;
    stalled.addAll(own.queryStrings(STALLED));
    done = sums[2];
    System.out.println(
        series.entrySet().stream()
            .map(e -> e.getKey() + " " + e.getValue().get(e.getValue().size() - 1))
            .collect(Collectors.joining(", ", "", ", tasks done " + done)));
  }

  private void add(String name, long value) {
    series.computeIfAbsent(name, unused -> new ArrayList<>()).add(value);
  }

  private boolean isFlat(String name) {
    List<Long> values = series.get(name);
    double[] thirds =
        IntStream.range(0, 3)
            .mapToDouble(
                i ->
                    values.subList(i * SAMPLES / 3, (i + 1) * SAMPLES / 3).stream()
                        .mapToLong(value -> value)
                        .average()
                        .orElseThrow())
            .toArray();
    boolean flat = thirds[2] <= thirds[1] * TOLERANCE;
    System.out.printf(
        "%s, mean of each third: %.0f, %.0f, %.0f: %s%n",
        name, thirds[0], thirds[1], thirds[2], flat ? "flat" : "GROWING");
    return flat;
  }
}
