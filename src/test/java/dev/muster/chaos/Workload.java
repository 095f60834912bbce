package dev.muster.chaos;

import dev.muster.ClusterLock;
import dev.muster.PostgresDistributeFeature;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.MisfirePolicy;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Schedule;
import dev.muster.job.Task;
import dev.muster.job.TaskHandler;
import dev.muster.job.TaskResult;
import dev.muster.job.TaskSource;
import dev.muster.job.TaskSpec;
import dev.muster.sweep.Sweep;
import dev.muster.sweep.SweepBatch;
import dev.muster.workflow.Needs;
import dev.muster.workflow.Workflow;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.Collectors;
import javax.sql.DataSource;

/** The jobs that the nodes run. Their handlers write the ledger. */
final class Workload {
  static final int LIMIT = 2;
  static final int STEPS = 3;
  static final List<String> JOBS =
      List.of("plain", "paying", "stepping", "sweeping", "locking", "flow", ScheduleEdits.JOB);
  static final List<String> TASKS = List.of("t1", "t2", "t3", "t4");
  static final String ADDED = "added";
  static final String FINISH = "finish";

  private final PostgresDistributeFeature distribute;
  private final Databases databases;
  private final AtomicReference<Misdeed> misdeed = new AtomicReference<>();

  Workload(PostgresDistributeFeature distribute, DataSource remote, String progressSchema) {
    this.distribute = distribute;
    this.databases =
        Databases.of(Map.of("own", distribute.dataSource(), "remote", remote))
            .withProgressTable(progressSchema);
  }

  /** Releases 1 and 2 differ in a schedule and have one job of their own each; 0 has both. */
  List<Job> jobs(int release) {
    List<Job.Builder> jobs = new ArrayList<>();
    jobs.add(
        every(release == 2 ? 3 : 2, listed("plain", this::plain))
            .overlap(OverlapPolicy.ALLOW)
            .misfire(MisfirePolicy.catchUp(2)));
    jobs.add(
        every(1, listed("paying", this::pay)).onFinish((task, result) -> effect(task, FINISH, 0)));
    jobs.add(
        every(2, listed("locking", this::lock)).overlap(OverlapPolicy.queue(1)).maxRunning(LIMIT));
    jobs.add(
        every(2, Job.named("stepping").tasks(databases.tables("*.rows_*")).handler(this::step))
            .maxRunningPerDatabase(1));
    jobs.add(
        every(
            2,
            Sweep.over(databases)
                .tables("*.rows_*")
                .batchSize(50)
                .job(
                    "sweeping",
                    batch -> {
                      mark(batch);
                      misbehave(Misdeed.Place.BATCH);
                    })));
    jobs.add(
        every(2, Job.named(ScheduleEdits.JOB).handler(Workload::visit))
            .overlap(OverlapPolicy.queue(10_000))
            .misfire(MisfirePolicy.catchUp(10_000)));
    jobs.add(workflow());
    jobs.add(KeyScheduleEdits.job());
    for (Alteration alteration : Alteration.values()) {
      jobs.add(
          Sweep.over(databases)
              .tables("*." + alteration.table())
              .batchSize(15)
              .lockTimeout(Duration.ofMillis(200))
              .job(alteration.table(), Workload::mark)
              // A task that gives way checks its table as it resumes, and the faults are aimed
              // between two batches.
              .priority(1)
              // Few, so that a lasting change fails the run.
              .retry(
                  RetryPolicy.attempts(3)
                      .withBackoff(Duration.ofMillis(100), Duration.ofMillis(200)))
              .stallTimeout(Duration.ofSeconds(5)));
    }
    jobs.addAll(Producers.jobs(task -> misbehave(Misdeed.Place.TRANSACTION)));
    for (int own : release == 0 ? List.of(1, 2) : List.of(release)) {
      jobs.add(every(5, listed("release-" + own, this::plain)));
    }
    return jobs.stream().map(Job.Builder::build).toList();
  }

  /** Each step works in both databases, so under both kinds of fence. */
  private Job.Builder workflow() {
    Job rate = flowStep("flow-rate", TaskSource.of("rate"), task -> "");
    Job meter = flowStep("flow-meter", databases.eachDatabase(), task -> "");
    Job bill =
        flowStep(
            "flow-bill",
            databases.eachDatabase(),
            task ->
                task.resultOf("flow-rate").orElse("none")
                    + task.resultOf("flow-meter").orElse("none"));
    Job sum =
        flowStep(
            "flow-sum",
            TaskSource.of("sum"),
            task ->
                task.results("flow-bill")
                    .map(TaskResult::text)
                    .sorted()
                    .collect(Collectors.joining()));
    return Workflow.named("flow")
        .step(rate)
        .step(meter)
        .step(bill, Needs.all(rate), Needs.each(meter))
        .step(sum, Needs.all(bill))
        .job()
        .schedule(Schedule.fixedRate(Duration.ofSeconds(3)));
  }

