package dev.muster.internal.admin;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.QueueIds;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Reads the {@link Standing} of open runs. One that is being stopped waits for nothing. */
record WaitView(Sql sql) {
  private static final String STANDING =
      """
      WITH asked AS MATERIALIZED (
        SELECT * FROM muster_runs
        WHERE id = ANY (CAST(:runs AS bigint[]) || ARRAY(SELECT id FROM muster_runs WHERE workflow_id = ANY (CAST(:runs AS bigint[]))))
          AND scheduler = :scheduler AND finished_at IS NULL AND outcome IS NULL),
      jobs AS MATERIALIZED (
        SELECT j.name, j.paused AS job_paused, j.policies ->> 'window' AS daily_window, limits.*, members.*, active.*,
               (SELECT extract(epoch FROM now()) - free_at FROM muster_rates
                WHERE scheduler = j.scheduler AND job = j.name AND group_name = '') AS since_rate_allowed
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
      SELECT r.id, r.job, r.workflow_id, now() AS now, r.state = 'waiting' AS unstarted, r.paused, j.*,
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

  // Each search is one part of a group's line in its index: failed, to be tried again, or new.
  private static final String PLACES =
      """
      WITH job AS MATERIALIZED (
        SELECT j.name, (j.policies ->> 'per_group')::integer AS most, j.policies -> 'hold' = 'true' AS hold
        FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job WHERE r.id = :run),
      busy AS MATERIALIZED (
        SELECT group_name, count(*) AS running, min(id) AS first FROM muster_tasks
        WHERE run_id + 0 = :run AND state = 'running' GROUP BY group_name)
      SELECT t.id, own.*, busy.running, line.failed_ahead,
             CASE WHEN own.most = 1 THEN coalesce(busy.first, line.retried, line.earlier) END AS ahead,
             (SELECT free_at > extract(epoch FROM now()) FROM muster_rates
              WHERE scheduler = :scheduler AND job = job.name AND group_name = t.group_name) AS paced
      FROM job, unnest(CAST(:ids AS bigint[])) page (id),
        LATERAL (SELECT id, token, due_at, group_name FROM muster_tasks
                 WHERE run_id = :run AND id = page.id AND group_name IS NOT NULL LIMIT 1) t
        LEFT JOIN busy ON busy.group_name = t.group_name,
        LATERAL (SELECT ascii(t.group_name) = 1 AS by_key, CASE WHEN ascii(t.group_name) = 1 THEN 1 ELSE job.most END AS most) own,
        LATERAL (
          SELECT min(id) FILTER (WHERE part = 0 AND job.hold AND own.most = 1 AND NOT own.by_key) AS failed_ahead,
                 min(id) FILTER (WHERE part = 1 AND t.token = 0) AS retried,
                 min(id) FILTER (WHERE part = 2 AND t.token = 0 AND id < t.id) AS earlier
          FROM generate_series(0, 2) part, LATERAL (
            (SELECT id FROM muster_tasks
             WHERE run_id + 0 = :run AND coalesce(group_name, database_name) COLLATE "C" = t.group_name AND state IN ('waiting', 'failed')
               AND CASE WHEN state = 'failed' THEN 0 WHEN token > 0 THEN 1 ELSE 2 END = part
               AND due_at <= CASE WHEN part < 2 THEN 'infinity' ELSE now() END
             ORDER BY due_at, id LIMIT 1)
            UNION ALL
            (SELECT id FROM muster_tasks
             WHERE run_id + 0 = :run AND coalesce(group_name, database_name) COLLATE "C" = t.group_name AND state IN ('waiting', 'failed')
               AND CASE WHEN state = 'failed' THEN 0 WHEN token > 0 THEN 1 ELSE 2 END = part AND due_at IS NULL
             ORDER BY due_at, id LIMIT 1)) heads) line""";

  /** By the task's id, for those of a queue's tasks that have a group or a key. */
  Map<Long, Standing.Place> places(long run, List<Long> tasks) {
    if (tasks.isEmpty() || !QueueIds.isQueue(run)) {
      return Map.of();
    }
    List<Standing.Place> rows =
        sql.statement(ViewPlans.BY_INDEX, PLACES)
            .bind("run", run)
            .bind("ids", Columns.longs(tasks, id -> id))
            .write(Rows.of(Standing.Place.class));
    return rows.stream().collect(Collectors.toMap(Standing.Place::id, row -> row));
  }

  /** By the run's id, with the open steps of those that are workflows. */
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
