package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.BatchKeys;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.text.Texts;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the sessions that a sweep waits for, and those that wait for it. Any role may see them. */
final class LockWatch {
  private static final String WAITERS =
      "SELECT count(DISTINCT pid) FROM pg_catalog.pg_locks WHERE CASE WHEN NOT granted THEN pg_backend_pid() = ANY (pg_blocking_pids(pid)) END";

  private static final String ON_TABLE =
      """
      SELECT pid FROM pg_catalog.pg_locks
      WHERE locktype = 'relation' AND relation IN (%s::oid, %s::oid) AND pid <> pg_backend_pid()
        AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
        AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
      ORDER BY NOT granted LIMIT 1""";

  /** A row names the transaction that locks it. */
  private static final String ON_ROWS =
      "SELECT pid FROM pg_catalog.pg_locks WHERE locktype = 'transactionid' AND granted AND mode = 'ExclusiveLock' AND transactionid = ANY (ARRAY(SELECT t.xmax";

  private LockWatch() {}

  /** How many sessions wait for this transaction's locks. */
  static int waiters(Connection batch) throws SQLException {
    return new BoundSql(WAITERS).one(batch, row -> row.getInt(1));
  }

  /** The lock for which a batch has just waited in vain, and its holder if that still shows. */
  static String blocker(BatchSession session, @Nullable BatchKeys keys) throws SQLException {
    KeyedTable table = session.assignment().table();
    boolean checked = session.assignment().isChecked();
    String name = Texts.oneLine(table.name().quoted());
    BoundSql limits = SweepSettings.timeouts(Duration.ofMillis(100), Duration.ofSeconds(2));
    try {
      BoundSql onTable =
          new BoundSql(
              ON_TABLE.formatted(
                  checked ? table.route().oid() : table.oid(), checked ? table.named().oid() : 0));
      List<Integer> pids = limits.add(onTable).query(session.connection(), row -> row.getInt(1));
      if (!pids.isEmpty()) {
        return "table %s is locked by pid %s".formatted(name, pids.get(0));
      }
      if (keys != null) {
        BoundSql onRows =
            new BoundSql(ON_ROWS + table.fromWhere()).add(table.covering(keys.range(), "t."));
        pids = onRows.add(")) LIMIT 1").query(session.connection(), row -> row.getInt(1));
      }
      if (!pids.isEmpty()) {
        return "a row of %s is locked by pid %s".formatted(name, pids.get(0));
      }
    } catch (SQLException e) {
      if (BatchFailure.of(e) == BatchFailure.CONNECTION) {
        throw e;
      }
    } finally {
      session.rollback();
    }
    return "another session holds a lock that the batch on " + name + " needs";
  }
}
