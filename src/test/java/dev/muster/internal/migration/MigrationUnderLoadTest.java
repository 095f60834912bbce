package dev.muster.internal.migration;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The second migration, while statements like those of 0.1.0's nodes take locks in their orders.
 */
@Tag("ci")
class MigrationUnderLoadTest {
  private static final int TASKS = 500;
  private static final List<String> TRAFFIC =
      List.of(
          "SELECT FROM muster_schedulers FOR NO KEY UPDATE; UPDATE muster_jobs SET last_finish_at = now(); UPDATE muster_runs SET reason = NULL; SELECT count(*) FROM muster_tasks",
          "SELECT FROM muster_runs r JOIN muster_jobs j ON j.name = r.job; UPDATE muster_tasks SET token = token + 1 WHERE run_id = 1 AND id = 1",
          "UPDATE muster_tasks SET token = token + 1 WHERE run_id = 1 AND id = 2; SELECT FROM muster_runs");

  private final TestDatabase database = TestDatabase.create();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final AtomicBoolean stop = new AtomicBoolean();
  private final AtomicLongArray commits = new AtomicLongArray(TRAFFIC.size());
  private final List<Future<?>> writers = new ArrayList<>();

  @BeforeEach
  void startTrafficOnTheFirstSchema() {
    Flyway.configure()
        .dataSource(database.dataSource())
        .locations("filesystem:db/migration")
        .schemas("muster")
        .table("muster_history")
        .target("1")
        .load()
        .migrate();
    database.execute("ALTER DATABASE " + database.name() + " SET search_path = muster");
    database.execute(
        """
        INSERT INTO muster_schedulers (name) VALUES ('billing');
        INSERT INTO muster_jobs (scheduler, name, policies, last_number) VALUES ('billing', 'job', '{}', 1);
        INSERT INTO muster_runs (scheduler, job, number, state, cause, planned, started_at)
        VALUES ('billing', 'job', 1, 'running', 'trigger', true, now());
        INSERT INTO muster_tasks (run_id, name, database_name) SELECT 1, i, 'd' || i %% 50 FROM generate_series(1, %s) i"""
            .formatted(TASKS));
    IntStream.range(0, TRAFFIC.size()).forEach(i -> writers.add(threads.submit(() -> write(i))));
    awaitMoreCommits();
  }

  @AfterEach
  void dropDatabase() {
    stop.set(true);
    threads.shutdownNow();
    database.close();
  }

  @Test
  void failsNoStatementAndTheOpenRunIsThenFinished() throws Exception {
    new Migrations(database.dataSource(), "muster").migrate();

    awaitMoreCommits();
    stopTraffic();
    assertThat(database.queryLong("SELECT sum(token) FROM muster_tasks"))
        .isEqualTo(commits.get(1) + commits.get(2));
    try (TestCluster cluster = new TestCluster(database)) {
      cluster.start("new", Job.named("job").maxRunningPerDatabase(2).handler(task -> {}).build());
      assertThat(result(cluster.admin().run(1)).succeededTasks()).isEqualTo(TASKS);
    }
  }

  @Test
  void waitsForALongReaderWithoutStoppingTheWriters() throws Exception {
    Future<?> migration;
    try (Connection reader = database.dataSource().getConnection()) {
      reader.setAutoCommit(false);
      reader.createStatement().execute("LOCK muster_runs IN ACCESS SHARE MODE");
      migration = threads.submit(new Migrations(database.dataSource(), "muster")::migrate);
      for (int tries = 0; tries < 2; tries++) {
        await(
            "a try at the locks",
            () ->
                database.queryBoolean(
                    "SELECT count(*) > 0 FROM pg_locks WHERE relation = 'muster_runs'::regclass AND mode = 'AccessExclusiveLock'"));
        awaitMoreCommits();
      }
      assertThat(migration).isNotDone();
    }

    migration.get(1, TimeUnit.MINUTES);
    stopTraffic();
    assertThat(database.queryLong("SELECT max(version) FROM muster_version"))
        .isEqualTo(Migrations.REQUIRED_VERSION);
  }

  private long write(int writer) throws SQLException {
    try (Connection connection = database.dataSource().getConnection();
        Statement statement = connection.createStatement()) {
      while (!stop.get()) {
        statement.execute("BEGIN; " + TRAFFIC.get(writer) + "; COMMIT");
        commits.incrementAndGet(writer);
      }
    }
    return commits.get(writer);
  }

  private void awaitMoreCommits() {
    for (int i = 0; i < TRAFFIC.size(); i++) {
      int writer = i;
      long before = commits.get(writer);
      await("commits", () -> commits.get(writer) > before + 5 || writers.get(writer).isDone());
    }
  }

  /** Fails if any writer has. */
  private void stopTraffic() throws Exception {
    stop.set(true);
    for (Future<?> writer : writers) {
      writer.get(1, TimeUnit.MINUTES);
    }
  }
}
