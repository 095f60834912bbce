package dev.muster.bench.scale;

import dev.muster.admin.Admin;
import dev.muster.bench.queue.Bench;
import dev.muster.bench.queue.Ledger;
import dev.muster.bench.queue.Report;
import dev.muster.bench.queue.Trial;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.Task;
import dev.muster.job.TaskPlan;
import dev.muster.job.TaskSource;
import dev.muster.job.TaskSpec;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.sql.DataSource;

/**
 * {@code maxRunningPerDatabase(2)} over a short queue and a long one. Each is planned once, and is
 * paused while the other is measured. The tasks are queued database by database, so the head of the
 * queue belongs to a database that is full.
 */
record PerDatabase(Rig rig) {
  private static final int LIMIT = 2;
  private static final int TASK_MILLIS = 20;
  private static final Duration LONGEST_TURN = Duration.ofSeconds(2);
  private static final String SUCCEEDED =
      "SELECT count(*) FROM muster_tasks WHERE kind = 'work' AND state = 'succeeded'";

  void run() throws Exception {
    int few = Math.max(2_000, rig.size(10_000));
    int many = Math.max(10 * few, rig.size(1_000_000));
    for (int databases : List.of(1, 1_000)) {
      // About a second's work, and never so much that the short queue runs out.
      int turn = Math.min(databases == 1 ? 100 : 1_000, few / (2 * (rig.rounds() + 2)));
      try (MeteredDatabase first = rig.database();
          MeteredDatabase second = rig.database()) {
        Backlog small = new Backlog(rig, first, few, databases);
        Backlog large = new Backlog(rig, second, many, databases);
        second.settle();
        Map<String, Trial<Cost>> trials = new LinkedHashMap<>();
        trials.put("short queue", warmUp -> small.work(turn));
        trials.put("long queue", warmUp -> large.work(turn));
        var results = rig.alternate(trials);
        small.verify();
        large.verify();
        var shorter = results.get("short queue");
        var longer = results.get("long queue");
        String sizes =
            Report.format(
                "%,d queued against %,d, on %s",
                many, few, databases == 1 ? "one database" : "1,000 databases");
        rig.growth(
            "buffers a task, " + sizes,
            longer.median(Cost::buffersEach),
            shorter.median(Cost::buffersEach));
        rig.ratio("rate, " + sizes, longer.median(Cost::rate), shorter.median(Cost::rate), 0.8);
        int slots = Math.min(Bench.THREADS, LIMIT * databases);
        rig.figure(
            "the long queue's rate against the ideal, " + sizes,
            Report.format("%.2f x", longer.median(Cost::rate) / (slots * 1e3 / TASK_MILLIS)));
      }
    }
  }

  /** A planned run that is paused between its turns. */
  private static final class Backlog {
    private final Rig rig;
    private final MeteredDatabase database;
    private final Ledger ledger;
    private final Map<String, AtomicInteger> running = new ConcurrentHashMap<>();
    private final AtomicInteger mostRunning = new AtomicInteger();
    private final Admin admin;
    private final long run;

    Backlog(Rig rig, MeteredDatabase database, int tasks, int databases)
        throws InterruptedException {
      this.rig = rig;
      this.database = database;
      this.ledger = new Ledger(tasks);
      Job job =
          Job.named("backlog")
              .tasks(new Spread(database.pool(), tasks, databases))
              .maxRunningPerDatabase(LIMIT)
              .handler(this::handle)
              .build();
      database.stopAutovacuum();
      this.admin = database.start(database.node(job)).admin();
      long start = System.nanoTime();
      this.run = admin.trigger(job.name()).id();
      ledger.awaitFirst(rig.patience());
      rig.report().progress("planned %,d tasks in %,.0f ms", tasks, Rig.millisSince(start));
      pause();
    }

    /** Lets about that many tasks start, timed from the first of them. */
    Cost work(int tasks) throws InterruptedException {
      int paused = ledger.started();
      admin.resumeRun(run);
      rig.await("the run to resume", () -> ledger.started() > paused);
      database.resetMeter();
      int before = ledger.started();
      long start = System.nanoTime();
      Rig.holdsWithin(LONGEST_TURN, () -> ledger.started() >= before + tasks);
      Cost cost = database.cost(ledger.started() - before, Rig.millisSince(start));
      pause();
      return cost;
    }

    void verify() throws InterruptedException {
      rig.await(
          "each task that started to succeed", () -> database.count(SUCCEEDED) >= ledger.started());
      ledger.requireOnce(database.count(SUCCEEDED));
      if (mostRunning.get() > LIMIT) {
        throw new IllegalStateException(mostRunning + " tasks ran at once on one database");
      }
    }

    private void pause() throws InterruptedException {
      admin.pauseRun(run);
      rig.await(
          "the run to pause", () -> running.values().stream().allMatch(count -> count.get() == 0));
    }

    private void handle(Task task) throws InterruptedException {
      AtomicInteger here =
          running.computeIfAbsent(task.database().orElseThrow(), name -> new AtomicInteger());
      mostRunning.accumulateAndGet(here.incrementAndGet(), Math::max);
      ledger.ran(Integer.parseInt(task.name()));
      Thread.sleep(TASK_MILLIS);
      here.decrementAndGet();
    }
  }

  /** Equal shares of the tasks, for databases that are all names of one pool. */
  private record Spread(int tasks, int count, Databases named) implements TaskSource {
    Spread(DataSource pool, int tasks, int count) {
      this(
          tasks,
          count,
          Databases.of(
              IntStream.range(0, count)
                  .boxed()
                  .collect(Collectors.toMap(i -> "db" + i, i -> pool))));
    }

    @Override
    public void plan(TaskPlan plan) {
      for (long i = 0; i < tasks; i++) {
        plan.add(TaskSpec.named(Long.toString(i)).withDatabase("db" + i * count / tasks));
      }
    }

    @Override
    public Optional<Databases> databases() {
      return Optional.of(named);
    }
  }
}
