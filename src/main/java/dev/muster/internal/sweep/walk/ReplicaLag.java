package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Reads how far a database's replicas have come. */
public final class ReplicaLag {

  private static final String VISIBLE = "SELECT pg_has_role('pg_read_all_stats', 'USAGE')";

  // A replica that has caught up goes on showing its last lag for a while.
  private static final String POSITIONS =
      """
      SELECT pg_has_role('pg_read_all_stats', 'USAGE') AS visible, (server.lsn - '0/0')::bigint AS written,
             CASE WHEN pg_is_in_recovery() THEN '' ELSE left(pg_walfile_name(server.lsn), 8) END AS timeline,
             r.pid, coalesce(r.application_name, '') AS name, coalesce(s.slot_name::text, '') AS slot,
             s.slot_type = 'logical' AS logical, (r.replay_lsn - '0/0')::bigint AS replayed,
             CASE WHEN r.replay_lsn < r.sent_lsn THEN (extract(epoch FROM r.replay_lag) * 1000)::bigint END AS lag
      FROM (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END AS lsn) server
      LEFT JOIN pg_catalog.pg_stat_replication r ON r.replay_lsn IS NOT NULL
      LEFT JOIN pg_catalog.pg_replication_slots s ON s.active_pid = r.pid
      """;

  private record Server(boolean visible, String timeline, long written) {}

  private final String database;
  private final ReplicaWatch watch;

  ReplicaLag(String database, Set<String> names) {
    this.database = database;
    watch = new ReplicaWatch(database, names, Duration.ZERO);
  }

  /** Without the role, the view shows no lag at all, and the bound would silently never hold. */
  public static void requireVisible(String database, Connection connection) throws SQLException {
    if (!new BoundSql(VISIBLE).one(connection, row -> row.getBoolean(1))) {
      throw invisible(database);
    }
  }

  /** Which replica that counts is further behind than the bound, if any. */
  Optional<String> beyond(Duration bound, BatchSession session) throws SQLException {
    watch.bound(bound);
    long now = System.nanoTime();
    if (watch.isStale(now)) {
      List<ReplicaWatch.Replica> replicas = new ArrayList<>();
      Server server = new BoundSql(POSITIONS).one(session.connection(), row -> read(row, replicas));
      session.rollback();
      if (!server.visible()) {
        throw invisible(database);
      }
      watch.observe(now, server.timeline(), server.written(), replicas);
    }
    return watch.reason();
  }

  private static Server read(ResultSet row, List<ReplicaWatch.Replica> replicas)
      throws SQLException {
    if (row.getInt("pid") != 0) {
      replicas.add(
          new ReplicaWatch.Replica(
              row.getInt("pid"),
              row.getString("name"),
              row.getString("slot"),
              row.getBoolean("logical"),
              row.getLong("replayed"),
              Duration.ofMillis(row.getLong("lag"))));
    }
    return new Server(row.getBoolean("visible"), row.getString("timeline"), row.getLong("written"));
  }

  private static DoNotRetryException invisible(String database) {
    return new DoNotRetryException(
        "the user of database %s may not see replica lag; GRANT pg_monitor to it, or %s"
            .formatted(
                Texts.quote(database),
                ErrorCode.LAG_HIDDEN.advise("use backOffWhile in place of maxReplicaLag")));
  }
}
