package dev.muster.bench;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.bench.queue.QueueBenchmark;
import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.job.Databases;
import dev.muster.sweep.Archive;
import dev.muster.sweep.Sweep;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * A one-thread archive to another database, in a warm JVM with a 128 MB heap, beside a COPY piped
 * from one psql to another and one DELETE. Both move half of a table; it prints medians.
 *
 * <p>Arguments: the rows to move (200,000), the rounds (3), and batch sizes (the default one).
 */
public final class ArchiveSpeedBenchmark {
  private static final String TABLE =
      "DROP TABLE IF EXISTS %1$s; CREATE TABLE %1$s (id bigint PRIMARY KEY, created_at timestamptz, ref uuid, amount numeric, body jsonb) WITH (autovacuum_enabled = off)";
  private static final String FILL =
      "INSERT INTO %s SELECT i, timestamptz '2020-01-01Z' + i * interval '1 s', md5(i::text)::uuid, i / 100.0, jsonb_build_object('n', i, 'note', repeat('x', 60)) FROM generate_series(1, %s) i";

  private ArchiveSpeedBenchmark() {}

  public static void main(String[] arguments) {
    int rows = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 200_000;
    int rounds = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 3;
    List<String> methods = new ArrayList<>(List.of("pipe", "default"));
    Stream.of(arguments).skip(2).forEach(methods::add);
    Map<String, List<Double>> times = new LinkedHashMap<>();
    try (var server = TestPostgres.startPrivate(QueueBenchmark.SETTINGS);
        TestDatabase source = server.createDatabase();
        TestDatabase target = server.createDatabase()) {
      for (int round = 0; round < rounds; round++) {
        for (String method : methods) {
          create(source, target, "warm_up", 6_000);
          create(source, target, "events", 2 * rows);
          source.execute("CHECKPOINT");
          double seconds =
              method.equals("pipe")
                  ? pipe(server, source, target, rows)
                  : archive(source, target, rows, method);
          if (target.queryLong("SELECT count(*) FROM events") != rows
              || source.queryLong("SELECT count(*) FROM events") != rows) {
            throw new IllegalStateException(method + " did not move each row once");
          }
          System.out.printf(Locale.ROOT, "%-8s %,d rows %6.2fs%n", method, rows, seconds);
          times.computeIfAbsent(method, name -> new ArrayList<>()).add(seconds);
        }
      }
    }
    ToDoubleFunction<String> median =
        method -> times.get(method).stream().sorted().toList().get(rounds / 2);
    methods.stream()
        .skip(1)
        .forEach(
            method ->
                System.out.printf(
                    Locale.ROOT,
                    "batch size %s over the pipe: %.2f (target 2.00)%n",
                    method,
                    median.applyAsDouble(method) / median.applyAsDouble("pipe")));
  }

  private static void create(TestDatabase source, TestDatabase target, String table, int rows) {
    target.execute(TABLE.formatted(table));
    source.execute(TABLE.formatted(table) + "; " + FILL.formatted(table, rows));
    source.execute("VACUUM ANALYZE " + table);
  }

  private static double pipe(
      PostgresServer server, TestDatabase source, TestDatabase target, int rows) {
    String from = source.url().substring("jdbc:".length());
    String old = "FROM events WHERE id <= " + rows;
    String into =
        "%s -Xq -d \"%s\" -c \"COPY events FROM STDIN\""
            .formatted(server.binaries().resolve("psql"), target.url().substring("jdbc:".length()));
    long start = System.nanoTime();
    server.run(
        "psql",
        "-Xq",
        "-d",
        from,
        "-c",
        "\\copy (SELECT * " + old + ") TO PROGRAM '" + into + "'",
        "-c",
        "DELETE " + old);
    return (System.nanoTime() - start) / 1e9;
  }

  private static double archive(TestDatabase source, TestDatabase target, int rows, String batch) {
    try (ChildJvm child =
        ChildJvm.builder(Measured.class)
            .jvmArguments("-Xmx128m", "-XX:TieredStopAtLevel=4")
            .arguments(source.url(), target.url(), "" + rows, batch)
            .start()) {
      String line = child.awaitLine(text -> text.startsWith("seconds "), Duration.ofMinutes(10));
      return Double.parseDouble(line.substring("seconds ".length()));
    }
  }

  /** One measurement, in a JVM of its own. */
  static final class Measured {
    public static void main(String[] arguments) {
      try (HikariDataSource source = new HikariDataSource();
          HikariDataSource target = new HikariDataSource()) {
        source.setJdbcUrl(arguments[0]);
        target.setJdbcUrl(arguments[1]);
        Archive archive = Archive.toDatabase(target, "{table}");
        Databases databases = Databases.of("db", source);
        OneSweep.run(
            source,
            1,
            Sweep.over(databases).tables("warm_up").batchSize(20).job("warm-up", archive));
        Sweep sweep =
            Sweep.over(databases).tables("events").by("id").where("id <= " + arguments[2]);
        if (!arguments[3].equals("default")) {
          sweep.batchSize(Integer.parseInt(arguments[3]));
        }
        System.out.println("seconds " + OneSweep.run(source, 1, sweep.job("archive", archive)));
      }
    }
  }
}
