package dev.muster.internal.execute;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.Outcome;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * All that decides an attempt's outcome.
 *
 * @param loss why the claim is over through no fault of the handler, if it is
 * @param sawStop whether the handler was told to stop, so that its return does not mean that it is
 *     done
 * @param conflicted whether Muster's own commit met a deadlock or a serialization failure
 * @param losses the task's losses since it last made a new checkpoint
 */
record AttemptEnd(
    Claim.@Nullable Interruption interruption,
    @Nullable Throwable loss,
    boolean sawStop,
    @Nullable Throwable thrown,
    boolean conflicted,
    Outcome.@Nullable Suspended suspension,
    int losses) {
  private static final int FREE_CONFLICTS = 20;

  /** The end of a handler that has not returned. */
  AttemptEnd(Claim.@Nullable Interruption interruption) {
    this(interruption, null, false, null, false, null, 0);
  }

  /** The first rule that applies decides. Only the delays have a part that is left to chance. */
  Outcome outcome(Job job, ClaimStore.Claimed task, boolean runIsStopping) {
    Outcome stopped =
        runIsStopping ? new Outcome.Cancelled() : new Outcome.Released(Duration.ZERO, true);
    long token = task.key().token();
    if (interruption == Claim.Interruption.TIMEOUT) {
      return failed(
          job,
          task,
          new TimeoutException(
              "the attempt ran past its taskTimeout of "
                  + Texts.duration(job.taskTimeout().orElseThrow())));
    } else if (interruption != null) {
      return stopped;
    } else if (loss != null) {
      return new Outcome.Lost(new Outcome.Cause(loss), losses);
    } else if (sawStop) {
      return suspension == null || runIsStopping ? stopped : suspension;
    } else if (thrown == null) {
      return suspension == null ? new Outcome.Succeeded(false) : suspension;
    } else if (conflicted && Errors.isConflict(thrown) && token <= FREE_CONFLICTS) {
      return new Outcome.Released(
          Duration.ofMillis(ThreadLocalRandom.current().nextLong(10, 50 * token)), true);
    }
    return failed(job, task, thrown);
  }

  private static Outcome failed(Job job, ClaimStore.Claimed task, Throwable error) {
    boolean retryable =
        Errors.causes(error).stream().noneMatch(DoNotRetryException.class::isInstance);
    return new Outcome.Failed(
        new Outcome.Cause(error),
        retryable ? job.retry().delayAfter(task.failures() + 1) : Optional.empty());
  }
}
