package dev.muster.internal.cli.sweep;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.ProgressBar;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Wording;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** This process as a node of a job with a schedule, until it is stopped. */
public record ScheduledWorker(Session session, Job job, Consumer<RunResult> report) {
  private static final Duration GRACE = Duration.ofSeconds(5);

  /** Reports each run as it ends, and never returns. */
  public void work(int threads) throws InterruptedException {
    TaskSchedulerManager manager =
        TaskSchedulerManager.builder(SweepLedger.SCHEDULER, session.feature())
            .threads(threads)
            .gracePeriod(GRACE)
            .addJob(job)
            .build();
    Admin admin = manager.admin();
    long reported =
        runs(admin).stream()
            .filter(run -> run.state().isOver() && run.state() != RunState.SKIPPED)
            .mapToLong(RunInfo::id)
            .max()
            .orElse(0);
    Runtime.getRuntime().addShutdownHook(new Thread(manager::close, "muster-sweep-stop"));
    manager.start();
    Schedule schedule = job.schedule().orElseThrow();
    Terminal.note(
        "%s runs on the schedule: %s. The next time is %s. Ctrl-C stops it safely."
            .formatted(
                job.name(),
                schedule.describe(),
                schedule.next(Instant.now()).map(Wording::time).orElse("never")));
    while (true) {
      try {
        reported = follow(admin, reported);
      } catch (MusterException e) {
        TimeUnit.SECONDS.sleep(1); // the node waits out an outage, and says so itself
      }
    }
  }

  /** Follows the oldest run after that one to its end, and returns its id. */
  private long follow(Admin admin, long last) throws InterruptedException {
    Optional<RunInfo> next =
        runs(admin).stream()
            .filter(run -> run.id() > last && run.state() != RunState.SKIPPED)
            .min(Comparator.comparingLong(RunInfo::id));
    if (next.isEmpty()) {
      TimeUnit.SECONDS.sleep(1);
      return last;
    }
    Run run = admin.run(next.get().id());
    try (ProgressBar bar = new ProgressBar(admin)) {
      while (run.await(ProgressBar.TICK).isEmpty()) {
        bar.update(run.id(), Optional.empty());
      }
    }
    report.accept(run.await());
    return run.id();
  }

  private List<RunInfo> runs(Admin admin) {
    return admin.runs(RunQuery.all().job(job.name()));
  }
}
