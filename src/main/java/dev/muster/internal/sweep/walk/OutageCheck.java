package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.BatchKeys;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.job.MusterException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Tells a bad row from an outage, when a handler's own exception could be either. A row is bad if
 * the handler fails on it, then works on another, then fails on it again.
 */
final class OutageCheck {
  private static final int MAX_TRIALS = 200;

  private enum Result {
    WORKED,
    /** The filter left it nothing to do, which shows nothing. */
    IDLE,
    FAILED
  }

  private final BatchSession session;
  private final Function<Exception, MusterException> failure;
  private final int batchSize;
  private final Set<List<String>> failedBeforeProof = new HashSet<>();
  private @Nullable BatchKeys lastWorked;
  private boolean workedSinceFailure;

  OutageCheck(BatchSession session, int batchSize, Function<Exception, MusterException> failure) {
    this.session = session;
    this.failure = failure;
    this.batchSize = batchSize;
  }

  void worked(BatchKeys batch) {
    lastWorked = batch;
    workedSinceFailure = true;
  }

  void beganToFail() {
    workedSinceFailure = false;
  }

  /** Whether a failure on this row now settles it. */
  boolean isProven(List<String> key) {
    return failedBeforeProof.remove(key);
  }

  /**
   * Tries the rows that follow a failed one until the handler works. Returns the sizes of the
   * batches from the failed row on, or nothing if it did not work.
   */
  List<Integer> prove(List<String> failed, KeyRange after) throws SQLException {
    List<Integer> sizes = new ArrayList<>(List.of(1));
    List<List<String>> failures = new ArrayList<>(List.of(failed));
    KeyRange rest = after;
    int size = 1;
    boolean works = false;
    for (int i = 0; i < MAX_TRIALS && !works; i++) {
      BatchKeys batch = session.reader().next(rest, size);
      if (batch.rows() == 0) {
        works = workedSinceFailure || (lastWorked != null && tryOut(lastWorked) == Result.WORKED);
        break;
      }
      Result result = tryOut(batch);
      if (result == Result.FAILED && size > 1) {
        size /= 2;
        continue;
      }
      sizes.add(size);
      rest = rest.after(batch.range().high());
      works = result == Result.WORKED;
      if (result == Result.FAILED) {
        failures.add(batch.range().high());
      } else {
        size = Math.min(batchSize, size * 2);
      }
    }
    if (!works) {
      return List.of();
    }
    failedBeforeProof.addAll(failures);
    return sizes;
  }

  private Result tryOut(BatchKeys keys) throws SQLException {
    try {
      return session.handle(keys).gaveWork() ? Result.WORKED : Result.IDLE;
    } catch (Exception e) {
      if (BatchFailure.of(e) != BatchFailure.DATA) {
        throw failure.apply(BatchFailure.withoutRow(e));
      }
      return Result.FAILED;
    } finally {
      session.rollback();
    }
  }
}
