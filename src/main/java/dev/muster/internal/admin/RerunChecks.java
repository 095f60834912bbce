package dev.muster.internal.admin;

import dev.muster.admin.RerunRequest;
import dev.muster.admin.StepInfo;
import dev.muster.internal.graph.StepGraph;
import dev.muster.internal.store.flow.FlowRun;
import dev.muster.internal.store.flow.StepRow;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Refuses a rerun that could not do what it says, before anything is discarded. */
final class RerunChecks {
  private RerunChecks() {}

  static void requireRerunnable(RerunRequest request, FlowRun root, @Nullable StepRow step) {
    boolean whole = request.tasks().isEmpty();
    if (step == null
        ? !root.head().planned()
        : step.runId() == 0 || (!whole && !step.runPlanned())) {
      throw new MusterException(
          "%s has not been planned in run %s, so there is nothing to run again; retry the run"
              .formatted(
                  Texts.quote(step == null ? root.head().job() : step.name()), root.head().id()));
    }
    if (root.head().stopped() && !(whole && step == null)) {
      throw cutShort(root.head().id(), root.head().job());
    }
    if (!whole && step != null && step.runStopped()) {
      throw cutShort(step.runId(), step.name());
    }
    if (request.following() && !root.isWorkflow()) {
      throw new MusterException(
          "run "
              + root.head().id()
              + " is not a workflow's, so nothing follows from it; leave that out");
    }
  }

  static MusterException cutShort(long run, String job) {
    return new MusterException(
        "run %s of job %s was cancelled or cut short, so running a part of it again would resume the rest; retry it first, or rerun it whole"
            .formatted(run, Texts.quote(job)));
  }

  static void requireJobs(FlowRun root, Collection<String> steps) {
    for (String name : steps) {
      StepRow step = root.step(name);
      if (step.unfit().isPresent() && step.state() != StepInfo.State.SKIPPED) {
        throw new MusterException(
            StepRow.cannotStart(name, step.unfit().get()) + ", or leave it out of the rerun");
      }
    }
  }

  /** The steps are the one that was asked for, and those that are to follow it. */
  static void requireNeeds(FlowRun root, StepRow asked, List<StepRow> steps) {
    Set<String> later = root.graph().followers(asked.name()).keySet();
    for (StepRow step : steps) {
      for (StepGraph.Edge need : root.graph().needs(step.name())) {
        StepRow other = root.step(need.step());
        boolean mayChange =
            steps.contains(other)
                || (later.contains(other.name()) && other.state() != StepInfo.State.SUCCEEDED);
        StepRow.Verdict verdict = other.verdict(need.kind(), other.state());
        if (!mayChange && (verdict == StepRow.Verdict.SKIPS || verdict == StepRow.Verdict.BLOCKS)) {
          throw new MusterException(
              "step %s would not run again: it has Needs.%s of step %s, which is now in state %s; leave it out, or rerun that step with what follows"
                  .formatted(
                      Texts.quote(step.name()),
                      Wording.word(need.kind()),
                      Texts.quote(other.name()),
                      Wording.word(other.state())));
        }
      }
    }
  }
}
