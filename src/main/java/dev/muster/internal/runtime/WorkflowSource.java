package dev.muster.internal.runtime;

import dev.muster.internal.graph.StepGraph;
import dev.muster.job.Job;
import dev.muster.job.TaskPlan;
import dev.muster.job.TaskSource;
import java.util.List;

/** A workflow's tasks: one for each step, which no node claims and the leader ends. */
public record WorkflowSource(StepGraph graph, List<Job> steps)
    implements TaskSource, StepGraph.Source {
  /** The job's steps; none unless it is a workflow. */
  public static List<Job> stepsOf(Job job) {
    return job.tasks() instanceof WorkflowSource workflow ? workflow.steps : List.of();
  }

  @Override
  public void plan(TaskPlan plan) {
    graph.names().forEach(plan::add);
  }
}
