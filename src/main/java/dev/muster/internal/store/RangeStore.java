package dev.muster.internal.store;

import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.Job;
import dev.muster.job.TaskSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** What a sweep writes to Muster's database: splits, bad rows and its rate limit. */
public final class RangeStore {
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

  private static final String RECORD_BAD_ROWS =
      """
      INSERT INTO muster_bad_rows (run_id, task_id, key, error)
      SELECT :run, :task, b.key, b.error FROM unnest(:keys, :errors) b (key, error)
      WHERE EXISTS (SELECT FROM muster_tasks
                    WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL FOR SHARE)
      ON CONFLICT DO NOTHING""";

  // Each task books a second at most, so an hour's queue is the work of a clock that was ahead.
  private static final String RESERVE =
      """
      INSERT INTO muster_throttles AS t (run_id, database_name, free_at)
      VALUES (:run, :database, now() + :micros * interval '1 microsecond')
      ON CONFLICT (run_id, database_name)
      DO UPDATE SET free_at = CASE WHEN t.free_at BETWEEN now() AND now() + interval '1 hour' THEN t.free_at ELSE now() END
                              + :micros * interval '1 microsecond'
      RETURNING extract(epoch FROM free_at - now()) - :micros / 1e6 AS wait""";

  private final Sql sql;

  public RangeStore(Sql sql) {
    this.sql = sql;
  }

  /** Whether an idle thread could claim one more task of the run on that database. */
  public boolean hasRoom(long run, Job job, String database) {
    return limits(sql.statement(SqlCall.BY_INDEX, ROOM), job, database)
        .bind("run", run)
        .write(row -> row.getBoolean(1))
        .get(0);
  }

  /**
   * Narrows a task and queues the rest, if there is room. False if not, or if the claim is lost.
   */
  public boolean split(ClaimKey key, Job job, String payload, TaskSpec rest) {
    SqlCall call =
        limits(
            sql.statement(SchedulerStore.LOCK, SqlCall.BY_INDEX, SPLIT),
            job,
            rest.database().orElse(""));
    return !NewTask.bindAll(key.bindTo(call), List.of(NewTask.work(rest)))
        .bind("payload", payload)
        .write(row -> true)
        .isEmpty();
  }

  public void recordBadRows(ClaimKey key, Map<String, String> errorsByKey) {
    key.bindTo(sql.statement(RECORD_BAD_ROWS))
        .bind("keys", errorsByKey.keySet().toArray(String[]::new))
        .bind(
            "errors",
            Columns.strings(
                errorsByKey.values(), error -> Texts.oneLine(Texts.cut(error, Errors.MAX_SUMMARY))))
        .write();
  }

  public long badRows(long run) {
    return sql.statement("SELECT count(*) FROM muster_bad_rows WHERE run_id = :run")
        .bind("run", run)
        .read(row -> row.getLong(1))
        .get(0);
  }

  /** Books the time that some rows cost, and returns how long it is until that time begins. */
  public Duration reserve(long run, String database, Duration cost) {
    return sql.statement(RESERVE)
        .bind("run", run)
        .bind("database", database)
        .bind("micros", cost.toNanos() / 1_000)
        .write(row -> Columns.seconds(row, "wait"))
        .get(0);
  }

  private static SqlCall limits(SqlCall call, Job job, String database) {
    return call.bind("job", job.name())
        .bind("database", database)
        .bind("maxRunning", job.maxRunning().orElse(Integer.MAX_VALUE))
        .bind("maxPerNode", job.maxRunningPerNode().orElse(Integer.MAX_VALUE))
        .bind("maxPerDatabase", job.maxRunningPerDatabase().orElse(Integer.MAX_VALUE));
  }
}
