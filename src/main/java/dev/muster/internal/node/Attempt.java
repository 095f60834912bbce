package dev.muster.internal.node;

import dev.muster.event.TaskEvent;
import dev.muster.internal.store.Ending;
import dev.muster.internal.store.ResultStore;
import dev.muster.internal.store.TaskKind;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.FinishHandler;
import dev.muster.job.HandlerWrapper;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.job.Task;
import dev.muster.job.TaskHandler;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/** Runs one claim's handler and decides its outcome. */
final class Attempt {
  private static final Logger LOG = LoggerFactory.getLogger(Attempt.class);
  private static final String[] MDC_KEYS = {
    "muster.scheduler", "muster.job", "muster.run", "muster.task"
  };

  private static final int FREE_CONFLICTS = 20;

  private static final ThreadLocal<RunningTask> CURRENT = new ThreadLocal<>();

  private final TaskServices services;
  private final Claim claim;
  private final RunningTask task;
  private @Nullable Planner planner;
  private boolean handled;

  Attempt(TaskServices services, Claim claim) {
    this.services = services;
    this.claim = claim;
    this.task = new RunningTask(services, claim);
  }

  /** The task whose handler this thread is in. */
  static @Nullable RunningTask current() {
    return CURRENT.get();
  }

  /** How a claim ends when its handler was interrupted. */
  static Ending interrupted(Claim claim) {
    if (claim.interruption() != Claim.Interruption.TIMEOUT) {
      return stopped(claim);
    }
    String limit = Texts.duration(claim.run().job().taskTimeout().orElseThrow());
    return failed(
        claim,
        new java.util.concurrent.TimeoutException(
            "the attempt ran past its taskTimeout of " + limit));
  }

  /** False if the claim was abandoned, and so has been ended by someone else. */
  boolean run() {
    MDC.put(MDC_KEYS[0], services.settings().scheduler());
    MDC.put(MDC_KEYS[1], task.job());
    MDC.put(MDC_KEYS[2], Long.toString(task.runId()));
    MDC.put(MDC_KEYS[3], Texts.oneLine(task.name()));
    CURRENT.set(task);
    try {
      Throwable thrown = handle();
      if (!claim.endHandling()) {
        return false;
      }
      if (claim.row().kind() == TaskKind.WORK) {
        claim.run().measure(claim.runTime().toNanos());
      }
      settle(thrown);
      return true;
    } finally {
      CURRENT.remove();
      task.close();
      for (String key : MDC_KEYS) {
        MDC.remove(key);
      }
    }
  }

  private @Nullable Throwable handle() {
    try {
      Job job = claim.run().job();
      services.events().task(TaskEvent.Type.STARTED, claim, null);
      if (claim.row().kind() == TaskKind.PLAN) {
        planner = new Planner(services, claim, task);
        planner.plan();
      } else if (!task.isAlreadyDone()) {
        wrapped(0, claim.row().kind() == TaskKind.WORK ? job.handler() : this::finish).handle(task);
        task.settleRange();
        if (!handled && task.suspension() == null) {
          throw new DoNotRetryException(
              "a HandlerWrapper returned without calling next.handle(task)");
        }
      }
      return null;
    } catch (Throwable e) {
      return e;
    }
  }

  private TaskHandler wrapped(int index, TaskHandler handler) {
    List<HandlerWrapper> wrappers = services.settings().wrappers();
    if (index < wrappers.size()) {
      return t -> wrappers.get(index).around(t, wrapped(index + 1, handler));
    }
    return t -> {
      handled = true;
      handler.handle(t);
    };
  }

  private void finish(Task last) throws Exception {
    // In a rolling deploy this node's version of the job may have no such step, and must not skip
    // it.
    FinishHandler handler = claim.run().job().onFinish().orElse(null);
    if (handler == null) {
      task.suspendFor(Duration.ofSeconds(1));
    } else {
      handler.finish(
          last, new ResultStore(services.control()).resultBeforeFinish(task.runId()).orElseThrow());
    }
  }

  private void settle(@Nullable Throwable thrown) {
    saveLastReport();
    Ending ending = unfinished(thrown);
    if (ending == null) {
      try {
        complete();
        return;
      } catch (RuntimeException e) {
        ending = unfinished(e);
      }
    }
    task.close(); // before anyone else can claim the task
    services.completer().end(claim, Objects.requireNonNull(ending));
  }

  /** Null if the task is to be completed. */
  private @Nullable Ending unfinished(@Nullable Throwable thrown) {
    Throwable loss = task.loss(thrown);
    if (claim.interruption() != null) {
      return interrupted(claim);
    } else if (loss != null) {
      LOG.info(
          "Task {} of job {} lost its claim: {}",
          Texts.quote(task.name()),
          Texts.quote(task.job()),
          Errors.summary(loss));
      return Ending.lost(claim.key(), task.losses(), loss);
    } else if (task.sawStop()) {
      Ending suspension = task.suspension();
      return suspension == null || claim.run().row().stopping() ? stopped(claim) : suspension;
    } else if (thrown != null
        && Errors.isConflict(thrown)
        && task.hasConflicted()
        && task.token() <= FREE_CONFLICTS) {
      // The handler did its part, so a conflict at Muster's own commit is not its failure.
      return Ending.released(
          claim.key(),
          Duration.ofMillis(ThreadLocalRandom.current().nextLong(10, 50 * task.token())));
    }
    return thrown != null ? failed(claim, thrown) : task.suspension();
  }

  private void complete() {
    if (planner != null && claim.plansRun()) {
      planner.finish();
      services.events().runPlanned(claim.run());
      services.completer().committed(claim);
      services.refresh().run();
    } else if (task.commitCompletion()) {
      services.completer().committed(claim);
    } else {
      services.completer().succeed(claim);
    }
  }

  private void saveLastReport() {
    if (task.hasReported()) {
      try {
        services.reporter().save(List.of(claim));
      } catch (MusterException e) {
        LOG.debug("Could not save a task's last report", e);
      }
    }
  }

  private static Ending stopped(Claim claim) {
    return claim.run().row().stopping()
        ? Ending.cancelled(claim.key())
        : Ending.released(claim.key(), Duration.ZERO);
  }

  private static Ending failed(Claim claim, Throwable error) {
    int attempt = claim.row().failures() + 1;
    boolean retryable =
        Errors.causes(error).stream().noneMatch(DoNotRetryException.class::isInstance);
    Optional<Duration> delay =
        retryable ? claim.run().job().retry().delayAfter(attempt) : Optional.empty();
    Ending ending = Ending.failed(claim.key(), error, delay);
    String task = Texts.quote(claim.row().name());
    String job = Texts.quote(claim.run().job().name());
    if (delay.isPresent()) {
      LOG.warn(
          "Task {} of job {} failed attempt {} and is retried in {}: {}",
          task,
          job,
          attempt,
          Texts.duration(delay.get()),
          ending.error());
    } else {
      LOG.error(
          "Task {} of job {} has failed, at attempt {}: {}", task, job, attempt, ending.trace());
    }
    return ending;
  }
}
