package dev.muster.bench.scale;

import dev.muster.TaskSchedulerManager;
import dev.muster.bench.queue.Report;
import dev.muster.bench.queue.Trial;
import dev.muster.job.Job;
import dev.muster.job.TaskSource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** An urgent job with a fixed task list, whose runs show how long other work makes it wait. */
final class Bystander {
  /** The longest that a run may take and count as not delayed. */
  private static final int PROMPT_MILLIS = 200;

  private static final int WARM_UP_RUNS = 100;
  private static final int FEWEST_RUNS = 10;

  private final Rig rig;
  private final RunLedger ledger = new RunLedger();
  private final Job job =
      Job.named("urgent").priority(100).tasks(TaskSource.of("only")).handler(ledger::ran).build();
  private int triggered;

  /** From each trigger to the end of its run. */
  record Waits(Trial.Rounds<Double> millis) {
    double median() {
      return millis.median(Double::doubleValue);
    }

    double worst() {
      return millis.most(Double::doubleValue);
    }

    @Override
    public String toString() {
      return Report.format(
          "%,d runs, median %.1f ms, worst %,.0f ms", millis.all().size(), median(), worst());
    }
  }

  Bystander(Rig rig) {
    this.rig = rig;
  }

  Job job() {
    return job;
  }

  void warmUp(TaskSchedulerManager manager) {
    int target = triggered + rig.size(WARM_UP_RUNS);
    runUntil(manager, "the warm-up", () -> triggered >= target);
  }

  Waits runFor(TaskSchedulerManager manager, Duration time) {
    long start = System.nanoTime();
    return runUntil(manager, "the urgent runs", () -> Rig.millisSince(start) >= time.toMillis());
  }

  /** Runs the job back to back until the condition holds, and a few times in any case. */
  Waits runUntil(TaskSchedulerManager manager, String what, BooleanSupplier done) {
    List<Double> millis = new ArrayList<>();
    long begun = System.nanoTime();
    while (millis.size() < FEWEST_RUNS || !done.getAsBoolean()) {
      if (Rig.millisSince(begun) > rig.patience().toMillis()) {
        throw rig.gaveUp(what);
      }
      long start = System.nanoTime();
      rig.awaitSuccess(manager.trigger(job.name()), 1);
      millis.add(Rig.millisSince(start));
      ledger.requireOnce(++triggered);
    }
    return new Waits(new Trial.Rounds<>(millis));
  }

  static void judge(
      Rig rig, String measure, Trial.Rounds<Waits> beside, Trial.Rounds<Waits> alone) {
    double worst = beside.most(Waits::worst);
    double median = beside.median(Waits::median);
    double usual = alone.median(Waits::median);
    rig.target(
        measure,
        Report.format(
            "worst %,.0f ms (alone, %,.0f); median %.2f x (%.1f against %.1f ms)",
            worst, alone.most(Waits::worst), median / usual, median, usual),
        "worst under " + PROMPT_MILLIS + " ms",
        worst < PROMPT_MILLIS);
  }
}
