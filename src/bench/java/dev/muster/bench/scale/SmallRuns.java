package dev.muster.bench.scale;

import dev.muster.TaskSchedulerManager;
import dev.muster.bench.queue.Report;
import dev.muster.bench.queue.Trial;
import dev.muster.job.Job;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.Run;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** One-task runs from eight callers, beside the one-row commits of as many. */
record SmallRuns(Rig rig) {
  private static final int CALLERS = 8;
  private static final int RUNS = 2_000;
  private static final int COMMITS = 15_000;
  private static final String BASE = "one-row commits";
  private static final String AWAITED = "each caller awaits its run";
  private static final String TRIGGERED = "callers only trigger";
  private static final String CLOSED =
      "SELECT count(*) FROM muster_runs WHERE state = 'succeeded' AND succeeded_tasks = 1";

  private interface Call {
    void make() throws Exception;
  }

  void run() throws Exception {
    Map<String, Trial<Cost>> trials = new LinkedHashMap<>();
    trials.put(BASE, warmUp -> commits(rig.size(COMMITS, warmUp)));
    trials.put(AWAITED, warmUp -> runs(rig.size(RUNS), true));
    trials.put(TRIGGERED, warmUp -> runs(rig.size(RUNS), false));
    var results = rig.alternate(trials);
    double base = results.get(BASE).median(Cost::rate);
    for (String name : List.of(AWAITED, TRIGGERED)) {
      double rate = results.get(name).median(Cost::rate);
      rig.target(
          name + ", against " + BASE,
          Report.format(
              "%.1f%% (%,.0f against %,.0f a second); %.1f statements a run",
              100 * rate / base, rate, base, results.get(name).median(Cost::statementsEach)),
          "at least 5%; the aim is 10%",
          rate / base >= 0.05);
    }
  }

  private Cost commits(int commits) throws Exception {
    try (MeteredDatabase database = rig.database()) {
      database.execute("CREATE TABLE commits (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY)");
      database.settle();
      database.resetMeter();
      long start = System.nanoTime();
      share(
          commits,
          () -> {
            try (Connection connection = database.pool().getConnection();
                PreparedStatement insert =
                    connection.prepareStatement("INSERT INTO commits DEFAULT VALUES")) {
              insert.executeUpdate();
            }
          });
      return database.cost(commits, Rig.millisSince(start));
    }
  }

  /** Timed from the first trigger until every run has closed. */
  private Cost runs(int runs, boolean await) throws Exception {
    RunLedger ledger = new RunLedger();
    Job job = Job.named("small").overlap(OverlapPolicy.ALLOW).handler(ledger::ran).build();
    try (MeteredDatabase database = rig.database()) {
      TaskSchedulerManager manager = database.start(database.node(job));
      database.settle();
      database.resetMeter();
      long start = System.nanoTime();
      share(
          runs,
          () -> {
            Run run = manager.trigger(job.name());
            if (await) {
              rig.awaitSuccess(run, 1);
            }
          });
      rig.await(
          runs + " runs to close",
          () -> ledger.started() >= runs && database.count(CLOSED) == runs);
      Cost cost = database.cost(runs, Rig.millisSince(start));
      ledger.requireOnce(runs);
      return cost;
    }
  }

  /** The callers make that many calls between them. */
  private void share(int calls, Call call) throws Exception {
    AtomicInteger left = new AtomicInteger(calls);
    Callable<Void> caller =
        () -> {
          while (left.getAndDecrement() > 0) {
            call.make();
          }
          return null;
        };
    ExecutorService callers = Executors.newFixedThreadPool(CALLERS);
    try {
      for (Future<Void> done :
          callers.invokeAll(
              Collections.nCopies(CALLERS, caller), rig.patience().toSeconds(), TimeUnit.SECONDS)) {
        if (done.isCancelled()) {
          throw rig.gaveUp(
              "the callers, with " + Math.max(0, left.get()) + " of " + calls + " calls to go");
        }
        done.get();
      }
    } finally {
      left.set(0);
      callers.shutdownNow();
    }
  }
}
