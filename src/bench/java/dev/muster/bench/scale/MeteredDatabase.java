package dev.muster.bench.scale;

import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.bench.queue.Bench;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** A new, migrated database in which pg_stat_statements counts all but this class's statements. */
final class MeteredDatabase implements AutoCloseable {
  private static final String OID =
      "(SELECT oid FROM pg_database WHERE datname = current_database())";

  private static final String TOTALS =
      "SELECT sum(calls), sum(shared_blks_hit + shared_blks_read) FROM meter.pg_stat_statements WHERE dbid = "
          + OID;

  private static final String PROFILE =
      """
      SELECT format('%8s calls %7s ms, at most %5s %9s buffers  %s', calls, round(total_exec_time), round(max_exec_time), shared_blks_hit + shared_blks_read,
                    left(regexp_replace(query, '\\s+|"\\w+"\\.', ' ', 'g'), 90))
      FROM meter.pg_stat_statements WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
      ORDER BY total_exec_time DESC LIMIT 20""";
  private static final String SUCCEEDED_TASKS =
      """
      INSERT INTO muster_tasks (run_id, name, state, token, node, claimed_at, heartbeat_at, finished_at)
      SELECT ?, i, 'succeeded', 1, 'node-12345-12345678', now(), now(), now() FROM generate_series(1, ?) i""";

  private final TestDatabase database;
  private final DataSource pool;
  private final PostgresDistributeFeature distribute;
  private final Handle observer;
  private final List<TaskSchedulerManager> managers = new ArrayList<>();
  private final List<Connection> snapshots = new ArrayList<>();

  /** Takes the database over. */
  MeteredDatabase(TestDatabase database) {
    this.database = database;
    this.pool = database.pool(Bench.POOL, config -> config.setMinimumIdle(Bench.POOL));
    this.distribute = Bench.muster(pool);
    this.observer = Jdbi.open(database.url());
    observer.execute("CREATE SCHEMA meter; CREATE EXTENSION pg_stat_statements SCHEMA meter");
    observer.execute("SET pg_stat_statements.track = 'none'");
  }

  String url() {
    return database.url();
  }

  Admin admin() {
    return distribute.admin(Bench.SCHEDULER);
  }

  DataSource pool() {
    return pool;
  }

  ManagerBuilder node(Job... jobs) {
    ManagerBuilder builder =
        TaskSchedulerManager.builder(Bench.SCHEDULER, distribute)
            .threads(Bench.THREADS)
            .gracePeriod(Duration.ofSeconds(1));
    Stream.of(jobs).forEach(builder::addJob);
    return builder;
  }

  /** Starts a node and waits until it leads. It stops with this database at the latest. */
  TaskSchedulerManager start(ManagerBuilder node) {
    TaskSchedulerManager manager = node.build();
    managers.add(manager);
    manager.start();
    TestCluster.await("a leader", manager::isLeader);
    return manager;
  }

  void execute(String sql, Object... arguments) {
    observer.execute(sql, arguments);
  }

  long count(String sql, Object... arguments) {
    return observer.select(sql, arguments).mapTo(Long.class).one();
  }

  /** Keeps autovacuum from working on a large backlog during some measurements and not others. */
  void stopAutovacuum() {
    execute("ALTER TABLE muster_tasks SET (autovacuum_enabled = off)");
  }

  /** Adds tasks that have succeeded, and reads them once, which sets their hint bits. */
  void stageSucceeded(long run, int tasks) {
    execute(SUCCEEDED_TASKS, run, tasks);
    count("SELECT count(node) FROM muster_tasks");
  }

  /** Takes a snapshot, as {@code pg_dump} does, and holds it until this database is closed. */
  Handle holdSnapshot() {
    Handle old = Jdbi.open(url());
    snapshots.add(old.getConnection());
    old.execute("SET pg_stat_statements.track = 'none'");
    old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ");
    old.select("SELECT 1").mapTo(Integer.class).one();
    return old;
  }

  /** A checkpoint and a clean heap, so that no measurement pays for what came before it. */
  void settle() {
    execute("CHECKPOINT");
    System.gc();
  }

  void resetMeter() {
    count("SELECT count(*) FROM meter.pg_stat_statements_reset(0, " + OID + ", 0)");
  }

  /** What the statements since {@link #resetMeter} cost, for work that took that long. */
  Cost cost(long units, double millis) {
    if (Boolean.getBoolean("profile")) {
      printProfile();
    }
    return observer
        .select(TOTALS)
        .map((row, context) -> new Cost(units, millis, row.getLong(1), row.getLong(2)))
        .one();
  }

  @Override
  public void close() throws SQLException {
    try (database;
        distribute;
        observer) {
      managers.forEach(TaskSchedulerManager::close);
      for (Connection snapshot : snapshots) {
        snapshot.close();
      }
    }
  }

  private void printProfile() {
    observer.select(PROFILE).mapTo(String.class).forEach(System.out::println);
  }
}
