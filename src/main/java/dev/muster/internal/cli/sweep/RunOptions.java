package dev.muster.internal.cli.sweep;

import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.text.Checks;
import dev.muster.job.DailyWindow;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Schedule;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * The options that say when a command works, and with how many threads. They may change at any
 * time.
 */
public final class RunOptions {
  @Option(
      names = "--threads",
      paramLabel = "N",
      description = "Batches or statements at once in this process. Default: 4.")
  int threads = 4;

  @Option(
      names = "--attempts",
      paramLabel = "N",
      description = "Tries before a failing task is given up. Default: 5.")
  int attempts = 5;

  @Option(
      names = "--window",
      paramLabel = "HOURS",
      description = "Work only then, such as '22:00-05:00 Europe/Berlin'.")
  @Nullable DailyWindow window;

  @Option(
      names = "--schedule",
      paramLabel = "CRON",
      description = "Stay up, and do it at these times, such as '0 3 * * *'.")
  @Nullable String schedule;

  @Option(
      names = "--zone",
      paramLabel = "ZONE",
      description = "The schedule's, such as Europe/Berlin. Default: this machine's.")
  @Nullable ZoneId zone;

  @Option(
      names = "--max-run-time",
      paramLabel = "DURATION",
      description = "Stop a run that takes longer, and count it as failed.")
  @Nullable Duration maxRunTime;

  public int threads() {
    return Checks.between("--threads", threads, 1, 1_000);
  }

  public Optional<Schedule> schedule() {
    if (schedule == null && zone != null) {
      throw new IllegalArgumentException(
          "--zone goes with --schedule; for the statement's time zone, set PGTZ");
    }
    return Optional.ofNullable(schedule)
        .map(
            text ->
                Schedule.cron(
                    TypedValues.bare(text),
                    Objects.requireNonNullElse(zone, ZoneId.systemDefault())));
  }

  public Job build(Job.Builder job) {
    job.retry(RetryPolicy.attempts(attempts));
    schedule().ifPresent(job::schedule);
    Optional.ofNullable(window).ifPresent(job::window);
    Optional.ofNullable(maxRunTime).ifPresent(job::deadline);
    return job.build();
  }
}
