package dev.muster.bench.scale;

import dev.muster.TaskSchedulerManager;
import dev.muster.bench.queue.Ledger;
import dev.muster.bench.queue.Report;
import dev.muster.bench.queue.Trial;
import dev.muster.job.Job;
import dev.muster.job.Run;
import dev.muster.job.TaskHandler;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jdbi.v3.core.Handle;

/** One run of empty tasks with a setting or a burden, in turn with the same run without it. */
record Drains(Rig rig) {
  private static final int TASKS = 100_000;
  private static final int LIMITED_TASKS = 20_000;

  private record Variant(
      String name, UnaryOperator<Job.Builder> settings, TaskHandler work, boolean snapshot) {}

  private static final Variant PLAIN = new Variant("plain", job -> job, task -> {}, false);

  void looseLimit() throws Exception {
    compare(
        new Variant("maxRunning(1000)", job -> job.maxRunning(1_000), task -> {}, false),
        PLAIN,
        TASKS,
        0.7);
  }

  void progress() throws Exception {
    compare(
        new Variant("progress() in each task", job -> job, task -> task.progress(1, 1), false),
        PLAIN,
        TASKS,
        0.8);
  }

  void limitUnderSnapshot() throws Exception {
    compare(
        new Variant(
            "maxRunning(8) under an old snapshot", job -> job.maxRunning(8), task -> {}, true),
        new Variant("no snapshot", job -> job.maxRunning(8), task -> {}, false),
        LIMITED_TASKS,
        0.8);
  }

  private void compare(Variant variant, Variant base, int tasks, double least) throws Exception {
    Map<String, Trial<Cost>> trials = new LinkedHashMap<>();
    for (Variant one : List.of(base, variant)) {
      trials.put(one.name(), warmUp -> drain(one, rig.size(tasks, warmUp)));
    }
    var results = rig.alternate(trials);
    var with = results.get(variant.name());
    var without = results.get(base.name());
    rig.ratio(
        variant.name() + ", against " + base.name(),
        with.median(Cost::rate),
        without.median(Cost::rate),
        least);
    rig.figure(
        Report.format("the cost of %,d tasks", rig.size(tasks)),
        Report.format(
            "%,.0f statements against %,.0f; %,.0f buffers against %,.0f",
            with.median(Cost::statements),
            without.median(Cost::statements),
            with.median(Cost::buffers),
            without.median(Cost::buffers)));
  }

  /** Timed from the first handler call to the run's close. The counts include planning. */
  private Cost drain(Variant variant, int tasks) throws Exception {
    Ledger ledger = new Ledger(tasks);
    Job job =
        variant
            .settings()
            .apply(Job.named("drain"))
            .tasks(Rig.numbered(tasks))
            .handler(
                task -> {
                  ledger.ran(Integer.parseInt(task.name()));
                  variant.work().handle(task);
                })
            .build();
    try (MeteredDatabase database = rig.database()) {
      Optional<Handle> old =
          variant.snapshot() ? Optional.of(database.holdSnapshot()) : Optional.empty();
      TaskSchedulerManager manager = database.start(database.node(job));
      database.settle();
      database.resetMeter();
      Run run = manager.trigger(job.name());
      long first = ledger.awaitFirst(rig.patience());
      if (run.await(rig.patience()).isEmpty()) {
        throw rig.gaveUp(
            variant.name()
                + ", which had done "
                + database.cost(ledger.started(), Rig.millisSince(first)));
      }
      Cost cost = database.cost(tasks, Rig.millisSince(first));
      rig.awaitSuccess(run, tasks);
      ledger.requireOnce(tasks);
      if (old.isPresent()
          && old.get()
              .select("SELECT EXISTS (SELECT FROM muster_runs)")
              .mapTo(Boolean.class)
              .one()) {
        throw new IllegalStateException("the snapshot was not held");
      }
      return cost;
    }
  }
}
