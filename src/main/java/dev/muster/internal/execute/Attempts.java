package dev.muster.internal.execute;

import dev.muster.event.TaskEvent;
import dev.muster.internal.claim.Claim;
import dev.muster.internal.claim.ThreadTurns;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.store.run.ResultStore;
import dev.muster.internal.store.task.Outcome;
import dev.muster.internal.store.task.TaskKind;
import dev.muster.internal.text.Texts;
import dev.muster.internal.transaction.Transactor;
import dev.muster.job.Job;
import dev.muster.job.TaskHandler;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/**
 * Runs a claim's handler on the calling thread, commits what must commit with its success, and
 * gives its outcome.
 */
record Attempts(
    NodeSettings settings,
    Transactor transactor,
    ThreadTurns turns,
    Reporter reporter,
    TaskLogs logs,
    ResultStore results) {
  private static final Logger LOG = LoggerFactory.getLogger(Attempts.class);
  private static final List<String> MDC_KEYS =
      List.of("muster.scheduler", "muster.job", "muster.run", "muster.task");
  private static final ThreadLocal<RunningTask> CURRENT = new ThreadLocal<>();

  /** The task whose handler this thread is in. */
  static @Nullable RunningTask current() {
    return CURRENT.get();
  }

  /** Decides, and logs what went wrong. */
  static Outcome outcome(Claim claim, AttemptEnd end) {
    Outcome outcome = end.outcome(claim.run().job(), claim.row(), claim.run().row().stopping());
    if (outcome.cause() == null) {
      return outcome;
    }
    String task =
        Texts.quote(claim.row().name()) + " of job " + Texts.quote(claim.run().job().name());
    int attempt = claim.row().failures() + 1;
    if (outcome instanceof Outcome.Lost) {
      LOG.info("Task {} lost its claim: {}", task, outcome.cause().summary());
    } else if (outcome.event() == TaskEvent.Type.RETRYING) {
      LOG.warn(
          "Task {} failed attempt {} and is retried in {}: {}",
          task,
          attempt,
          Texts.duration(outcome.delay()),
          outcome.cause().summary());
    } else {
      LOG.error("Task {} has failed, at attempt {}: {}", task, attempt, outcome.cause().trace());
    }
    return outcome;
  }

  /** Empty if the claim was abandoned, and so has been ended by someone else. */
  Optional<Outcome> run(Claim claim) {
    RunningTask task = new RunningTask(claim, transactor, turns, logs);
    Planner planner = claim.row().kind() == TaskKind.PLAN ? new Planner(claim, task) : null;
    MDC.put(MDC_KEYS.get(0), settings.scheduler());
    MDC.put(MDC_KEYS.get(1), task.job());
    MDC.put(MDC_KEYS.get(2), Long.toString(task.runId()));
    MDC.put(MDC_KEYS.get(3), Texts.oneLine(task.name()));
    CURRENT.set(task);
    try {
      Throwable thrown = handle(task, planner);
      return claim.endHandling() ? Optional.of(settle(task, planner, thrown)) : Optional.empty();
    } finally {
      CURRENT.remove();
      task.close(); // before anyone else can claim the task
      MDC_KEYS.forEach(MDC::remove);
    }
  }

  private @Nullable Throwable handle(RunningTask task, @Nullable Planner planner) {
    try {
      if (planner != null) {
        planner.plan();
      } else if (!task.takeOverFindsItDone()) {
        wrapped(0, task).handle(task);
        task.requireHandled();
      }
      return null;
    } catch (Throwable e) {
      return e;
    }
  }

  private TaskHandler wrapped(int index, RunningTask task) {
    if (index < settings.wrappers().size()) {
      return given -> settings.wrappers().get(index).around(given, wrapped(index + 1, task));
    }
    return given -> {
      task.markHandled();
      Job job = task.claim().run().job();
      if (task.claim().row().kind() == TaskKind.WORK) {
        job.handler().handle(given);
      } else if (job.onFinish().isPresent()) {
        job.onFinish().get().finish(given, results.resultBeforeFinish(task.runId()).orElseThrow());
      } else {
        task.suspendFor(Duration.ofSeconds(1)); // in a rolling deploy, another node has the step
      }
    };
  }

  private Outcome settle(RunningTask task, @Nullable Planner planner, @Nullable Throwable thrown) {
    Claim claim = task.claim();
    if (claim.row().kind() == TaskKind.WORK) {
      claim.run().measure(claim.runTime().toNanos());
    }
    Outcome outcome = outcome(claim, task.end(thrown));
    // A quick task's only report goes with its completion, in a batch.
    if (task.hasReported()
        && !(outcome instanceof Outcome.Succeeded
            && task.commitsNothing()
            && claim.hasOnlyOneReport())) {
      reporter.saveLast(claim);
    }
    if (thrown != null) {
      logs.saveNow(claim.key());
    }
    try {
      return outcome instanceof Outcome.Succeeded
          ? new Outcome.Succeeded(
              (planner != null && claim.plansRun()) ? planner.finish() : task.commitCompletion())
          : outcome;
    } catch (RuntimeException e) {
      return outcome(claim, task.end(e));
    }
  }
}
