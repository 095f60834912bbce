package dev.muster.internal.admin;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Reads the {@link Standing} of open runs. One that is being stopped waits for nothing. */
record WaitView(Sql sql) {
  private static final String STANDING =
      """
      WITH asked AS MATERIALIZED (
        SELECT * FROM muster_runs
        WHERE id = ANY (CAST(:runs AS bigint[])) AND scheduler = :scheduler AND finished_at IS NULL AND outcome IS NULL),
      jobs AS MATERIALIZED (
        SELECT j.name, j.paused AS job_paused, j.policies ->> 'window' AS daily_window, limits.*, members.*, active.*
        FROM muster_jobs j,
          LATERAL (SELECT (j.policies ->> 'max_running')::integer AS max_running,
                          (j.policies ->> 'max_per_node')::integer AS max_per_node,
                          (j.policies ->> 'max_per_database')::integer AS max_per_database) limits,
          LATERAL (SELECT count(*) AS nodes, sum(greatest(m.threads - m.running, 0)) AS free_threads
                   FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
                   WHERE o.scheduler = j.scheduler AND o.job = j.name
                     AND m.state <> 'draining' AND m.heartbeat_at + m.lease > now()) members,
          LATERAL (SELECT min(first) AS ahead, sum(n) AS job_running,
                          array_agg(database_name ORDER BY database_name)
                            FILTER (WHERE database_name IS NOT NULL AND n >= nullif(max_per_database, 0)) AS full_databases
                   FROM (SELECT t.database_name, min(r.id) AS first, count(t.id) AS n
                         FROM muster_runs r LEFT JOIN LATERAL (
                           SELECT id, database_name FROM muster_tasks
                           WHERE run_id + 0 = r.id AND state = 'running' AND kind = 'work' OFFSET 0) t ON true
                         WHERE r.scheduler = j.scheduler AND r.job = j.name AND r.finished_at IS NULL AND r.state <> 'waiting'
                         GROUP BY t.database_name) databases) active
        WHERE j.scheduler = :scheduler AND j.name = ANY (ARRAY(SELECT job FROM asked)))
      SELECT r.id, now() AS now, r.state = 'waiting' AS unstarted, r.paused, j.*,
             CASE WHEN r.number IS NULL AND r.due_at > now() THEN r.due_at END AS starts_at,
             (SELECT count(*) FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'running') AS running,
             next.due_at <= now() OR (SELECT id FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NULL
                                      ORDER BY id LIMIT 1) IS NOT NULL AS ready,
             CASE WHEN isfinite(next.due_at) AND next.due_at <> muster_held() THEN next.due_at END AS next_due,
             next.due_at = muster_held() AND r.graph IS NULL AS held,
             (SELECT outcome = 'failed' FROM muster_attempts WHERE run_id = r.id AND task_id = next.id
              ORDER BY token DESC LIMIT 1) AS next_is_retry
      FROM asked r JOIN jobs j ON j.name = r.job LEFT JOIN LATERAL (
        SELECT id, due_at FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NOT NULL
        ORDER BY due_at LIMIT 1) next ON true""";

  /** By the run's id. */
  Map<Long, Standing> of(List<Long> runs) {
    if (runs.isEmpty()) {
      return Map.of();
    }
    List<Standing> rows =
        sql.statement(ViewPlans.BY_INDEX, STANDING)
            .bind("runs", Columns.longs(runs, id -> id))
            .write(Rows.of(Standing.class));
    return rows.stream().collect(Collectors.toMap(Standing::id, row -> row));
  }
}
