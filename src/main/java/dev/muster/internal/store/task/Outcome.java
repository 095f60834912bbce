package dev.muster.internal.store.task;

import dev.muster.event.TaskEvent;
import dev.muster.internal.text.Errors;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How a claim ends. */
public sealed interface Outcome {
  /** What listeners are told, which also decides the task's next state. */
  TaskEvent.Type event();

  /** How long the task waits, if it goes back to the queue. */
  default Duration delay() {
    return Duration.ZERO;
  }

  default @Nullable Cause cause() {
    return null;
  }

  /** An error, in the form that is stored. */
  record Cause(String summary, String trace) {
    public Cause(Throwable error) {
      this(Errors.summary(error), Errors.trace(error));
    }
  }

  /** Success, which is already stored if a commit in Muster's database included it. */
  record Succeeded(boolean stored) implements Outcome {
    @Override
    public TaskEvent.Type event() {
      return TaskEvent.Type.SUCCEEDED;
    }
  }

  /** A failure, which is final if there is no delay to retry after. */
  record Failed(Cause cause, Optional<Duration> retryAfter) implements Outcome {
    @Override
    public TaskEvent.Type event() {
      return retryAfter.isPresent() ? TaskEvent.Type.RETRYING : TaskEvent.Type.FAILED;
    }

    @Override
    public Duration delay() {
      return retryAfter.orElse(Duration.ZERO);
    }
  }

  /** Given up for lost by its own node, as when a commit's result is unknown. */
  record Lost(Cause cause, int earlierLosses) implements Outcome {
    @Override
    public TaskEvent.Type event() {
      return earlierLosses + 1 < RequeueStore.MAX_LOSSES
          ? TaskEvent.Type.REQUEUED
          : TaskEvent.Type.FAILED;
    }

    @Override
    public Duration delay() {
      return Duration.ofSeconds(earlierLosses);
    }
  }

  /** Put back by its handler, until the instant or else for the delay. */
  record Suspended(Optional<Instant> until, Duration delay) implements Outcome {
    @Override
    public TaskEvent.Type event() {
      return TaskEvent.Type.RELEASED;
    }
  }

  /** Put back by the node, at no cost in attempts. One that never started leaves no trace. */
  record Released(Duration delay, boolean started) implements Outcome {
    @Override
    public TaskEvent.Type event() {
      return TaskEvent.Type.RELEASED;
    }
  }

  /** Ended because its run is being stopped. */
  record Cancelled() implements Outcome {
    @Override
    public TaskEvent.Type event() {
      return TaskEvent.Type.CANCELLED;
    }
  }
}
