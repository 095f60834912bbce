package dev.muster.bench.scale;

import dev.muster.ManagerBuilder;
import dev.muster.TaskSchedulerManager;
import dev.muster.bench.queue.Report;
import dev.muster.bench.queue.Trial;
import dev.muster.job.Job;
import dev.muster.job.Run;
import dev.muster.job.Schedule;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** An urgent job, and one that fires each second, with and without four slow task sources. */
final class SlowSources {
  private static final int SOURCES = 4;
  private static final Duration PLANNING = Duration.ofSeconds(3);

  private static final String TICKS_SUCCEEDED =
      """
      SELECT count(*) FROM muster_tasks t JOIN muster_runs r ON r.id = t.run_id
      WHERE r.job = 'tick' AND t.kind = 'work' AND t.state = 'succeeded'""";

  private final Rig rig;
  private final Bystander bystander;
  private final RunLedger slowTasks = new RunLedger();
  private final RunLedger ticks = new RunLedger();
  private final AtomicInteger plansBegun = new AtomicInteger();
  private final AtomicLong latestTickMillis = new AtomicLong();
  private int slowRuns;

  SlowSources(Rig rig) {
    this.rig = rig;
    this.bystander = new Bystander(rig);
  }

  void run() throws Exception {
    try (MeteredDatabase database = rig.database()) {
      ManagerBuilder node = database.node(bystander.job(), tick());
      IntStream.range(0, SOURCES).forEach(i -> node.addJob(slow(i)));
      TaskSchedulerManager manager = database.start(node);
      bystander.warmUp(manager);
      latestTickMillis.set(0);
      Map<String, Trial<Bystander.Waits>> trials = new LinkedHashMap<>();
      trials.put("alone", warmUp -> bystander.runFor(manager, Duration.ofSeconds(1)));
      trials.put("beside slow sources", warmUp -> besideSlowSources(manager));
      var results = rig.alternate(trials);
      manager.close();
      slowTasks.requireOnce(slowRuns);
      ticks.requireOnce(database.count(TICKS_SUCCEEDED));
      Bystander.judge(
          rig,
          "an urgent run, beside four slow task sources",
          results.get("beside slow sources"),
          results.get("alone"));
      long skipped = database.count("SELECT count(*) FROM muster_runs WHERE state = 'skipped'");
      rig.target(
          "a job that fires each second",
          Report.format(
              "%d firings ran, at most %,d ms late; %d were skipped",
              ticks.started(), latestTickMillis.get(), skipped),
          "none skipped",
          skipped == 0 && ticks.started() > 0);
    }
  }

  private Bystander.Waits besideSlowSources(TaskSchedulerManager manager)
      throws InterruptedException {
    List<Run> runs =
        IntStream.range(0, SOURCES).mapToObj(i -> manager.trigger("slow-" + i)).toList();
    slowRuns += SOURCES;
    rig.await("four sources to be planning", () -> plansBegun.get() >= slowRuns);
    Bystander.Waits waits =
        bystander.runUntil(manager, "the slow runs", () -> slowTasks.started() >= slowRuns);
    runs.forEach(run -> rig.awaitSuccess(run, 1));
    return waits;
  }

  private Job slow(int number) {
    return Job.named("slow-" + number)
        .tasks(
            plan -> {
              plansBegun.incrementAndGet();
              Thread.sleep(PLANNING.toMillis());
              plan.add("only");
            })
        .handler(slowTasks::ran)
        .build();
  }

  private Job tick() {
    return Job.named("tick")
        .priority(100)
        .schedule(Schedule.cron("* * * * * *", ZoneOffset.UTC))
        .handler(
            task -> {
              ticks.ran(task);
              latestTickMillis.accumulateAndGet(
                  Duration.between(task.fireTime(), Instant.now()).toMillis(), Math::max);
            })
        .build();
  }
}
