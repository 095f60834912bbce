package dev.muster.bench.queue;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.job.Job;
import dev.muster.job.Schedule;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** One Muster node whose daily one-task jobs all fall due in the same second. */
public final class DueTogether {
  private static final Duration QUIET = Duration.ofMillis(200);
  private static final String SCHEDULED =
      "SELECT count(*) FROM muster_jobs WHERE next_fire_at IS NOT NULL";
  private static final String CLOSED =
      "SELECT count(*) FROM muster_runs WHERE state = 'succeeded' AND succeeded_tasks = 1";

  private DueTogether() {}

  /** The first start and the last close are timed from the fire time. */
  public record Times(int jobs, long startUpNanos, long firstStartNanos, long lastCloseNanos) {}

  /** A cron expression that Muster and its peers all read as that time of day in UTC. */
  static String dailyAt(Instant time) {
    var utc = time.atOffset(ZoneOffset.UTC);
    return utc.getSecond() + " " + utc.getMinute() + " " + utc.getHour() + " * * ?";
  }

  static Contender contender() {
    return (url, jobs, cap) -> {
      Times times = measure(url, jobs, cap, () -> {});
      return new Measurement(jobs, jobs, 0, times.startUpNanos(), times.lastCloseNanos());
    };
  }

  /**
   * Fails unless every job runs once and closes within the cap.
   *
   * @param justBefore runs once the node is idle, shortly before the fire time
   */
  public static Times measure(String url, int jobs, Duration cap, Runnable justBefore)
      throws Exception {
    // The fire time is part of the jobs, so it is chosen before the node has started.
    int lead = 3 + jobs / 2_500;
    for (int seconds : List.of(lead, 4 * lead)) {
      Optional<Times> times = fireIn(seconds, url, jobs, cap, justBefore);
      if (times.isPresent()) {
        return times.get();
      }
      Jdbi.create(url)
          .useHandle(handle -> handle.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public"));
    }
    throw new IllegalStateException(
        "gave up: a node with " + jobs + " jobs was not ready within " + 4 * lead + " s");
  }

  /** Empty if the node was not ready by the fire time. */
  private static Optional<Times> fireIn(
      int seconds, String url, int jobs, Duration cap, Runnable justBefore) throws Exception {
    Ledger ledger = new Ledger(jobs);
    try (HikariDataSource pool = Bench.pool(url, Bench.POOL);
        PostgresDistributeFeature distribute = Bench.muster(pool);
        Handle observer = Jdbi.open(url)) {
      observer.execute("SET pg_stat_statements.track = 'none'");
      // The server is on this host, so its clock is this one.
      Instant due = Instant.now().truncatedTo(ChronoUnit.SECONDS).plusSeconds(seconds);
      long start = System.nanoTime();
      long dueAt = start + Duration.between(Instant.now(), due).toNanos();
      long readyBy = dueAt - QUIET.toNanos();
      try (TaskSchedulerManager manager = node(distribute, jobs, due, ledger)) {
        manager.start();
        while (Ledger.count(observer, SCHEDULED) < jobs && System.nanoTime() - readyBy < 0) {
          Thread.sleep(20);
        }
        long ready = System.nanoTime();
        if (ready - readyBy >= 0) {
          return Optional.empty();
        }
        TimeUnit.NANOSECONDS.sleep(readyBy - ready);
        justBefore.run();
        long first = ledger.awaitFirst(cap) - dueAt;
        Measurement drain =
            ledger.drain(0, cap.minusNanos(first), () -> Ledger.count(observer, CLOSED));
        if (drain.completed() < jobs) {
          throw new IllegalStateException(
              Report.format(
                  "gave up after %d s: %,d of %,d jobs had started, the first after %,d ms, and %,d had closed",
                  cap.toSeconds(), ledger.started(), jobs, first / 1_000_000, drain.completed()));
        }
        ledger.requireOnce(jobs);
        return Optional.of(new Times(jobs, ready - start, first, first + drain.drainNanos()));
      }
    }
  }

  private static TaskSchedulerManager node(
      PostgresDistributeFeature distribute, int jobs, Instant due, Ledger ledger) {
    Schedule daily = Schedule.cron(dailyAt(due), ZoneOffset.UTC);
    ManagerBuilder builder =
        TaskSchedulerManager.builder(Bench.SCHEDULER, distribute).threads(Bench.THREADS);
    IntStream.range(0, jobs)
        .forEach(
            i ->
                builder.addJob(
                    Job.named("job-" + i).schedule(daily).handler(task -> ledger.ran(i)).build()));
    return builder.build();
  }
}
