package dev.muster.internal.store.flow;

import dev.muster.internal.graph.StepGraph;
import dev.muster.job.RunState;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A run with its steps, as one statement saw them. A plain run has none.
 *
 * @param steps in the graph's order; empty until the run is planned
 */
public record FlowRun(Head head, StepGraph graph, Map<String, StepRow> steps) {
  /**
   * The run itself.
   *
   * @param stopped whether it was cancelled or cut short
   * @param paused whether it or its job is
   * @param workflowId the run that it is a step of, or 0
   */
  public record Head(
      long id,
      String job,
      RunState state,
      int retries,
      boolean planned,
      boolean stopped,
      boolean paused,
      long workflowId,
      List<String> graph,
      Instant now) {}

  public StepRow step(String name) {
    return Objects.requireNonNull(steps.get(name));
  }

  public boolean isWorkflow() {
    return !head.graph().isEmpty();
  }
}
