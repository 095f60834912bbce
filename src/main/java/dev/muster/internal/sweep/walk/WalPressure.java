package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.Regulation;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.sweep.RowReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Judges how fast a server writes its WAL, and how much of it waits to be archived. What it wrote
 * beyond the rate is a debt, which only time pays off.
 */
public final class WalPressure {
  private static final String POSITION = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint";
  private static final String BACKLOG =
      "SELECT count(*) FROM pg_catalog.pg_ls_archive_statusdir() WHERE name LIKE '%.ready'";
  private static final String VISIBLE =
      """
      SELECT pg_is_in_recovery(), current_setting('archive_mode') <> 'off',
             has_function_privilege('pg_catalog.pg_current_wal_insert_lsn()', 'EXECUTE'),
             has_function_privilege('pg_catalog.pg_ls_archive_statusdir()', 'EXECUTE')""";

  private static final long BACKLOG_FRESH_NANOS = Duration.ofMillis(500).toNanos();

  /** Another session's burst holds the sweep for no longer than this after it has ended. */
  private static final int MAX_DEBT_SECONDS = 30;

  private record Backlog(int files, long at) {}

  private volatile @Nullable Backlog backlog;
  private long written = -1;
  private long readAt;
  private double debt;

  /** A signal that cannot be read would silently never hold the sweep. */
  public static void requireVisible(Regulation limits, String database, Connection connection)
      throws SQLException {
    boolean rate = limits.walBytesPerSecond() > 0;
    boolean files = limits.archiveBacklog() >= 0;
    RowReader<String> problem =
        row -> {
          if (row.getBoolean(1)) {
            return "is a standby, which writes no WAL of its own; leave out the limits on WAL";
          } else if (rate && !row.getBoolean(3)) {
            return "does not show this user its WAL position; GRANT EXECUTE ON FUNCTION pg_current_wal_insert_lsn, or leave out the limit on the WAL rate";
          } else if (files && !row.getBoolean(4)) {
            return "does not show this user its archive backlog; GRANT pg_monitor to it, or leave out that limit";
          }
          return files && !row.getBoolean(2)
              ? "has archive_mode off; leave out the limit on the archive backlog"
              : "";
        };
    String found = rate || files ? new BoundSql(VISIBLE).one(connection, problem) : "";
    if (!found.isEmpty()) {
      throw new DoNotRetryException("database " + Texts.quote(database) + " " + found);
    }
  }

  /** How long it is until the server has written no more than the rate allows. */
  Duration excess(long bytesPerSecond, BatchSession session) throws SQLException {
    long position = read(POSITION, session);
    return observe(System.nanoTime(), position, bytesPerSecond);
  }

  synchronized Duration observe(long now, long position, long bytesPerSecond) {
    if (written >= 0) {
      double allowed = bytesPerSecond * (Math.max(0, now - readAt) / 1e9);
      double owed = debt + Math.max(0, position - written) - allowed;
      debt = Math.max(0, Math.min(owed, (double) bytesPerSecond * MAX_DEBT_SECONDS));
    }
    // Tasks' readings can arrive a little out of order, and a failover can set the position back.
    written = written - position > bytesPerSecond ? position : Math.max(written, position);
    readAt = now;
    return Duration.ofMillis((long) (debt * 1_000 / bytesPerSecond));
  }

  /** How many files wait to be archived. */
  int backlog(BatchSession session) throws SQLException {
    Backlog known = backlog;
    if (known == null || System.nanoTime() - known.at() > BACKLOG_FRESH_NANOS) {
      known = new Backlog((int) read(BACKLOG, session), System.nanoTime());
      backlog = known;
    }
    return known.files();
  }

  private static long read(String sql, BatchSession session) throws SQLException {
    long value = new BoundSql(sql).one(session.connection(), row -> row.getLong(1));
    session.rollback();
    return value;
  }
}
