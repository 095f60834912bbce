package dev.muster.internal.store.task;

import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.job.TaskSpec;
import java.util.List;

/**
 * The statements that obey a job's {@link Limits}: its claim, and a sweep's split. Each counts only
 * once it has the lock.
 */
public record LimitStore(Sql sql) {
  private static final String CLAIM =
      """
      WITH run AS MATERIALIZED (
        SELECT r.job, r.planned, m.name AS node, clock_timestamp() AS at
        FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job, muster_members m
        WHERE r.id = :run AND r.state IN ('planning', 'running') AND r.stopping_since IS NULL
          AND NOT r.paused AND (NOT j.paused OR r.outcome IS NOT NULL) AND m.id = :member AND m.state <> 'draining'
        FOR KEY SHARE OF m),
      running AS MATERIALIZED (
        SELECT t.database_name FROM muster_runs r, LATERAL (
          SELECT database_name FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'running' OFFSET 0) t
        WHERE r.scheduler = :scheduler AND r.job = (SELECT job FROM run) AND r.finished_at IS NULL),
      room AS MATERIALIZED (
        SELECT CASE WHEN NOT EXISTS (SELECT FROM run) THEN 0
                    WHEN :maxRunning = 2147483647 THEN :size
                    ELSE greatest(0, least(:size, :maxRunning - (SELECT count(*) FROM running))) END AS tasks,
               CASE WHEN :maxPerDatabase < 2147483647 THEN ARRAY(
                 SELECT database_name FROM running WHERE database_name IS NOT NULL
                 GROUP BY database_name HAVING count(*) >= :maxPerDatabase) END AS full_databases),
      due AS MATERIALIZED (
        SELECT ctid AS place, id, losses FROM muster_tasks
        WHERE run_id + 0 = :run AND state = 'waiting' AND due_at <= now() AND :takeDue
          AND (losses < 2 OR :takeTwiceLost)
          AND (:anyName OR kind <> 'work' OR name = ANY (:taskNames::text[]))
          AND (database_name = ANY ((SELECT full_databases FROM room)::text[])) IS NOT TRUE
        ORDER BY due_at LIMIT (SELECT tasks FROM room)
        FOR NO KEY UPDATE SKIP LOCKED),
      admitted AS MATERIALIZED ( -- a task once lost needs a free thread, and one twice lost goes alone
        SELECT place FROM (
          SELECT place, losses, count(*) FILTER (WHERE losses > 0) OVER w AS lost,
                 count(*) FILTER (WHERE losses > 1) OVER w AS twice
          FROM due WINDOW w AS (ORDER BY id)) d
        WHERE losses = 0 OR (lost <= :freeThreads AND (losses = 1 OR twice = 1))),
      fresh AS MATERIALIZED (
        SELECT ctid AS place FROM muster_tasks
        WHERE run_id + 0 = :run AND id > :cursor AND state = 'waiting' AND due_at IS NULL
          AND (:anyName OR name = ANY (:taskNames::text[]))
          AND (database_name = ANY ((SELECT full_databases FROM room)::text[])) IS NOT TRUE
        ORDER BY id
        LIMIT (SELECT CASE WHEN (SELECT planned FROM run) AND count(*) = (SELECT count(*) FROM admitted)
                           THEN (SELECT tasks FROM room) - count(*) ELSE 0 END FROM due)
        FOR NO KEY UPDATE SKIP LOCKED)
      UPDATE muster_tasks
      SET state = 'running', owner_id = :member, node = (SELECT node FROM run), token = token + 1,
          claimed_at = (SELECT at FROM run), heartbeat_at = (SELECT at FROM run)
      WHERE ctid = ANY (ARRAY(SELECT place FROM admitted UNION ALL SELECT place FROM fresh))
      RETURNING id, token, failures, losses, due_at IS NULL, nullif(kind, 'work'), name,
                database_name, schema_name, table_name, quoted_name,
                CASE WHEN octet_length(payload) <= 200 THEN payload END, payload IS NOT NULL""";

  /** One row if a thread in the cluster is idle, may take the job's tasks, and has none to take. */
  private static final String IDLE =
      """
      WITH running AS MATERIALIZED (
        SELECT r.job, t.owner_id, t.database_name FROM muster_runs r, LATERAL (
          SELECT owner_id, database_name FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'running' OFFSET 0) t
        WHERE r.scheduler = :scheduler AND r.finished_at IS NULL),
      idle AS (
        SELECT coalesce(sum(greatest(0, least(
                 m.threads - (SELECT count(*) FROM running WHERE owner_id = m.id),
                 :maxPerNode - (SELECT count(*) FROM running WHERE owner_id = m.id AND job = :job)))), 0)::bigint AS threads
        FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
        WHERE o.scheduler = :scheduler AND o.job = :job AND m.state <> 'draining'
          AND m.heartbeat_at > now() - 2.5 * m.heartbeat),
      full_databases AS (
        SELECT database_name FROM running WHERE job = :job AND database_name IS NOT NULL
        GROUP BY database_name HAVING count(*) >= :maxPerDatabase),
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
               < least((SELECT threads FROM idle), :maxRunning - (SELECT count(*) FROM running WHERE job = :job))
         AND (SELECT count(*) FROM waiting WHERE database_name = :database)
               + (SELECT count(*) FROM running WHERE job = :job AND database_name = :database) < :maxPerDatabase AS room""";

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

  public List<ClaimStore.Claimed> claim(long member, ClaimStore.Request request, Limits limits) {
    SqlCall call = limits.bindTo(sql.statement(SqlCall.BY_INDEX, CLAIM));
    return ClaimStore.take(
        limits.spanCluster() ? call.first(SchedulerLock.TAKE) : call, member, request);
  }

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
