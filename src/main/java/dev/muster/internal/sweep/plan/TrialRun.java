package dev.muster.internal.sweep.plan;

import dev.muster.internal.text.Checks;
import dev.muster.job.RunContext;
import java.time.Instant;
import java.util.Map;

/** Stands in for a run, where a sweep is only looked at. */
public record TrialRun(
    String job, long runId, long runNumber, Instant fireTime, Map<String, String> parameters)
    implements RunContext {
  public static RunContext with(Map<String, String> parameters) {
    return new TrialRun("preview", 0, 0, Instant.now(), Checks.parameters(parameters));
  }
}
