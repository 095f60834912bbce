package dev.muster.bench.scale;

import dev.muster.TaskSchedulerManager;
import dev.muster.bench.queue.Ledger;
import dev.muster.bench.queue.Report;
import dev.muster.bench.queue.Trial;
import dev.muster.job.Job;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.TaskFailure;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicReference;

/** Handlers that each trigger a run and await it: on all eight threads, and on all but one. */
record NestedAwait(Rig rig) {
  private static final int THREADS = 8;
  private static final Duration DEADLOCKED_AFTER = Duration.ofSeconds(10);

  /** The failure is empty if every parent succeeded. */
  private record Outcome(double millis, Optional<String> failure) {
    @Override
    public String toString() {
      return Report.format(
          "%s after %,.0f ms",
          failure.map(error -> "failed with \"" + error + "\"").orElse("succeeded"), millis);
    }
  }

  void run() throws Exception {
    Map<String, Trial<Outcome>> trials = new LinkedHashMap<>();
    trials.put("a thread to spare", warmUp -> measure(THREADS - 1));
    trials.put("every thread", warmUp -> measure(THREADS));
    var results = rig.alternate(trials);
    var full = results.get("every thread");
    double millis = full.median(Outcome::millis);
    double base = results.get("a thread to spare").median(Outcome::millis);
    Optional<String> failure =
        full.all().stream().flatMap(outcome -> outcome.failure().stream()).findFirst();
    rig.target(
        "eight handlers on eight threads await a triggered run",
        Report.format(
            "%s in %.2f x the time of seven (%,.0f against %,.0f ms)",
            failure.map(error -> "fails with \"" + error + "\"").orElse("proceeds"),
            millis / base,
            millis,
            base),
        "proceeds, or fails with a cause that names the threads",
        failure.map(error -> error.contains("thread")).orElse(true));
  }

  private Outcome measure(int parents) throws Exception {
    Ledger ledger = new Ledger(parents);
    RunLedger children = new RunLedger();
    Queue<Run> triggered = new ConcurrentLinkedQueue<>();
    CountDownLatch holding = new CountDownLatch(parents);
    AtomicReference<TaskSchedulerManager> self = new AtomicReference<>();
    Job child =
        Job.named("child")
            .priority(100)
            .overlap(OverlapPolicy.ALLOW)
            .handler(children::ran)
            .build();
    Job parent =
        Job.named("parent")
            .tasks(Rig.numbered(parents))
            .retry(RetryPolicy.attempts(1))
            .handler(
                task -> {
                  ledger.ran(Integer.parseInt(task.name()));
                  holding.countDown();
                  holding.await(); // or an early child would find a thread that no parent has taken
                  // yet
                  Run run = self.get().trigger(child.name());
                  triggered.add(run);
                  run.await();
                })
            .build();
    try (MeteredDatabase database = rig.database()) {
      self.set(database.start(database.node(parent, child).threads(THREADS)));
      long start = System.nanoTime();
      RunResult result =
          self.get()
              .trigger(parent.name())
              .await(DEADLOCKED_AFTER)
              .orElseThrow(
                  () ->
                      new IllegalStateException(
                          "gave up after %d s: %d parents had started, and %d children"
                              .formatted(
                                  DEADLOCKED_AFTER.toSeconds(),
                                  ledger.started(),
                                  children.started())));
      double millis = Rig.millisSince(start);
      triggered.forEach(run -> rig.awaitSuccess(run, 1));
      ledger.requireOnce(parents);
      children.requireOnce(triggered.size());
      return new Outcome(
          millis,
          result.succeeded()
              ? Optional.empty()
              : Optional.of(
                  result.failures().stream()
                      .map(TaskFailure::error)
                      .findFirst()
                      .orElseGet(result::toString)));
    }
  }
}
