package dev.muster.internal.cli.output;

import dev.muster.admin.Admin;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunProgress;
import dev.muster.admin.WaitReason;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import dev.muster.job.RunState;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** A run's progress on standard error: a bar on a terminal, and otherwise a line now and then. */
public final class ProgressBar implements AutoCloseable {
  public static final Duration TICK = Duration.ofMillis(500);

  private static final Set<WaitReason.Kind> HOLDS =
      Set.of(WaitReason.Kind.PAUSE, WaitReason.Kind.NO_NODE, WaitReason.Kind.WINDOW);
  private static final int WIDTH = 20;
  private static final long LOG_NANOS = TimeUnit.SECONDS.toNanos(10);
  private final Admin admin;

  private long loggedAt = System.nanoTime();
  private long nextReadAt = System.nanoTime();

  public ProgressBar(Admin admin) {
    this.admin = admin;
  }

  /** Shows where the run stands. The reason for a delay, if given, takes the place of the rate. */
  public void update(long run, Optional<String> delay) {
    long start = System.nanoTime();
    if (start - nextReadAt < 0 || (!Terminal.isInteractive() && start - loggedAt < LOG_NANOS)) {
      return;
    }
    String line;
    try {
      line = admin.progress(run).map(progress -> line(progress, delay)).orElse("");
    } catch (MusterException e) {
      line = "Waiting for the database";
    }
    // Counting a large run's tasks loads the server, so spend at most a tenth of the time on it.
    nextReadAt = start + Math.min(LOG_NANOS, (System.nanoTime() - start) * 10);
    if (Terminal.isInteractive()) {
      Terminal.progress(line);
    } else {
      loggedAt = start;
      Terminal.note(line.strip());
    }
  }

  @Override
  public void close() {
    Terminal.progress("");
  }

  private String line(RunProgress progress, Optional<String> delay) {
    RunInfo run = progress.run();
    Optional<String> standstill = run.waitReason().map(WaitReason::text).or(() -> delay);
    if (run.state() == RunState.WAITING || run.state() == RunState.PLANNING) {
      String why = standstill.map(reason -> ": " + reason).orElse("");
      return "Run " + run.id() + " is " + Wording.word(run.state()) + why;
    }
    long ended = progress.totalTasks() - progress.waitingTasks() - progress.runningTasks();
    boolean byRows = progress.isSweep() && progress.rowsEstimated() > 0;
    String counts =
        byRows
            ? ratio(progress.rowsVisited(), progress.rowsEstimated()) + " rows"
            : ratio(ended, progress.totalTasks()) + " tasks";
    String pace =
        standstill.orElseGet(
            () ->
                pace(
                    byRows ? progress.rowsPerSecond() : progress.tasksPerSecond(),
                    progress.timeLeft()));
    // A task that backs off suspends itself, and its own reason says more than that.
    boolean held = run.waitReason().filter(reason -> HOLDS.contains(reason.kind())).isPresent();
    Optional<String> why =
        held ? Optional.empty() : SweepReport.waits(admin, run.id()).stream().findFirst();
    if (why.isPresent()) {
      // There is no room for the bar, and a rate from before a halt would mislead.
      return "%4s  %s%s"
          .formatted(
              Wording.percent(progress.fraction()),
              progress.timeLeft().isPresent() ? counts + "  " + pace + "  " : "waiting: ",
              why.get());
    }
    return "%s %4s  %s  %s%s"
        .formatted(
            Terminal.isInteractive() ? bar(progress.fraction()) : "",
            Wording.percent(progress.fraction()),
            counts,
            pace,
            progress.failedTasks() == 0 ? "" : "  " + progress.failedTasks() + " failed");
  }

  private static String pace(double perSecond, Optional<Duration> left) {
    String rate = Wording.brief(perSecond) + "/s";
    return left.map(time -> rate + "  " + Wording.roughDuration(time) + " left").orElse(rate);
  }

  private static String ratio(long done, long all) {
    return Wording.brief((double) done) + "/" + Wording.brief((double) all);
  }

  private static String bar(double fraction) {
    int full = (int) (fraction * WIDTH);
    return Terminal.hasUnicode()
        ? "█".repeat(full) + "░".repeat(WIDTH - full)
        : "[" + "#".repeat(full) + "-".repeat(WIDTH - full) + "]";
  }
}
