package dev.muster.internal.store.flow;

import dev.muster.admin.StepInfo;
import dev.muster.admin.TaskState;
import dev.muster.internal.graph.StepGraph;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.RunState;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A step's task in the workflow's run, and the step's own run.
 *
 * @param runId 0 if it has had no run
 * @param current whether that run was started since the workflow was last reopened
 * @param unfit what has happened to its job, if that can no longer be a step
 * @param oldNode whether a node of 0.1.0 has a job of its name, and would run it without its needs
 */
public record StepRow(
    long taskId,
    String name,
    TaskState taskState,
    Optional<String> error,
    long runId,
    Optional<RunState> runState,
    boolean current,
    int runRetries,
    boolean runPlanned,
    boolean runPaused,
    boolean runStopped,
    boolean runFinishing,
    Optional<String> reason,
    Optional<String> firstFailure,
    long succeededTasks,
    long failedTasks,
    long cancelledTasks,
    Optional<Instant> startedAt,
    Optional<Instant> finishedAt,
    Optional<String> unfit,
    boolean oldNode) {
  /** How the error of a cancelled task begins when it could not run. */
  public static final String BLOCKED = "could not run: ";

  /** The same for a step that had no reason to. */
  public static final String SKIPPED = "not needed: ";

  public StepInfo.State state() {
    if (isRunning()) {
      return StepInfo.State.RUNNING;
    }
    Optional<RunState> ended = runState.filter(state -> current);
    return switch (taskState) {
      case SUCCEEDED -> StepInfo.State.SUCCEEDED;
      case FAILED -> StepInfo.State.FAILED;
      case CANCELLED ->
          error.orElse("").startsWith(BLOCKED)
              ? StepInfo.State.BLOCKED
              : error.orElse("").startsWith(SKIPPED)
                  ? StepInfo.State.SKIPPED
                  : ended.isPresent() && runSucceeded()
                      ? StepInfo.State.SUCCEEDED
                      : StepInfo.State.CANCELLED;
      default ->
          ended.isEmpty()
              ? StepInfo.State.WAITING
              : runSucceeded() ? StepInfo.State.SUCCEEDED : StepInfo.State.FAILED;
    };
  }

  public boolean isRunning() {
    return runState.filter(state -> !state.isOver()).isPresent();
  }

  /** A leader of 0.1.0 takes a run for a success though some of its tasks could not run. */
  public boolean runSucceeded() {
    return runState.equals(Optional.of(RunState.SUCCEEDED)) && cancelledTasks == 0;
  }

  /** What a need of one step means for the step that has it. */
  public enum Verdict {
    MET,
    WAITS,
    SKIPS,
    BLOCKS
  }

  /** For a step that has that need of this one, when this one is in that state. */
  public Verdict verdict(StepGraph.Kind need, StepInfo.State state) {
    if (need == StepGraph.Kind.EACH && hasTasks(state)) {
      return Verdict.MET;
    }
    return switch (state) {
      case WAITING, RUNNING, CANCELLED -> Verdict.WAITS;
      case SUCCEEDED -> need == StepGraph.Kind.FAILED ? Verdict.SKIPS : Verdict.MET;
      case SKIPPED -> need == StepGraph.Kind.ENDED ? Verdict.MET : Verdict.SKIPS;
      case FAILED, BLOCKED ->
          need == StepGraph.Kind.ENDED || need == StepGraph.Kind.FAILED
              ? Verdict.MET
              : Verdict.BLOCKS;
    };
  }

  /** Whether, in that state, it has tasks for a step that needs each of them to wait for. */
  private boolean hasTasks(StepInfo.State state) {
    return runPlanned
        && unfit.isEmpty()
        && (state == StepInfo.State.RUNNING
            || state == StepInfo.State.SUCCEEDED
            || state == StepInfo.State.FAILED);
  }

  /** Why a step cannot start, when that is what has happened to its job. */
  public static String cannotStart(String step, String unfit) {
    return "the job of step %s %s; deploy it again as it was".formatted(Texts.quote(step), unfit);
  }

  /** Why its run did not succeed. */
  public String failure() {
    List<String> parts = new ArrayList<>();
    reason.ifPresent(why -> parts.add("step " + Texts.quote(name) + ": " + why));
    if (cancelledTasks > 0 && !runStopped) {
      parts.add(Wording.count(cancelledTasks, "task") + " could not run");
    }
    firstFailure.ifPresent(
        first ->
            parts.add(
                Wording.count(failedTasks, "task")
                    + " failed"
                    + (failedTasks > 1 ? ", first " : ", ")
                    + Texts.oneLine(first)));
    return Texts.cut(String.join("; ", parts), 1_000);
  }
}
