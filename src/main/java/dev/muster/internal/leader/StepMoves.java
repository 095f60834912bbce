package dev.muster.internal.leader;

import dev.muster.admin.StepInfo;
import dev.muster.admin.TaskState;
import dev.muster.internal.graph.StepGraph;
import dev.muster.internal.store.flow.FlowRun;
import dev.muster.internal.store.flow.FlowStore;
import dev.muster.internal.store.flow.GateStore;
import dev.muster.internal.store.flow.StepRow;
import dev.muster.internal.text.Texts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What is to be done next in a workflow's run. It has no clock or connection. */
final class StepMoves {
  final List<FlowStore.Ending> endings = new ArrayList<>();
  final List<String> starts = new ArrayList<>();
  final List<GateStore.Gated> gated = new ArrayList<>();

  /** Whether a running step has yet to follow the workflow's pause, resumption or stop. */
  boolean steers;

  /** Whether a step could start but for a node of 0.1.0. */
  boolean parked;

  private final FlowRun run;

  /** With what is decided here, so that one failure settles all that follow it in one write. */
  private final Map<String, StepInfo.State> states = new HashMap<>();

  StepMoves(FlowRun run) {
    this.run = run;
    run.steps().values().forEach(step -> states.put(step.name(), move(step)));
  }

  boolean isEmpty() {
    return endings.isEmpty() && starts.isEmpty() && !steers;
  }

  private StepInfo.State move(StepRow step) {
    StepInfo.State state = step.state();
    FlowRun.Head head = run.head();
    if (state == StepInfo.State.RUNNING) {
      steers |=
          !step.runStopped()
              && (step.runPaused() != (head.paused() && !head.stopped())
                  || (head.stopped() && !step.runFinishing()));
      if (step.runPlanned()
          && !step.runStopped()
          && !run.graph().namesakesOf(step.name()).isEmpty()) {
        gated.add(gate(step));
      }
    } else if (step.taskState() == TaskState.WAITING && state == StepInfo.State.SUCCEEDED) {
      end(step, TaskState.SUCCEEDED, null);
    } else if (step.taskState() == TaskState.WAITING && !head.stopped()) {
      if (state == StepInfo.State.WAITING) {
        return decide(step);
      }
      end(step, TaskState.FAILED, step.failure());
    }
    return state;
  }

  private StepInfo.State decide(StepRow step) {
    boolean waits = false;
    String skipped = null;
    String blocked = null;
    for (StepGraph.Edge need : run.graph().needs(step.name())) {
      StepInfo.State state = Objects.requireNonNull(states.get(need.step()));
      String other = "step " + Texts.quote(need.step());
      StepRow.Verdict verdict = run.step(need.step()).verdict(need.kind(), state);
      if (verdict == StepRow.Verdict.WAITS) {
        waits = true;
      } else if (verdict == StepRow.Verdict.SKIPS) {
        skipped = other + (need.kind() == StepGraph.Kind.FAILED ? " did not fail" : " was skipped");
      } else if (verdict == StepRow.Verdict.BLOCKS && blocked == null) {
        blocked =
            "it waited for "
                + other
                + (state == StepInfo.State.FAILED ? ", which failed" : ", which could not run");
      }
    }
    if (skipped != null) {
      end(step, TaskState.CANCELLED, StepRow.SKIPPED + skipped);
      return StepInfo.State.SKIPPED;
    }
    if (blocked != null) {
      end(step, TaskState.CANCELLED, StepRow.BLOCKED + blocked);
      return StepInfo.State.BLOCKED;
    }
    if (waits || run.head().paused()) {
      return StepInfo.State.WAITING;
    }
    if (step.unfit().isPresent()) {
      end(
          step,
          TaskState.FAILED,
          StepRow.cannotStart(step.name(), step.unfit().get()) + ", and retry the run");
      return StepInfo.State.FAILED;
    }
    if (step.oldNode()) {
      parked = true;
    } else {
      starts.add(step.name());
    }
    return StepInfo.State.WAITING;
  }

  private GateStore.Gated gate(StepRow step) {
    return new GateStore.Gated(
        step.runId(),
        step.runRetries(),
        run.graph().namesakesOf(step.name()).stream()
            .map(run::step)
            .map(
                earlier ->
                    new GateStore.Earlier(
                        earlier.runId(),
                        earlier.name(),
                        !earlier.isRunning(),
                        !earlier.runStopped()))
            .toList());
  }

  private void end(StepRow step, TaskState state, @Nullable String error) {
    endings.add(new FlowStore.Ending(step.taskId(), state, error));
  }
}
