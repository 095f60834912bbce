package dev.muster.bench.scale;

import dev.muster.TaskSchedulerManager;
import dev.muster.bench.queue.Report;
import dev.muster.bench.queue.Trial;
import dev.muster.job.Job;
import dev.muster.job.Run;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Another job's one-task runs, before and while a run of ten million tasks closes. */
record BigClose(Rig rig) {
  private record Round(Bystander.Waits before, Bystander.Waits during, double closeMillis) {}

  void run() throws Exception {
    int tasks = rig.size(10_000_000);
    List<Round> rounds = new ArrayList<>();
    for (int i = 1; i <= rig.rounds(); i++) {
      Round round = measure(tasks);
      rig.report()
          .progress("round %d, before: %s; while it closes: %s", i, round.before(), round.during());
      rounds.add(round);
    }
    Bystander.judge(
        rig,
        Report.format("another job's run, while a run of %,d closes", tasks),
        new Trial.Rounds<>(rounds.stream().map(Round::during).toList()),
        new Trial.Rounds<>(rounds.stream().map(Round::before).toList()));
    rig.figure(
        "the close itself",
        Report.format("%,.0f ms", new Trial.Rounds<>(rounds).median(Round::closeMillis)));
  }

  /** The run's one real task holds it open while the others are staged. */
  private Round measure(int tasks) throws Exception {
    RunLedger ledger = new RunLedger();
    CountDownLatch release = new CountDownLatch(1);
    Job job =
        Job.named("big")
            .handler(
                task -> {
                  ledger.ran(task);
                  release.await();
                })
            .build();
    Bystander bystander = new Bystander(rig);
    try (MeteredDatabase database = rig.database()) {
      database.stopAutovacuum();
      TaskSchedulerManager manager = database.start(database.node(job, bystander.job()));
      Run big = manager.trigger(job.name());
      rig.await("the large run to start", () -> ledger.started() > 0);
      database.stageSucceeded(big.id(), tasks - 1);
      database.settle();
      rig.report().progress("staged %,d tasks", tasks);
      bystander.warmUp(manager);
      Bystander.Waits before = bystander.runFor(manager, Duration.ofSeconds(1));
      long start = System.nanoTime();
      release.countDown();
      Bystander.Waits during =
          bystander.runUntil(
              manager,
              "the large run to close",
              () ->
                  database.count(
                          "SELECT count(finished_at) FROM muster_runs WHERE id = ?", big.id())
                      > 0);
      double closeMillis = Rig.millisSince(start);
      rig.awaitSuccess(big, tasks);
      ledger.requireOnce(1);
      return new Round(before, during, closeMillis);
    }
  }
}
