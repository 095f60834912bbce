package dev.muster.internal.store.task;

import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.job.TaskSpec;
import java.util.List;

/** Splits a sweep's range for an idle thread, within its job's {@link Limits}. */
public record SplitStore(Sql sql) {
  /** One row if a thread in the cluster is idle, may take the job's tasks, and has none to take. */
  private static final String IDLE =
      """
      WITH running AS MATERIALIZED (
        SELECT t.* FROM muster_runs r, LATERAL (
          SELECT owner_id, database_name FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'running' OFFSET 0) t
        WHERE r.scheduler = :scheduler AND r.job = :job AND r.finished_at IS NULL AND r.state <> 'waiting'),
      -- Other jobs' tasks are not counted. If there can be any, the load in a member's last heartbeat stands for them.
      others AS MATERIALIZED (
        SELECT count(*) = 100 OR bool_or(job <> :job AND state <> 'waiting') AS may_run FROM (
          SELECT job, state FROM muster_runs WHERE scheduler = :scheduler AND finished_at IS NULL LIMIT 100) few),
      idle AS (
        SELECT coalesce(sum(greatest(0, least(
                 least(m.threads, :maxPerNode) - (SELECT count(*) FROM running WHERE owner_id = m.id),
                 m.threads - CASE WHEN (SELECT may_run FROM others) THEN m.running ELSE 0 END))), 0)::bigint AS threads
        FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
        WHERE o.scheduler = :scheduler AND o.job = :job AND m.state <> 'draining'
          AND m.heartbeat_at > now() - 2.5 * m.heartbeat),
      full_databases AS (
        SELECT database_name FROM running WHERE database_name IS NOT NULL
        GROUP BY database_name HAVING count(*) >= coalesce((SELECT max_batches FROM muster_sweep_limits WHERE run_id = :run), :maxPerGroup)),
      waiting AS MATERIALIZED (
        (SELECT database_name FROM muster_tasks WHERE run_id + 0 = :run AND state = 'waiting' AND due_at IS NULL
           AND database_name NOT IN (SELECT database_name FROM full_databases) LIMIT (SELECT threads FROM idle))
        UNION ALL
        (SELECT database_name FROM muster_tasks WHERE run_id + 0 = :run AND state = 'waiting' AND due_at <= now()
           AND database_name NOT IN (SELECT database_name FROM full_databases) LIMIT (SELECT threads FROM idle)))
      """;

  private static final String HAS_ROOM =
      """
      SELECT (SELECT count(*) FROM waiting)
               < least((SELECT threads FROM idle), :maxRunning - (SELECT count(*) FROM running))
         AND (SELECT count(*) FROM waiting WHERE database_name = :database)
               + (SELECT count(*) FROM running WHERE database_name = :database)
               < coalesce((SELECT max_batches FROM muster_sweep_limits WHERE run_id = :run), :maxPerGroup) AS room""";

  private static final String ROOM = IDLE + HAS_ROOM;

  private static final String SPLIT =
      IDLE
          + ", room AS ("
          + HAS_ROOM
          + """
          ),
          narrowed AS (
            UPDATE muster_tasks SET payload = :payload
            WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL AND (SELECT room FROM room)
            RETURNING 1),
          added AS (
            INSERT INTO muster_tasks (run_id, name, payload, database_name, schema_name, table_name, quoted_name)
            SELECT :run, n.* FROM narrowed, unnest(:names, :payloads, :databases, :schemas, :tables, :quoted) n
            RETURNING 1)
          SELECT pg_notify(:channel, 'work') FROM added""";

  /** Whether an idle thread could claim one more task of the run on that database. */
  public boolean hasRoom(long run, Limits limits, String database) {
    return limits
        .bindTo(sql.statement(ROOM))
        .bind("run", run)
        .bind("database", database)
        .readByIndex(row -> row.getBoolean(1))
        .get(0);
  }

  /** Narrows a task and queues the rest, if there is room. False if not, or if it is lost. */
  public boolean split(ClaimKey key, Limits limits, String payload, TaskSpec rest) {
    SqlCall call = limits.bindTo(sql.statement(SchedulerLock.TAKE, SqlCall.BY_INDEX, SPLIT));
    return NewTask.bindAll(key.bindTo(call), List.of(NewTask.work(rest)))
        .bind("database", rest.database().orElse(""))
        .bind("payload", payload)
        .write();
  }
}
