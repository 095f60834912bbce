package dev.muster.bench;

import static dev.muster.fixture.TestCluster.await;

import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.bench.scale.ScaleBenchmark;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.job.Job;
import dev.muster.job.Schedule;
import dev.muster.job.TaskHandler;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;

/**
 * Measures how soon a firing's first task starts among 1,000 jobs, and what an idle node sends. It
 * runs a leader and a follower at the default heartbeat, on a server of its own with fsync on. Then
 * it runs {@code jobs-due}, whose jobs are all due at once. The first argument is how many seconds
 * of firings to measure; the default is 48. Any others are options of {@link ScaleBenchmark}.
 */
public final class FiringBenchmark {
  private static final int JOBS = 1_000;
  private static final List<String> ROLES = List.of("leader", "follower");

  private FiringBenchmark() {}

  public static void main(String[] arguments) throws InterruptedException {
    boolean timed = arguments.length > 0 && !arguments[0].startsWith("--");
    int seconds = timed ? Integer.parseInt(arguments[0]) : 48;
    try (PostgresServer server =
        TestPostgres.startPrivate(Map.of("fsync", "on", "log_line_prefix", "%a "))) {
      delay(server, Math.max(2, seconds / 4), seconds);
      System.out.printf(
          "%n| Idle node | Jobs | Round trips a second | SQL statements a second | Without BEGIN, COMMIT and set_config |%n|---|---|---|---|---|%n");
      for (int jobs : List.of(1, JOBS)) {
        idle(server, jobs, Math.max(3, seconds / 4));
      }
    }
    ScaleBenchmark.main(
        Stream.concat(Stream.of("jobs-due"), Stream.of(arguments).skip(timed ? 1 : 0))
            .toArray(String[]::new));
  }

  private static void delay(PostgresServer server, int warmUp, int seconds)
      throws InterruptedException {
    // The server is on this host, so its clock is the one that the handlers read.
    Map<Instant, Queue<Duration>> delays = new ConcurrentHashMap<>();
    List<Job> jobs =
        jobs(
            JOBS,
            i -> i % 60 + " * * * * *",
            task -> {
              Duration delay = Duration.between(task.fireTime(), Instant.now());
              delays
                  .computeIfAbsent(task.fireTime(), time -> new ConcurrentLinkedQueue<>())
                  .add(delay);
            });
    Instant from;
    try (TestDatabase database = server.createDatabase();
        TaskSchedulerManager leader = node(database.pool(10), jobs);
        TaskSchedulerManager follower = node(database.pool(10), jobs)) {
      start(leader, follower);
      from = Instant.now().truncatedTo(ChronoUnit.SECONDS).plusSeconds(warmUp);
      Thread.sleep((warmUp + seconds + 1) * 1_000L);
    }
    List<Duration> sorted = new ArrayList<>();
    for (int i = 0; i < seconds; i++) {
      Instant time = from.plusSeconds(i);
      long due =
          IntStream.range(0, JOBS).filter(job -> job % 60 == time.getEpochSecond() % 60).count();
      Queue<Duration> started = delays.getOrDefault(time, new ConcurrentLinkedQueue<>());
      if (started.size() != due) {
        throw new IllegalStateException(
            due + " firings were due at " + time + ", but " + started.size() + " started");
      }
      sorted.addAll(started);
    }
    Collections.sort(sorted);
    System.out.printf(
        Locale.ROOT,
        "From fire time to first task, %,d jobs, %,d firings: median %.0f ms, p99 %.0f ms, most %.0f ms%n",
        JOBS,
        sorted.size(),
        millis(sorted, 0.5),
        millis(sorted, 0.99),
        millis(sorted, 1));
  }

  private static void idle(PostgresServer server, int count, int seconds)
      throws InterruptedException {
    List<Job> jobs = jobs(count, i -> "0 0 0 1 1 ? 2099", task -> {});
    try (TestDatabase database = server.createDatabase()) {
      List<Traffic> traffic =
          ROLES.stream().map(role -> new Traffic(server, database, role + count)).toList();
      try (TaskSchedulerManager leader = node(traffic.get(0).pool(), jobs);
          TaskSchedulerManager follower = node(traffic.get(1).pool(), jobs)) {
        start(leader, follower);
        Thread.sleep(2_000);
        List<Traffic.Counts> before = traffic.stream().map(Traffic::counts).toList();
        Thread.sleep(seconds * 1_000L);
        List<Traffic.Counts> after = traffic.stream().map(Traffic::counts).toList();
        for (int i = 0; i < ROLES.size(); i++) {
          Traffic.Counts from = before.get(i);
          Traffic.Counts to = after.get(i);
          double elapsed = (to.nanos() - from.nanos()) / 1e9;
          System.out.printf(
              Locale.ROOT,
              "| %s | %,d | %.1f | %.1f | %.1f |%n",
              ROLES.get(i),
              count,
              (to.roundTrips() - from.roundTrips()) / elapsed,
              (to.statements() - from.statements()) / elapsed,
              (to.onTables() - from.onTables()) / elapsed);
        }
      }
    }
  }

  private static List<Job> jobs(int count, IntFunction<String> cron, TaskHandler handler) {
    return IntStream.range(0, count)
        .mapToObj(
            i ->
                Job.named("job-" + i)
                    .schedule(Schedule.cron(cron.apply(i), ZoneOffset.UTC))
                    .handler(handler)
                    .build())
        .toList();
  }

  private static TaskSchedulerManager node(DataSource pool, List<Job> jobs) {
    PostgresDistributeFeature distribute = PostgresDistributeFeature.builder(pool).build();
    distribute.migrate();
    ManagerBuilder builder = TaskSchedulerManager.builder("bench", distribute);
    jobs.forEach(builder::addJob);
    return builder.build();
  }

  private static void start(TaskSchedulerManager leader, TaskSchedulerManager follower) {
    leader.start();
    await("a leader", leader::isLeader);
    follower.start();
  }

  private static double millis(List<Duration> sorted, double quantile) {
    return sorted.get((int) Math.ceil(quantile * sorted.size()) - 1).toNanos() / 1e6;
  }
}
