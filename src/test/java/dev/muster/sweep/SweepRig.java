package dev.muster.sweep;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.HandlerWrapper;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import dev.muster.job.TaskFailure;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.sql.DataSource;

/** A database with Muster's schema in it, and nodes that are closed after each test. */
final class SweepRig implements AutoCloseable {
  static final String INCREMENT = "UPDATE {table} SET n = n + 1 WHERE {range}";
  static final RetryPolicy QUICK_RETRY =
      RetryPolicy.attempts(3).withBackoff(Duration.ofMillis(10), Duration.ofMillis(10));

  final TestDatabase database;
  final Databases databases;
  HandlerWrapper wrapper;
  private final PostgresDistributeFeature distribute;
  private final List<TaskSchedulerManager> nodes = new ArrayList<>();
  private String scheduler = TestDatabase.uniqueName("sweeps");

  SweepRig() {
    this(TestDatabase.create());
  }

  SweepRig(TestDatabase database) {
    this.database = database;
    DataSource pool = database.pool(20);
    databases = Databases.of("db", pool);
    distribute = PostgresDistributeFeature.builder(pool).heartbeat(Duration.ofMillis(200)).build();
    distribute.migrate();
  }

  /** Creates a table with the ids 1 to {@code rows} and {@code n} at 0, and returns its name. */
  static String table(TestDatabase database, int rows) {
    String name = TestDatabase.uniqueName("t");
    database.execute(
        "CREATE TABLE %1$s (id int PRIMARY KEY, n int NOT NULL DEFAULT 0); INSERT INTO %1$s SELECT generate_series(1, %2$s)"
            .formatted(name, rows));
    return name;
  }

  /** How many rows have each value of {@code n}, such as {@code 0=5 1=95}. */
  static String counts(TestDatabase database, String table) {
    return String.join(
        " ",
        database.queryStrings(
            "SELECT n || '=' || count(*) FROM " + table + " GROUP BY n ORDER BY n"));
  }

  String table(int rows) {
    return table(database, rows);
  }

  String counts(String table) {
    return counts(database, table);
  }

  Sweep sweep(String... tables) {
    return Sweep.over(databases).tables(tables).batchSize(10);
  }

  TaskSchedulerManager start(int threads, Job.Builder... jobs) {
    var builder = TaskSchedulerManager.builder(scheduler, distribute).threads(threads);
    Optional.ofNullable(wrapper).ifPresent(builder::addWrapper);
    for (Job.Builder job : jobs) {
      builder.addJob(job.build());
    }
    TaskSchedulerManager node = builder.build();
    nodes.add(node);
    node.start();
    return node;
  }

  Run trigger(int threads, Job.Builder job) {
    return start(threads, job).trigger(job.build().name());
  }

  RunResult run(int threads, Job.Builder job) {
    return result(trigger(threads, job));
  }

  static RunResult result(Run run) {
    return run.await(Duration.ofSeconds(60))
        .orElseThrow(() -> new AssertionError("the run is still " + run.state()));
  }

  static RunResult succeeded(RunResult result) {
    assertThat(result.failures()).map(TaskFailure::error).isEmpty();
    assertThat(result.state()).isEqualTo(RunState.SUCCEEDED);
    return result;
  }

  static String error(RunResult result) {
    assertThat(result.state()).isEqualTo(RunState.FAILED);
    return result.failures().get(0).error();
  }

  /** The same scheduler, in a copy of this database. */
  SweepRig movedTo(TestDatabase copy) {
    SweepRig moved = new SweepRig(copy);
    moved.scheduler = scheduler;
    return moved;
  }

  Admin admin() {
    return nodes.get(nodes.size() - 1).admin();
  }

  /** Stops the nodes, so that those started next take their runs over. */
  void closeNodes() {
    nodes.forEach(TaskSchedulerManager::close);
    nodes.clear();
  }

  RunResult retry(RunResult failed) {
    admin().retry(failed.runId());
    return result(admin().run(failed.runId()));
  }

  /**
   * Runs the job until it has failed half-way, as {@link #failsPast} makes it, and closes the node.
   */
  RunResult halfDone(Sweep sweep) {
    RunResult failed = run(1, failsPast(50, sweep));
    assertThat(error(failed)).contains("half-way");
    closeNodes();
    return failed;
  }

  /** Starts a node with the job as it is now, and retries the run. */
  RunResult resume(RunResult failed, Sweep sweep) {
    closeNodes();
    start(1, sweep.job("job", INCREMENT).retry(RetryPolicy.NONE));
    return retry(failed);
  }

  private static Job.Builder failsPast(int id, Sweep sweep) {
    return sweep.job(
        "job",
        batch -> {
          if (batch.rows(row -> row.getInt("id")).get(0) > id) {
            throw new DoNotRetryException("half-way");
          }
          batch.execute(INCREMENT);
        });
  }

  void stopNodes() {
    closeNodes();
    scheduler = TestDatabase.uniqueName("sweeps");
  }

  @Override
  public void close() {
    stopNodes();
    distribute.close();
    database.close();
  }
}
