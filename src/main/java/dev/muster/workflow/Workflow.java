package dev.muster.workflow;

import dev.muster.internal.catalog.EnqueuedTasks;
import dev.muster.internal.graph.StepGraph;
import dev.muster.internal.runtime.WorkflowSource;
import dev.muster.internal.sweep.plan.SweepPlanner;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Makes a job whose steps are jobs. The steps share the workflow's fire time and parameters, and
 * keep their own tasks, retries and limits. Those that need nothing of each other run at once.
 */
public final class Workflow {
  private static final int MAX_STEPS = 1_000;

  private final String name;
  private final Map<String, Job> steps = new LinkedHashMap<>();
  private final Map<String, List<StepGraph.Edge>> needs = new LinkedHashMap<>();

  private Workflow(String name) {
    this.name = name;
  }

  /** Starts a workflow, whose job will have this name. */
  public static Workflow named(String name) {
    return new Workflow(Checks.name("workflow name", name));
  }

  /** Adds one of up to 1,000 steps. The steps that it needs may be added before it or after. */
  public Workflow step(Job job, Needs... waitsFor) {
    String step = Checks.given("step", job).name();
    List<StepGraph.Edge> edges =
        Arrays.stream(Checks.given("needs", waitsFor))
            .map(need -> Checks.given("need", need).edge())
            .distinct()
            .toList();
    refuseIf(
        job.schedule().isPresent(),
        step,
        "has a schedule of its own; put the schedule on the workflow's job");
    refuseIf(
        job.tasks() instanceof WorkflowSource, step, "is a workflow itself; add its steps instead");
    refuseIf(
        job.tasks() instanceof EnqueuedTasks,
        step,
        "is a queue, which never ends; enqueue to it from a step instead");
    refuseIf(step.equals(name), step, "has the workflow's name; rename one of them");
    refuseIf(steps.containsKey(step), step, "is added twice; give all its needs in one call");
    refuseIf(
        steps.size() >= MAX_STEPS,
        step,
        "is one more than the limit of " + MAX_STEPS + "; make like steps the tasks of one");
    for (StepGraph.Edge edge : edges) {
      refuseIf(
          edge.kind() == StepGraph.Kind.FAILED
              && edges.contains(new StepGraph.Edge(StepGraph.Kind.ALL, edge.step())),
          step,
          "needs "
              + Texts.quote(edge.step())
              + " both to succeed and to fail; use Needs.ended for either");
    }
    steps.put(step, job);
    needs.put(step, edges);
    return this;
  }

  /**
   * The workflow as a job, to be given its schedule, overlap and misfire policies, deadline and
   * {@code onFinish}. Adding it to a node adds its steps.
   *
   * @throws IllegalArgumentException if the needs form a cycle, or name a job that is no step
   */
  public Job.Builder job() {
    if (steps.isEmpty()) {
      throw new IllegalStateException(
          "workflow " + Texts.quote(name) + " has no steps; call step(...) before job()");
    }
    StepGraph graph = StepGraph.of(name, needs);
    steps.forEach(
        (step, job) ->
            refuseIf(
                job.tasks() instanceof SweepPlanner
                    && (graph.isFollowed(step) || !graph.namesakesOf(step).isEmpty()),
                step,
                "is a sweep, whose tasks are ranges that split as it runs, so Needs.each cannot match them; use Needs.all"));
    return Job.named(name)
        .tasks(new WorkflowSource(graph, List.copyOf(steps.values())))
        .handler(
            task -> {
              throw new DoNotRetryException(
                  "this run began before the job was a workflow; finish it on a node of the earlier version, or rerun it");
            });
  }

  private void refuseIf(boolean wrong, String step, String why) {
    if (wrong) {
      throw new IllegalArgumentException(
          "step %s of workflow %s %s".formatted(Texts.quote(step), Texts.quote(name), why));
    }
  }
}
