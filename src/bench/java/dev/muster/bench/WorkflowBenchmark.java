package dev.muster.bench;

import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.job.Job;
import dev.muster.job.RunResult;
import dev.muster.job.TaskHandler;
import dev.muster.job.TaskSource;
import dev.muster.workflow.Needs;
import dev.muster.workflow.Workflow;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Measures how soon a step follows another, and three steps joined by {@code each} beside a plain
 * run of as many empty tasks. It runs a leader and a follower at the default heartbeat, on a server
 * of its own with fsync on. The arguments are the sizes of a step; the default is 10000 100000.
 */
public final class WorkflowBenchmark {
  private static final int CHAIN = 20;
  private static final int ROUNDS = 3;

  private WorkflowBenchmark() {}

  public static void main(String[] arguments) {
    try (PostgresServer server = TestPostgres.startPrivate(Map.of("fsync", "on"))) {
      System.out.printf(
          "| Tasks a step | Plain, tasks a second | Workflow | Ratio | Ratio in each round |%n|--:|--:|--:|--:|---|%n");
      throughput(server, 10_000, false);
      for (String size : arguments.length > 0 ? arguments : new String[] {"10000", "100000"}) {
        throughput(server, Integer.parseInt(size), true);
      }
      System.out.printf(
          "%n| From a handler's end to the next one's start | Median | 99th percentile |%n|---|--:|--:|%n");
      latency(server, "each", Needs::each, TaskSource.of("t"));
      latency(server, "all, with a fixed list of tasks", Needs::all, TaskSource.of("t"));
      latency(server, "all, with a task source", Needs::all, plan -> plan.add("t"));
    }
  }

  private static void latency(
      PostgresServer server, String label, Function<Job, Needs> need, TaskSource tasks) {
    List<Long> gaps = new CopyOnWriteArrayList<>();
    AtomicLong ended = new AtomicLong();
    TaskHandler handler =
        task -> {
          if (!task.job().equals("step0")) {
            gaps.add(System.nanoTime() - ended.get());
          }
          ended.set(System.nanoTime());
        };
    List<Job> jobs = List.of(chain(CHAIN, need, tasks, handler));
    onTwoNodes(
        server,
        jobs,
        admin -> {
          IntStream.range(0, 2).forEach(i -> seconds(admin, "chain"));
          gaps.clear();
          IntStream.range(0, 8).forEach(i -> seconds(admin, "chain"));
        });
    List<Long> sorted = gaps.stream().sorted().toList();
    System.out.printf(
        Locale.ROOT,
        "| %s | %.0f ms | %.0f ms |%n",
        label,
        sorted.get(sorted.size() / 2) / 1e6,
        sorted.get(sorted.size() * 99 / 100) / 1e6);
  }

  private static void throughput(PostgresServer server, int size, boolean shown) {
    LongAdder handled = new LongAdder();
    TaskHandler handler = task -> handled.increment();
    List<Job> jobs =
        List.of(
            Job.named("plain").tasks(names(3 * size)).handler(handler).build(),
            chain(3, Needs::each, names(size), handler));
    List<double[]> rounds = new ArrayList<>();
    for (int round = 0; round < (shown ? ROUNDS : 1); round++) {
      double[] times = new double[2];
      onTwoNodes(server, jobs, admin -> times[0] = seconds(admin, "plain"));
      onTwoNodes(server, jobs, admin -> times[1] = seconds(admin, "chain"));
      rounds.add(times);
    }
    if (handled.sum() != 6L * size * rounds.size()) {
      throw new IllegalStateException(
          handled + " tasks were handled, not " + 6L * size * rounds.size());
    }
    List<String> ratios =
        rounds.stream()
            .map(times -> String.format(Locale.ROOT, "%.2f", times[0] / times[1]))
            .toList();
    rounds.sort(Comparator.comparingDouble(times -> times[0] / times[1]));
    double[] median = rounds.get(rounds.size() / 2);
    if (shown) {
      System.out.printf(
          Locale.ROOT,
          "| %,d | %,.0f | %,.0f | %.2f | %s |%n",
          size,
          3 * size / median[0],
          3 * size / median[1],
          median[0] / median[1],
          String.join(", ", ratios));
    }
  }

  private static Job chain(
      int steps, Function<Job, Needs> need, TaskSource tasks, TaskHandler handler) {
    List<Job> jobs =
        IntStream.range(0, steps)
            .mapToObj(i -> Job.named("step" + i).tasks(tasks).handler(handler).build())
            .toList();
    Workflow workflow = Workflow.named("chain").step(jobs.get(0));
    IntStream.range(1, steps).forEach(i -> workflow.step(jobs.get(i), need.apply(jobs.get(i - 1))));
    return workflow.job().build();
  }

  private static TaskSource names(int count) {
    return plan -> IntStream.range(0, count).forEach(i -> plan.add("tenant-" + i));
  }

  private static double seconds(Admin admin, String job) {
    long start = System.nanoTime();
    RunResult result = admin.trigger(job).await();
    if (!result.succeeded()) {
      throw new IllegalStateException(result.toString());
    }
    return (System.nanoTime() - start) / 1e9;
  }

  private static void onTwoNodes(PostgresServer server, List<Job> jobs, Consumer<Admin> trial) {
    try (TestDatabase database = server.createDatabase();
        TaskSchedulerManager leader = node(database, jobs);
        TaskSchedulerManager follower = node(database, jobs)) {
      leader.start();
      follower.start();
      trial.accept(leader.admin());
    }
  }

  private static TaskSchedulerManager node(TestDatabase database, List<Job> jobs) {
    PostgresDistributeFeature distribute =
        PostgresDistributeFeature.builder(database.pool(10)).build();
    distribute.migrate();
    ManagerBuilder builder = TaskSchedulerManager.builder("bench", distribute);
    jobs.forEach(builder::addJob);
    return builder.build();
  }
}