  private Job flowStep(String name, TaskSource tasks, Function<Task, String> earlier) {
    return Job.named(name)
        .tasks(tasks)
        .handler(
            task -> {
              task.result(task.name() + "(" + earlier.apply(task) + ")");
              effect(task, task.name(), 0);
              Thread.sleep(task.name().equals("own") ? 100 : 20);
            })
        .retry(
            RetryPolicy.attempts(1_000).withBackoff(Duration.ofMillis(100), Duration.ofMillis(500)))
        .stallTimeout(Duration.ofSeconds(5))
        .build();
  }

  /** Has the next handler that reaches its place misbehave; null calls that off. */
  void order(Misdeed next) {
    misdeed.set(next);
  }

  private static Job.Builder listed(String name, TaskHandler handler) {
    return Job.named(name).tasks(TaskSource.of(TASKS)).handler(handler);
  }

  private static Job.Builder every(int seconds, Job.Builder job) {
    return job.schedule(Schedule.fixedRate(Duration.ofSeconds(seconds)))
        .retry(
            RetryPolicy.attempts(1_000).withBackoff(Duration.ofMillis(100), Duration.ofMillis(500)))
        .stallTimeout(Duration.ofSeconds(5));
  }

  private static void mark(SweepBatch batch) throws Exception {
    batch.execute(
        "UPDATE {table} SET runs = runs || {run}::bigint WHERE {range}",
        Map.of("run", batch.runId()));
    Thread.sleep(60);
  }

  private void plain(Task task) throws Exception {
    Thread.sleep(100);
    if (task.name().equals("t1") && task.attempt() == 1) {
      throw new IllegalStateException("the first attempt always fails");
    }
    visit(task);
  }

  private void pay(Task task) throws Exception {
    effect(task, task.name(), 0);
    if (task.name().equals("t1")) {
      task.addTask(TaskSpec.named(ADDED));
    }
    Thread.sleep(150);
  }

  private void step(Task task) throws Exception {
    int first = task.lastCheckpoint().map(Integer::parseInt).orElse(0);
    for (int step = first; step < STEPS; step++) {
      effect(task, task.name(), step);
      Thread.sleep(50);
      if (step + 1 < STEPS) {
        task.checkpoint(Integer.toString(step + 1));
      }
    }
  }

  private void lock(Task task) throws Exception {
    String askedAt;
    try (Statement statement = task.connection().createStatement();
        ResultSet row = statement.executeQuery("SELECT clock_timestamp()::text")) {
      row.next();
      askedAt = row.getString(1);
    }
    try (ClusterLock lock =
        distribute.tryLock("account", Duration.ofSeconds(1), Duration.ofSeconds(3)).orElseThrow()) {
      insert(
          task.connection(),
          "ledger.holds VALUES (?, ?, ?::timestamptz)",
          lock.token(),
          task.node(),
          askedAt);
      misbehave(Misdeed.Place.LOCK);
      Thread.sleep(100);
    }
    visit(task);
  }

  private static void visit(Task task) throws SQLException {
    insert(
        task.connection(),
        "ledger.visits VALUES (?, ?, ?, ?, ?, ?)",
        task.runId(),
        task.job(),
        task.name(),
        task.token(),
        task.node(),
        task.fireTime().toString());
  }

  private void effect(Task task, String name, int step) throws Exception {
    insert(
        task.transaction(),
        "ledger.effects VALUES (?, ?, ?, ?)",
        task.runId(),
        task.job(),
        name,
        step);
    misbehave(Misdeed.Place.TRANSACTION);
  }

  private void misbehave(Misdeed.Place here) throws Exception {
    Misdeed ordered = misdeed.get();
    if (ordered != null && ordered.place == here && misdeed.compareAndSet(ordered, null)) {
      System.out.println("doing " + ordered);
      ordered.commit(distribute.dataSource());
    }
  }

  private static void insert(Connection connection, String target, Object... values)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement("INSERT INTO " + target)) {
      for (int i = 0; i < values.length; i++) {
        statement.setObject(i + 1, values[i]);
      }
      statement.execute();
    }
  }
}
