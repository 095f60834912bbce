package dev.muster.internal.cli.sweep;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.RunReport;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Wording;
import dev.muster.job.RunResult;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * How a sweep ended. The state is the result's: by the time of the report, another process may have
 * reopened the run.
 */
public record SweepOutcome(RunResult result, RunReport report) {
  public static SweepOutcome read(Session home, RunResult result) {
    Admin admin = home.feature().admin(SweepLedger.SCHEDULER);
    return new SweepOutcome(result, RunReport.read(admin, result.runId(), job -> true));
  }

  public JsonNode json(String name) {
    return shape(name, Wording.word(result.state()), report.progress().run().finishedAt())
        .set("run", report.json());
  }

  /** Says on standard error what is left to do, and returns the exit code. */
  public Exit conclude(boolean dropAgain) {
    if (!result.unfinishedTables().isEmpty()) {
      Terminal.note(
          "Warning: the sweep did not finish %s, dropped or detached while it ran."
              .formatted(Wording.names(List.copyOf(result.unfinishedTables().keySet()))));
    }
    if (result.succeeded()) {
      return Exit.DONE;
    }
    Terminal.note(
        "Finished batches are kept. Repeat the command%s to go on from there."
            .formatted(dropAgain ? " without --again" : ""));
    return Exit.FAILED;
  }

  public static JsonNode alreadyDoneJson(String name, Instant finishedAt) {
    return shape(name, "already_done", Optional.of(finishedAt)).putNull("run");
  }

  private static ObjectNode shape(String name, String outcome, Optional<Instant> finishedAt) {
    return JsonShapes.object()
        .put("name", name)
        .put("outcome", outcome)
        .put("finishedAt", finishedAt.map(Instant::toString).orElse(null));
  }
}
