package dev.muster.internal.store.run;

import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.util.Collection;
import java.util.List;

/**
 * The one way in which runs start. A change that can give a waiting run its turn goes through here:
 * the lock, the change and the start are one round trip. A run gets its number as it starts, so
 * numbers have no gaps.
 */
public record RunStarts(Sql sql) {
  /**
   * Starts the waiting runs of some jobs whose turn has come: with the job's fixed list of tasks if
   * it has one, and otherwise with a planning task.
   */
  private static final String START =
      """
      WITH open AS MATERIALIZED (
        SELECT r.* FROM (SELECT unnest(:startJobs) AS job UNION SELECT job FROM muster_runs WHERE id = :startRun) j, LATERAL (
          SELECT id, job, state, cause, number, due_at, paused, backfill
          FROM muster_runs WHERE scheduler = :scheduler AND job = j.job AND finished_at IS NULL AND workflow_id IS NULL OFFSET 0) r),
      ready AS (
        SELECT r.*, j.overlap, j.last_number, j.policies -> 'tasks' AS tasks,
               (j.policies ->> 'deadline_ms')::bigint * interval '1 millisecond' AS deadline,
               row_number() OVER (PARTITION BY r.job, r.backfill IS NULL ORDER BY r.due_at, r.id) AS place,
               bool_or(r.backfill IS NULL) OVER (PARTITION BY r.job) AS own_waits
        FROM (SELECT *, count(*) FILTER (WHERE state <> 'waiting') OVER w AS active,
                     count(backfill) FILTER (WHERE state <> 'waiting') OVER w AS filling,
                     min(id) FILTER (WHERE state <> 'waiting' AND backfill IS NULL) OVER w AS oldest
              FROM open WINDOW w AS (PARTITION BY job)) r, LATERAL (
          SELECT * FROM muster_jobs j WHERE scheduler = :scheduler AND name = r.job AND NOT paused AND (
            SELECT true FROM muster_member_jobs o WHERE o.scheduler = :scheduler AND o.job = j.name
              AND (SELECT state FROM muster_members WHERE id = o.member_id) <> 'draining' LIMIT 1) OFFSET 0) j
        WHERE r.state = 'waiting' AND (r.due_at <= clock_timestamp() OR r.number IS NOT NULL) AND NOT r.paused),
      starting AS (
        SELECT id, job, deadline, tasks, number IS NULL AS new,
               last_number + count(*) FILTER (WHERE number IS NULL) OVER (PARTITION BY job ORDER BY due_at, id) AS number
        FROM ready
        WHERE CASE -- backfilled runs go beside each other up to their limit, and give way to the job's own
          WHEN backfill IS NOT NULL THEN filling + place <= backfill AND (overlap = 'allow' OR active = filling AND NOT own_waits)
          WHEN overlap <> 'allow' THEN place = 1 AND active = 0
          ELSE active - filling + place <= 100
               AND (cause IN ('schedule', 'trigger') OR (place = 1 AND coalesce(oldest > id, true))) END),
      numbered AS (
        UPDATE muster_jobs j SET last_number = s.number
        FROM (SELECT job, max(number) AS number FROM starting GROUP BY job) s,
             LATERAL (SELECT ctid AS place FROM muster_jobs WHERE scheduler = :scheduler AND name = s.job OFFSET 0) found
        WHERE j.ctid = found.place),
      started AS (
        UPDATE muster_runs r
        SET state = CASE WHEN r.planned OR s.new AND s.tasks IS NOT NULL THEN 'running' ELSE 'planning' END,
            planned = r.planned OR s.new AND s.tasks IS NOT NULL, number = coalesce(r.number, s.number),
            started_at = coalesce(r.started_at, clock_timestamp()), deadline_at = now() + s.deadline
        FROM starting s, LATERAL (SELECT ctid AS place FROM muster_runs WHERE id = s.id OFFSET 0) found
        WHERE r.ctid = found.place),
      tasks AS (
        INSERT INTO muster_tasks (run_id, arrived, kind, name, due_at)
        SELECT s.id, NULL, CASE WHEN s.tasks IS NULL THEN 'plan' ELSE 'work' END, coalesce(t.name, '(plan)'),
               CASE WHEN s.tasks IS NULL THEN now() END
        FROM starting s LEFT JOIN LATERAL jsonb_array_elements_text(s.tasks) WITH ORDINALITY t (name, n) ON true
        WHERE s.new ORDER BY s.id, t.n)
      SELECT pg_notify(:channel, 'work') FROM starting LIMIT 1""";

  /** Makes the change under the scheduler's lock, and then starts the jobs' runs. */
  public SqlCall after(Collection<String> jobs, String... change) {
    return around(SchedulerLock.TAKE, jobs, change);
  }

  /** As {@link #after}, for the job of that run. */
  SqlCall after(long run, String... change) {
    return after(List.of(), change).bind("startRun", run);
  }

  /** As {@link #after}, if the term is current. */
  SqlCall afterLeaders(long term, Collection<String> jobs, String... change) {
    return around(SchedulerLock.TAKE_AS_LEADER, jobs, change).bind("term", term);
  }

  private SqlCall around(String lock, Collection<String> jobs, String... change) {
    return sql.statement(lock, SqlCall.BY_INDEX)
        .then(change)
        .then(START)
        .bind("startJobs", jobs.toArray(String[]::new))
        .bind("startRun", 0L);
  }
}
