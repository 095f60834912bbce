package dev.muster.internal.sweep.key;

import dev.muster.job.RunContext;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * One way to walk a table: it orders the rows, and says where in that order ranges begin and end.
 * Planning, splitting and walking read keys only through this, which {@link KeyedTable#reader}
 * picks. Each call works in an open transaction.
 */
public interface RangeReader {
  /** From the first key to the last within the sweep's bounds. Errors give the table that name. */
  Optional<KeyRange> extent(SweepSettings settings, RunContext run, String name)
      throws SQLException;

  /** Whether the table has rows that no range would take in. */
  boolean missesRows() throws SQLException;

  /**
   * The start of the range, with up to {@code size} rows. It has more only if they share one key,
   * and it ends with the range if no row follows.
   */
  default BatchKeys next(KeyRange range, int size) throws SQLException {
    Optional<List<String>> last = keyAt(range, size);
    return last.isPresent()
        ? new BatchKeys(range.upTo(last.get()), size)
        : new BatchKeys(range, count(range, size));
  }

  /** The range's nth key, counting from 1, or the nearest at which a batch can end. */
  Optional<List<String>> keyAt(KeyRange range, int n) throws SQLException;

  /** How many rows the range has, looking at no more than {@code most}. */
  int count(KeyRange range, int most) throws SQLException;

  /** How many rows the range has, judging by that share of the table's pages. */
  long estimate(KeyRange range, double share) throws SQLException;

  /** Keys, in order, that cut the range into about equal parts, judging by that share of pages. */
  List<List<String>> cuts(KeyRange range, int parts, double share) throws SQLException;
}
