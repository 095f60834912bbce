package dev.muster.internal.sweep.walk;

import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.sweep.key.Assignment;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.KeyReader;
import dev.muster.internal.sweep.key.SweepSettings;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** Hands the far part of a task's range to an idle thread. */
final class Splitter {
  /** Bounds the index scan that finds a split point. The new owner splits the rest further. */
  private static final int MAX_KEPT_ROWS = 250_000;

  /**
   * After a refused split, the task looks again once it has worked this many times as long as the
   * look took, or has walked one in this many of the rows that it counted. So a short range, whose
   * split matters most at the end of a run, looks again after its next batch.
   */
  private static final int WORK_PER_LOOK = 20;

  private final SweepSettings settings;
  private final SweepContext context;
  private final BatchSession session;
  private long notBefore = System.nanoTime();
  private long lookAgainAtRow;
  private int mostKept = MAX_KEPT_ROWS;
  private boolean tooShort;

  Splitter(SweepSettings settings, SweepContext context, BatchSession session) {
    this.settings = settings;
    this.context = context;
    this.session = session;
  }

  /** Splits if that is of use now, and returns what the task has kept. */
  Optional<Assignment> split(Assignment whole, SweepCursor cursor) throws SQLException {
    long start = System.nanoTime();
    boolean resting = start - notBefore < 0 && cursor.visited() < lookAgainAtRow;
    if (tooShort || resting || !context.idleThreads()) {
      return Optional.empty();
    }
    Optional<Assignment> kept = Optional.empty();
    try {
      kept = trySplit(whole, cursor);
    } catch (SQLException e) {
      if (BatchFailure.of(e) != BatchFailure.STATEMENT_TIMEOUT) {
        throw e;
      }
      session.rollback();
      mostKept /= 2;
      lookAgainAtRow = Long.MAX_VALUE;
    }
    long now = System.nanoTime();
    notBefore = kept.isEmpty() ? now + (now - start) * WORK_PER_LOOK : now;
    return kept;
  }

  private Optional<Assignment> trySplit(Assignment whole, SweepCursor cursor) throws SQLException {
    int batch = settings.batchSize();
    int most = 2 * Math.max(mostKept, batch);
    KeyRange rest = cursor.restOf(whole.range());
    KeyReader reader = session.reader(whole.table());
    int rows = reader.count(rest, most);
    lookAgainAtRow = cursor.visited() + 1 + rows / WORK_PER_LOOK;
    int kept = Math.max(1, (rows + batch - 1) / batch / 2) * batch;
    Optional<List<String>> point = rows > kept ? reader.keyAt(rest, kept) : Optional.empty();
    session.rollback();
    if (point.isEmpty()) {
      tooShort = true;
      return Optional.empty();
    }
    long left = rows < most ? rows : Math.max(rows, whole.rows() - cursor.visited());
    Assignment mine = whole.with(whole.range().upTo(point.get()), cursor.visited() + kept);
    Assignment theirs = whole.with(whole.range().after(point.get()), left - kept);
    return context.split(mine.payload(), theirs.task(name(whole.label())))
        ? Optional.of(mine)
        : Optional.empty();
  }

  /** Random, since owners of a table's ranges share no counter. */
  private static String name(String label) {
    return label + "#" + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong(), 10);
  }
}
