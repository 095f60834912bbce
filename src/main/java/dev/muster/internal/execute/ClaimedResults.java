package dev.muster.internal.execute;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.graph.StepGraph;
import dev.muster.internal.store.task.TaskKind;
import dev.muster.internal.store.task.TaskResultStore;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.internal.transaction.Ownership;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.StepResults;
import dev.muster.job.TaskResult;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The results that a claim may read: only those that its needs have made final. */
record ClaimedResults(Claim claim, Ownership ownership) implements StepResults {
  @Override
  public Optional<String> resultOf(String step) {
    String name = Checks.name("step name", step);
    Long known = claim.run().earlierSteps.get(name);
    long run = known != null ? known : find(name, false);
    if (run == 0) {
      return Optional.empty();
    }
    claim.run().earlierSteps.put(name, run);
    return ownership
        .stores()
        .results()
        .one(run, claim.row().kind() == TaskKind.WORK ? claim.row().name() : "")
        .filter(TaskResultStore.Answer::settled)
        .orElseThrow(() -> early(name))
        .text();
  }

  @Override
  public Stream<TaskResult> results(String step) {
    String name = Checks.name("step name", step);
    TaskResultStore store = ownership.pooledStores().results();
    if (claim.row().kind() == TaskKind.FINISH && name.equals(claim.run().job().name())) {
      return store.all(claim.run().id());
    }
    long run = find(name, true);
    boolean planned =
        run != 0 && ownership.stores().results().endedWithPlan(run).orElseThrow(() -> early(name));
    return planned ? store.all(run) : Stream.empty();
  }

  /** The step's run, or 0 if it has ended without one. */
  private long find(String step, boolean whole) {
    String own = claim.run().job().name();
    TaskResultStore.Family family = ownership.stores().results().family(claim.run().id(), step);
    StepGraph graph = StepGraph.parse(family.graph());
    if (!graph.has(step)) {
      throw new DoNotRetryException(
          "job %s asks for the results of %s, but %s"
              .formatted(
                  Texts.quote(own),
                  Texts.quote(step),
                  family.graph().isEmpty()
                      ? "this run is not part of a workflow; trigger the workflow instead"
                      : "the run's steps are " + Wording.names(graph.names())));
    }
    if (graph.has(own)) {
      List<StepGraph.Edge> needs =
          graph.behind(own).stream().filter(need -> need.step().equals(step)).toList();
      if (needs.isEmpty()) {
        throw new DoNotRetryException(
            "step %s asks for the results of %s, which it does not wait for; add that to its needs"
                .formatted(Texts.quote(own), Texts.quote(step)));
      }
      boolean byName = claim.row().kind() == TaskKind.WORK && !whole;
      if (!byName && needs.stream().allMatch(need -> need.kind() == StepGraph.Kind.EACH)) {
        throw partial(step);
      }
    }
    if (family.stepRun() == 0 && !family.stepEnded()) {
      throw early(step);
    }
    return family.stepRun();
  }

  private DoNotRetryException partial(String step) {
    return new DoNotRetryException(
        "step %s asks for all the results of %s, which may still be running; add Needs.all or Needs.ended for it"
            .formatted(Texts.quote(claim.run().job().name()), Texts.quote(step)));
  }

  /**
   * A step in between may be blocked or skipped, or wait for other names, while this one goes on.
   */
  private DoNotRetryException early(String step) {
    return new DoNotRetryException(
        "step %s asks for a result of %s, which has yet to end; add Needs.all or Needs.ended for it"
            .formatted(Texts.quote(claim.run().job().name()), Texts.quote(step)));
  }
}
