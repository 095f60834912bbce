package dev.muster.workflow;

import dev.muster.internal.graph.StepGraph;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Wording;
import dev.muster.job.Job;

/** What a step waits for. A step with several needs waits for them all. */
public final class Needs {
  private final StepGraph.Edge edge;

  private Needs(StepGraph.Kind kind, Job step) {
    this.edge = new StepGraph.Edge(kind, Checks.given("step", step).name());
  }

  /** That step has succeeded. Only then is this one planned. */
  public static Needs all(Job step) {
    return new Needs(StepGraph.Kind.ALL, step);
  }

  /**
   * Each task starts once that step's task of the same name has succeeded, and fails if that step
   * ends without such a task.
   */
  public static Needs each(Job step) {
    return new Needs(StepGraph.Kind.EACH, step);
  }

  /** That step has failed, or could not run. Otherwise this one is skipped, which fails nothing. */
  public static Needs failed(Job step) {
    return new Needs(StepGraph.Kind.FAILED, step);
  }

  /** That step has ended, in whatever way. */
  public static Needs ended(Job step) {
    return new Needs(StepGraph.Kind.ENDED, step);
  }

  StepGraph.Edge edge() {
    return edge;
  }

  @Override
  public String toString() {
    return Wording.word(edge.kind()) + "(" + edge.step() + ")";
  }
}
