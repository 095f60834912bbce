package dev.muster.bench.queue;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.muster.PostgresDistributeFeature;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.sql.DataSource;

/** What every scenario shares: the server, the options, the report and the way of taking turns. */
public record Bench(PostgresServer server, Options options, Report report) {
  public static final String SCHEDULER = "bench";
  public static final int THREADS = 20;
  public static final int POOL = 24;

  /** The cap of a contender that must finish its queue. */
  static final Duration PATIENCE = Duration.ofMinutes(5);

  interface Step {
    void run() throws Exception;
  }

  Map<String, Series> alternate(Map<String, Trial<Measurement>> trials) throws Exception {
    Map<String, Series> results = new LinkedHashMap<>();
    Trial.alternate(trials, options.rounds(), report)
        .forEach((name, rounds) -> results.put(name, new Series(rounds.all())));
    return results;
  }

  /** Measures in a new database, which is dropped before autovacuum can disturb the next. */
  Measurement measureFresh(Contender contender, int tasks, Duration cap) throws Exception {
    try (TestDatabase database = server.createDatabase()) {
      return measure(contender, database, tasks, cap);
    }
  }

  /** Starts from a checkpoint and a clean heap, so that no one pays for the one before. */
  Measurement measure(Contender contender, TestDatabase database, int tasks, Duration cap)
      throws Exception {
    database.execute("CHECKPOINT");
    System.gc();
    return contender.measure(database.url(), tasks, cap);
  }

  public static HikariDataSource pool(String url, int size) {
    HikariConfig config = new HikariConfig();
    config.setJdbcUrl(url);
    config.setMaximumPoolSize(size);
    return new HikariDataSource(config);
  }

  /** Muster at its defaults, migrated, in the schema that plain SQL reaches. */
  public static PostgresDistributeFeature muster(DataSource pool) {
    PostgresDistributeFeature distribute =
        PostgresDistributeFeature.builder(pool).schema("public").build();
    distribute.migrate();
    return distribute;
  }

  /** Waits for the run, and fails unless exactly that many tasks succeeded. */
  static void awaitSuccess(Run run, long tasks) {
    RunResult result =
        run.await(Duration.ofMinutes(2))
            .orElseThrow(() -> new IllegalStateException(run + " did not end"));
    if (!result.succeeded() || result.succeededTasks() != tasks) {
      throw new IllegalStateException("expected " + tasks + " tasks to succeed, but got " + result);
    }
  }
}
