package dev.muster.bench.scale;

import dev.muster.TaskSchedulerManager;
import dev.muster.bench.queue.Report;
import dev.muster.bench.queue.Trial;
import dev.muster.job.Job;
import dev.muster.job.Run;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jdbi.v3.core.Handle;

/** Pruning one closed run while an old snapshot keeps its rows, at one size and at ten times it. */
record PruneUnderSnapshot(Rig rig) {
  private static final String TASKS = "SELECT count(*) FROM muster_tasks";

  void run() throws Exception {
    int few = rig.size(100_000);
    Map<String, Trial<Cost>> trials = new LinkedHashMap<>();
    trials.put("small run", warmUp -> prune(warmUp ? few / 10 : few));
    trials.put("large run", warmUp -> prune(warmUp ? few / 10 : 10 * few));
    var results = rig.alternate(trials);
    var small = results.get("small run");
    var large = results.get("large run");
    String sizes = Report.format("%,d tasks against %,d", 10 * few, few);
    rig.growth(
        "buffers a task, " + sizes,
        large.median(Cost::buffersEach),
        small.median(Cost::buffersEach));
    rig.figure(
        "time, " + sizes,
        Report.format(
            "%,.0f ms against %,.0f", large.median(Cost::millis), small.median(Cost::millis)));
  }

  private Cost prune(int tasks) throws Exception {
    RunLedger ledger = new RunLedger();
    Job job = Job.named("old").handler(ledger::ran).build();
    try (MeteredDatabase database = rig.database()) {
      database.stopAutovacuum();
      try (TaskSchedulerManager manager = database.start(database.node(job))) {
        Run run = manager.trigger(job.name());
        rig.awaitSuccess(run, 1);
        database.stageSucceeded(run.id(), tasks);
      }
      database.execute(
          "UPDATE muster_runs SET succeeded_tasks = succeeded_tasks + ?, finished_at = finished_at - interval '1 hour'",
          tasks);
      Handle old = database.holdSnapshot();
      database.resetMeter();
      long start = System.nanoTime();
      database.start(database.node(job).retention(Duration.ofSeconds(1), 0));
      if (!Rig.holdsWithin(
          rig.patience(), () -> database.count("SELECT count(*) FROM muster_runs") == 0)) {
        throw rig.gaveUp(
            "pruning, which had done "
                + database.cost(tasks - database.count(TASKS), Rig.millisSince(start)));
      }
      Cost cost = database.cost(tasks, Rig.millisSince(start));
      long left = database.count(TASKS);
      long kept = old.select(TASKS).mapTo(Long.class).one();
      if (left > 0 || kept <= tasks) {
        throw new IllegalStateException(
            "%d tasks outlived their run, and the snapshot sees %d of the %d staged"
                .formatted(left, kept, tasks));
      }
      ledger.requireOnce(1);
      return cost;
    }
  }
}
