package dev.muster.internal.sweep.walk;

import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.sweep.key.Assignment;
import dev.muster.internal.sweep.key.RangeReader;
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

  private final BatchSizer sizer;
  private final SweepContext context;
  private final BatchSession session;
  private long notBefore = System.nanoTime();
  private long lookAgainAtRow;
  private int mostKept = MAX_KEPT_ROWS;

  /** The batch size at which the range was found too short to split, or 0. */
  private int tooShortAt;

  Splitter(BatchSizer sizer, SweepContext context, BatchSession session) {
    this.sizer = sizer;
    this.context = context;
    this.session = session;
  }

  /** Splits if that is of use now, and says whether it did. */
  boolean split() throws SQLException {
    long start = System.nanoTime();
    boolean resting = start - notBefore < 0 && session.cursor().visited() < lookAgainAtRow;
    if ((tooShortAt > 0 && sizer.full() > tooShortAt / 2) || resting || !context.idleThreads()) {
      return false;
    }
    boolean split = false;
    try {
      split = trySplit(session.assignment(), session.cursor().visited());
    } catch (SQLException e) {
      if (BatchFailure.of(e) != BatchFailure.STATEMENT_TIMEOUT) {
        throw e;
      }
      session.rollback();
      mostKept /= 2;
      lookAgainAtRow = Long.MAX_VALUE;
    }
    long now = System.nanoTime();
    notBefore = split ? now : now + (now - start) * WORK_PER_LOOK;
    return split;
  }

  private boolean trySplit(Assignment whole, long visited) throws SQLException {
    int batch = sizer.full();
    int most = 2 * Math.max(mostKept, batch);
    RangeReader reader = session.reader();
    int rows = reader.count(session.rest(), most);
    lookAgainAtRow = visited + 1 + rows / WORK_PER_LOOK;
    int kept = Math.max(1, (rows + batch - 1) / batch / 2) * batch;
    Optional<List<String>> point =
        rows > kept ? reader.keyAt(session.rest(), kept) : Optional.empty();
    session.rollback();
    if (point.isEmpty()) {
      tooShortAt = batch;
      return false;
    }
    long left = rows < most ? rows : Math.max(rows, whole.rows() - visited);
    Assignment mine = whole.with(whole.range().upTo(point.get()), visited + kept);
    Assignment theirs = whole.with(whole.range().after(point.get()), left - kept);
    boolean split = context.split(mine.payload(), theirs.task(name(whole.label())));
    session.assign(split ? mine : whole);
    return split;
  }

  /** Random, since owners of a table's ranges share no counter. */
  private static String name(String label) {
    return label + "#" + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong(), 10);
  }
}
