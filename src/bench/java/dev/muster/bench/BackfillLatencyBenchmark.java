package dev.muster.bench;

import dev.muster.bench.queue.QueueBenchmark;
import dev.muster.fixture.Commands;
import dev.muster.fixture.Janitor;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.job.Databases;
import dev.muster.sweep.Sweep;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import javax.sql.DataSource;

/**
 * The latency of pgbench, at 200 transactions a second from four clients: alone, beside a sweep
 * that regulates itself, and beside one UPDATE of the same rows. It counts the transactions that
 * were due while the backfill ran, from when they were due.
 *
 * <p>Argument: pgbench's scale (10).
 */
public final class BackfillLatencyBenchmark {
  private static final String UPDATE = "UPDATE %s SET cents = abalance * 100 WHERE %s";

  private BackfillLatencyBenchmark() {}

  public static void main(String[] arguments) throws IOException {
    String scale = arguments.length > 0 ? arguments[0] : "10";
    try (var server = TestPostgres.startPrivate(QueueBenchmark.SETTINGS);
        TestDatabase database = server.createDatabase()) {
      DataSource pool = database.pool(10);
      Sweep sweep =
          Sweep.over(Databases.of("db", pool))
              .tables("pgbench_accounts")
              .targetBatchTime(Duration.ofMillis(20))
              .maxLockWaiters(0)
              .maxWalBytesPerSecond(16L << 20);
      Map<String, Runnable> loads = new LinkedHashMap<>();
      loads.put("alone", () -> database.execute("SELECT pg_sleep(15)"));
      loads.put(
          "beside the sweep",
          () ->
              OneSweep.run(pool, 4, sweep.job("backfill", UPDATE.formatted("{table}", "{range}"))));
      loads.put(
          "beside one UPDATE",
          () -> database.execute(UPDATE.formatted("pgbench_accounts", "true")));
      for (Map.Entry<String, Runnable> load : loads.entrySet()) {
        String url = database.url().substring("jdbc:".length());
        server.run("pgbench", "-iq", "-s", scale, url);
        database.execute("ALTER TABLE pgbench_accounts ADD cents bigint; CHECKPOINT");
        measure(server, url, load.getKey(), load.getValue());
      }
    }
  }

  /** Runs pgbench in turns of five seconds, as only one that ends by itself writes all its log. */
  private static void measure(PostgresServer server, String url, String name, Runnable load)
      throws IOException {
    Path logs = Janitor.directory("pgbench");
    long start = System.currentTimeMillis();
    CompletableFuture<Long> end =
        CompletableFuture.runAsync(load).thenApply(done -> System.currentTimeMillis());
    while (!end.isDone()) {
      Commands.run(
          List.of(
              server.binaries().resolve("pgbench").toString(),
              "-n",
              "-c4",
              "-R200",
              "-T5",
              "-l",
              "--log-prefix=" + logs.resolve("log"),
              url));
    }
    List<Double> millis = new ArrayList<>();
    try (Stream<Path> files = Files.list(logs)) {
      for (Path file : files.toList()) {
        for (String line : Files.readAllLines(file)) {
          String[] fields = line.split(" ", -1);
          double latency = Long.parseLong(fields[2]) / 1e3;
          if (Long.parseLong(fields[4]) * 1e3 + Long.parseLong(fields[5]) / 1e3 - latency
              <= end.join()) {
            millis.add(latency);
          }
        }
      }
    }
    Collections.sort(millis);
    System.out.printf(
        Locale.ROOT,
        "%-18s median %7.1f ms, p99 %7.1f ms, over %4.1f s and %,d transactions%n",
        name,
        millis.get(millis.size() / 2),
        millis.get(millis.size() * 99 / 100),
        (end.join() - start) / 1e3,
        millis.size());
  }
}
