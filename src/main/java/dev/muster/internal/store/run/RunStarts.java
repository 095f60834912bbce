package dev.muster.internal.store.run;

import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;

/**
 * The one way in which runs start. A change that can give a waiting run its turn goes through here:
 * the lock, the change and the start are one round trip. A run gets its number as it starts, so
 * numbers have no gaps.
 */
public record RunStarts(Sql sql) {
  /** Starts every waiting run whose turn has come, with its planning task. */
  private static final String START =
      """
      WITH open AS MATERIALIZED (
        SELECT id, job, state, cause, number, due_at, paused
        FROM muster_runs WHERE scheduler = :scheduler AND finished_at IS NULL),
      active AS (SELECT job, count(*) AS runs, min(id) AS oldest FROM open WHERE state <> 'waiting' GROUP BY job),
      ready AS (
        SELECT r.id, r.job, r.cause, r.number, j.overlap, j.last_number, a.oldest, coalesce(a.runs, 0) AS active,
               (j.policies ->> 'deadline_ms')::bigint * interval '1 millisecond' AS deadline,
               row_number() OVER (PARTITION BY r.job ORDER BY r.due_at, r.id) AS place
        FROM open r JOIN muster_jobs j ON j.scheduler = :scheduler AND j.name = r.job
        LEFT JOIN active a ON a.job = r.job
        WHERE r.state = 'waiting' AND (r.due_at <= clock_timestamp() OR r.number IS NOT NULL)
          AND NOT r.paused AND NOT j.paused
          AND EXISTS (SELECT FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
                      WHERE o.scheduler = :scheduler AND o.job = r.job AND m.state <> 'draining')),
      starting AS (
        SELECT id, job, deadline, number IS NULL AS new,
               last_number + count(*) FILTER (WHERE number IS NULL) OVER (PARTITION BY job ORDER BY place) AS number
        FROM ready
        WHERE (place = 1 AND active = 0)
           OR (overlap = 'allow' AND active + place <= 100
               AND (cause IN ('schedule', 'trigger') OR (place = 1 AND oldest > id)))),
      numbered AS (
        UPDATE muster_jobs j SET last_number = s.number
        FROM (SELECT job, max(number) AS number FROM starting GROUP BY job) s
        WHERE j.scheduler = :scheduler AND j.name = s.job),
      started AS (
        UPDATE muster_runs r
        SET state = CASE WHEN r.planned THEN 'running' ELSE 'planning' END, number = coalesce(r.number, s.number),
            started_at = coalesce(r.started_at, clock_timestamp()), deadline_at = now() + s.deadline
        FROM starting s WHERE r.id = s.id),
      plans AS (
        INSERT INTO muster_tasks (run_id, kind, name, due_at) SELECT id, 'plan', '(plan)', now() FROM starting WHERE new)
      SELECT pg_notify(:channel, 'work') FROM starting LIMIT 1""";

  /**
   * Runs that closed are read by this time after the commit, as a long reply to a frozen node would
   * keep the lock held.
   */
  private static final String CLOSING_TIME =
      "SELECT finished_at FROM muster_runs WHERE scheduler = :scheduler AND finished_at = now() LIMIT 1";

  /** Makes the change under the scheduler's lock, and then starts runs. */
  public SqlCall after(String... change) {
    return around(SchedulerLock.TAKE, change);
  }

  /** As {@link #after}, if the term is current. Its row is when it closed or skipped runs. */
  SqlCall afterLeaders(long term, String... change) {
    return around(SchedulerLock.TAKE_AS_LEADER, change).then(CLOSING_TIME).bind("term", term);
  }

  private SqlCall around(String lock, String... change) {
    return sql.statement(lock).then(change).then(START);
  }
}
