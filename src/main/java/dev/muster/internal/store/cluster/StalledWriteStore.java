package dev.muster.internal.store.cluster;

import dev.muster.internal.sql.Sql;
import java.time.Duration;
import java.util.List;

/**
 * Ends writes that stopped half-way to the server, as when a link fails between two packets. They
 * hold their locks, and being neither running nor idle, they meet none of PostgreSQL's timeouts.
 */
public record StalledWriteStore(Sql sql) {
  // Only locks that stop the cluster count: a caller's transaction with a trigger in it has none.
  private static final String END =
      """
      WITH stalled AS MATERIALIZED (
        SELECT pid FROM pg_stat_activity
        WHERE datname = current_database() AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
          AND backend_xid IS NOT NULL AND state_change < now() - :patience::interval AND query !~* '^\\s*copy'),
      blocking AS MATERIALIZED (
        SELECT pid FROM stalled WHERE pid IN (
          SELECT pid FROM pg_locks WHERE mode IN ('RowShareLock', 'RowExclusiveLock') AND relation IN (
            'muster_schedulers'::regclass, 'muster_members'::regclass, 'muster_tasks'::regclass,
            'muster_locks'::regclass, 'muster_data'::regclass)))
      SELECT pid FROM blocking WHERE pg_terminate_backend(pid)""";

  /** Ends the backends that have stalled for longer than that, and returns their pids. */
  public List<Integer> end(Duration patience) {
    return sql.statement(END).bind("patience", patience).write(row -> row.getInt(1));
  }
}
