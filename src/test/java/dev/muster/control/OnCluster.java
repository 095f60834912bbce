package dev.muster.control;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.ManagerBuilder;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskQuery;
import dev.muster.admin.TaskState;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import dev.muster.job.TaskSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;

/** One database for a test class. After each test its nodes are closed and its tables emptied. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class OnCluster {
  protected static final Schedule EVERY_SECOND = Schedule.fixedRate(Duration.ofSeconds(1));

  protected TestCluster cluster;
  protected TestDatabase database;
  protected Admin admin;
  Gate gate;
  private final List<TaskSchedulerManager> nodes = new ArrayList<>();

  @BeforeAll
  protected void createCluster() {
    cluster = new TestCluster();
    database = cluster.database();
    database.execute("ALTER DATABASE " + database.name() + " SET search_path = muster, public");
    admin = cluster.admin();
  }

  @BeforeEach
  protected void closeGate() {
    gate = new Gate();
  }

  @AfterEach
  protected void emptyCluster() {
    gate.open();
    nodes.forEach(TaskSchedulerManager::close);
    nodes.clear();
    database.execute(
        """
        DELETE FROM muster_members; DELETE FROM muster_schedulers; DELETE FROM muster_jobs;
        DELETE FROM muster_runs; DELETE FROM muster_tasks; DELETE FROM muster_attempts;
        DELETE FROM muster_schedules; DELETE FROM muster_firings; DELETE FROM muster_changes;
        DELETE FROM muster_calendars; DELETE FROM muster_requests; DELETE FROM muster_rates; DELETE FROM muster_reports; DELETE FROM muster_checkpoints""");
  }

  @AfterAll
  protected void dropCluster() {
    cluster.close();
  }

  TaskSchedulerManager start(String name, Job.Builder... jobs) {
    return start(name, builder -> builder, jobs);
  }

  TaskSchedulerManager start(
      String name, UnaryOperator<ManagerBuilder> settings, Job.Builder... jobs) {
    TaskSchedulerManager node =
        cluster.start(
            name,
            builder -> {
              Arrays.stream(jobs).map(Job.Builder::build).forEach(builder::addJob);
              return settings.apply(builder);
            });
    nodes.add(node);
    return node;
  }

  /** A job whose tasks wait at the gate. */
  Job.Builder gated(String name) {
    return Job.named(name).handler(gate);
  }

  static Job.Builder idle(String name) {
    return Job.named(name).handler(task -> {});
  }

  /** Tasks named t1, t2 and so on. */
  static TaskSource tasks(int count) {
    return TaskSource.of(IntStream.rangeClosed(1, count).mapToObj(i -> "t" + i).toList());
  }

  /** A daily schedule whose last and next firings are both about half a day away. */
  static Schedule daily() {
    return Schedule.cron(
        "0 " + LocalTime.now(ZoneOffset.UTC).plusHours(12).getHour() + " * * *", ZoneOffset.UTC);
  }

  /** The job's runs by fire time. */
  protected List<RunInfo> runs(String job) {
    return admin.runs(RunQuery.all().job(job).limit(10_000)).stream()
        .sorted(Comparator.comparing(RunInfo::fireTime))
        .toList();
  }

  List<RunInfo> runs(String job, RunState state) {
    return runs(job).stream().filter(run -> run.state() == state).toList();
  }

  List<RunInfo> awaitRuns(String job, RunState state, int count) {
    await(count + " runs of " + job + " " + state, () -> runs(job, state).size() >= count);
    return runs(job, state);
  }

  int count(Run run, TaskState state) {
    return (int)
        admin.tasks(TaskQuery.ofRun(run.id()).state(state).limit(10_000)).stream()
            .filter(task -> task.kind() == TaskInfo.Kind.WORK)
            .count();
  }

  Instant awaitNextFiring(String job) {
    AtomicReference<Instant> next = new AtomicReference<>();
    await(
        "a next firing",
        () -> {
          admin.findJob(job).orElseThrow().nextFiring().ifPresent(next::set);
          return next.get() != null;
        });
    return next.get();
  }

  /** Makes it so that the daily job's last firings were missed. */
  void miss(String job, int days) {
    database.execute(
        "UPDATE muster_jobs SET next_fire_at = next_fire_at - ? * interval '24h' WHERE name = ?",
        days,
        job);
  }

  /**
   * Runs the job "probe" to its end, so the leader and the claimers have had their chance to act.
   */
  void probe() {
    assertThat(result(admin.trigger("probe")).succeeded()).isTrue();
  }

  protected Connection transaction() throws SQLException {
    Connection connection = database.dataSource().getConnection();
    connection.setAutoCommit(false);
    return connection;
  }

  /** An open transaction that has run the statement, and holds its locks. */
  protected Connection holding(String sql) throws SQLException {
    Connection connection = transaction();
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
    return connection;
  }

  /** Waits until that many statements, of those that contain the text, wait for a lock. */
  protected void awaitBlocked(int count, String text) {
    await(
        count + " blocked statements",
        () ->
            database.queryLong(
                    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND strpos(query, ?) > 0",
                    text)
                >= count);
  }
}
