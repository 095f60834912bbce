package dev.muster.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.job.Job;
import dev.muster.job.RunResult;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * How a sweep ended. The state is the result's: by the time of the report, another process may have
 * reopened the run.
 */
record SweepOutcome(RunResult result, RunReport report) {
  static SweepOutcome read(Session home, RunResult result) {
    return new SweepOutcome(
        result, RunReport.read(home.feature().admin(SweepLedger.SCHEDULER), result.runId()));
  }

  JsonNode json(Job job) {
    return shape(job, Wording.word(result.state()), report.progress().run().finishedAt())
        .set("run", report.json());
  }

  /** Says on standard error what is left to do, and returns the exit code. */
  Exit conclude(boolean dropAgain) {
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

  static JsonNode alreadyDoneJson(Job job, Instant finishedAt) {
    return shape(job, "already_done", Optional.of(finishedAt)).putNull("run");
  }

  static void printAlreadyDone(Job job, Instant finishedAt) {
    Terminal.print(
        "Sweep %s finished at %s, so nothing was changed. To apply it once more, add --again."
            .formatted(job.name(), Wording.time(finishedAt)));
  }

  private static ObjectNode shape(Job job, String outcome, Optional<Instant> finishedAt) {
    return JsonShapes.object()
        .put("name", job.name())
        .put("outcome", outcome)
        .put("finishedAt", finishedAt.map(Instant::toString).orElse(null));
  }
}
