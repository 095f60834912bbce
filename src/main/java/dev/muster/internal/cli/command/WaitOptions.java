package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.admin.RunInfo;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.ProgressBar;
import dev.muster.internal.cli.output.RunReport;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.job.Run;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Waiting for a run that a command has started. */
final class WaitOptions {
  @Option(
      names = {"-w", "--wait"},
      order = 100,
      description = "Wait for the run, and exit with 1 unless it succeeds.")
  boolean wait;

  @Option(
      names = "--timeout",
      paramLabel = "DURATION",
      order = 101,
      description = "Wait at most this long, such as 30s or 2h, then exit with 5. The run goes on.")
  @Nullable Duration timeout;

  /** Prints the run: at once with the message, or in full after the wait. */
  Exit follow(BaseCommand command, Session session, Admin admin, Run run, String message) {
    if (!wait && timeout == null) {
      command.show(ClusterCommand.report(session, admin, run.id()).json(), message);
      warnIfHeld(admin, run);
      return Exit.DONE;
    }
    Terminal.note(message);
    warnIfHeld(admin, run);
    long start = System.nanoTime();
    try (ProgressBar bar = new ProgressBar(admin)) {
      while (run.await(ProgressBar.TICK).isEmpty()
          && (timeout == null || System.nanoTime() - start < timeout.toNanos())) {
        bar.update(run.id(), Optional.empty());
      }
    }
    RunReport report = ClusterCommand.report(session, admin, run.id());
    command.show(report.json(), report::print);
    if (report.exit() == Exit.TIMED_OUT) {
      Terminal.note("Timed out. The run goes on; 'muster status " + run.id() + "' shows it.");
    }
    return report.exit();
  }

  private static void warnIfHeld(Admin admin, Run run) {
    admin
        .findRun(run.id())
        .flatMap(RunInfo::waitReason)
        .ifPresent(
            why ->
                Terminal.note(
                    switch (why.kind()) {
                      case PAUSE -> "The job is paused, so the run waits until it is resumed.";
                      case NO_NODE -> "No live node has the job, so the run waits until one joins.";
                      default -> "The run waits: " + why.text() + ".";
                    }));
  }
}
