package dev.muster.internal.store.run;

import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Takes back what was stored while the database's clock was far ahead. It goes by times that are
 * only ever written as "now": one that lies past {@code :bound} was written by a wrong clock.
 */
public record RewindStore(Sql sql) {
  /** A step back of up to this long is waited out, so that it doubles no firing. */
  public static final Duration SMALL_STEP = Duration.ofHours(1);

  // As for a changed schedule, the next pass works out the first firing after scheduled_at. That is
  // the last true one, so the misfire policy covers those that the silence swallowed.
  private static final String JOBS =
      """
      WITH rewound AS (
        UPDATE muster_jobs j
        SET fired_schedule = NULL, next_fire_at = NULL,
            scheduled_at = least(now(), greatest(scheduled_at, pruned_through, (
              SELECT max(firing) FROM muster_runs
              WHERE scheduler = :scheduler AND job = j.name AND firing <= now() AND cause IN ('schedule', 'catch_up')))),
            pruned_through = CASE WHEN pruned_through > :bound THEN now() ELSE pruned_through END,
            last_finish_at = CASE WHEN last_finish_at > :bound THEN now() ELSE last_finish_at END,
            last_success_at = CASE WHEN last_success_at > :bound THEN now() ELSE last_success_at END
        WHERE scheduler = :scheduler AND greatest(scheduled_at, pruned_through, last_finish_at, last_success_at, (
          SELECT max(firing) FROM muster_runs
          WHERE scheduler = :scheduler AND job = j.name AND firing > :bound AND cause IN ('schedule', 'catch_up'))) > :bound
        RETURNING name),
      early AS MATERIALIZED (
        SELECT r.id, r.number IS NULL AND r.state IN ('waiting', 'skipped') AS unused
        FROM rewound j JOIN muster_runs r ON r.scheduler = :scheduler AND r.job = j.name
        WHERE r.firing > :bound AND r.cause IN ('schedule', 'catch_up')),
      dropped AS (DELETE FROM muster_runs WHERE id = ANY (ARRAY(SELECT id FROM early WHERE unused))),
      -- A run that began keeps its fire time in due_at, and leaves the firing to the real one.
      released AS (
        UPDATE muster_runs SET firing = NULL, reason = coalesce(reason, 'it fired while the database''s clock was ahead')
        WHERE id = ANY (ARRAY(SELECT id FROM early WHERE NOT unused)))
      SELECT name FROM rewound ORDER BY name LIMIT 10""";

  // A run that was asked for "now" is due at about the time that it was created.
  private static final String OPEN_RUNS =
      """
      UPDATE muster_runs
      SET due_at = CASE WHEN number IS NULL AND cause IN ('trigger', 'call') AND created_at > :bound
                         AND due_at BETWEEN created_at AND created_at + interval '1 minute' THEN now() ELSE due_at END,
          created_at = least(created_at, now()),
          deadline_at = CASE WHEN started_at > :bound THEN now() + (deadline_at - started_at) ELSE deadline_at END,
          started_at = CASE WHEN started_at > :bound THEN now() ELSE started_at END
      WHERE scheduler = :scheduler AND finished_at IS NULL AND greatest(created_at, started_at) > :bound""";

  private static final String CLOSED_RUNS =
      """
      UPDATE muster_runs
      SET finished_at = now(), created_at = least(created_at, now()),
          started_at = CASE WHEN started_at > now() THEN now() ELSE started_at END
      WHERE scheduler = :scheduler AND finished_at > :bound""";

  // A delay counts from the end of the last attempt. A task that has none was due at once.
  private static final String WAITING_TASKS =
      """
      WITH late AS MATERIALIZED (
        SELECT t.* FROM muster_runs r, LATERAL (
          SELECT t.ctid AS place, t.run_id, t.id, t.token, coalesce(t.due_at - a.ended_at, '0') AS delay
          FROM muster_tasks t LEFT JOIN LATERAL (
            SELECT ended_at FROM muster_attempts
            WHERE run_id = t.run_id AND task_id = t.id AND token = t.token
              AND outcome <> 'cancelled' AND (outcome <> 'failed' OR t.failures > 0) OFFSET 0) a ON true
          WHERE t.run_id + 0 = r.id AND t.state = 'waiting' AND t.due_at > :bound AND t.due_at <> muster_held()
            AND coalesce(a.ended_at > :bound AND a.ended_at <= t.due_at, t.token > 0 OR t.kind IN ('plan', 'finish'))
          FOR NO KEY UPDATE OF t SKIP LOCKED) t
        WHERE r.scheduler = :scheduler AND r.finished_at IS NULL),
      attempts AS (
        UPDATE muster_attempts a SET ended_at = now(), started_at = least(started_at, now()) FROM late
        WHERE a.run_id = late.run_id AND a.task_id = late.id AND a.token = late.token AND a.ended_at > :bound),
      moved AS (UPDATE muster_tasks t SET due_at = now() + late.delay, arrived = pg_current_xact_id() FROM late WHERE t.ctid = late.place)
      SELECT pg_notify(:channel, 'work') FROM late LIMIT 1""";

  // Or a task that hangs would not be found stalled.
  private static final String RUNNING_TASKS =
      """
      WITH running AS MATERIALIZED (
        SELECT t.* FROM muster_runs r, LATERAL (
          SELECT ctid AS place, run_id, id, heartbeat_at FROM muster_tasks
          WHERE run_id + 0 = r.id AND state = 'running' OFFSET 0) t
        WHERE r.scheduler = :scheduler AND r.finished_at IS NULL),
      reports AS (
        UPDATE muster_reports SET reported_at = now() WHERE ctid = ANY (ARRAY(
          SELECT p.place FROM running t, LATERAL (
            SELECT ctid AS place FROM muster_reports WHERE run_id = t.run_id AND task_id = t.id AND reported_at > :bound
            FOR NO KEY UPDATE SKIP LOCKED) p)))
      UPDATE muster_tasks SET heartbeat_at = now(), claimed_at = now() WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM muster_tasks WHERE ctid = ANY (ARRAY(SELECT place FROM running WHERE heartbeat_at > :bound))
        FOR NO KEY UPDATE SKIP LOCKED))""";

  // Or their definitions would win over those of every node that joins later.
  private static final String MEMBERS =
      """
      UPDATE muster_members SET joined_at = now() WHERE id = ANY (ARRAY(
        SELECT id FROM muster_members WHERE scheduler = :scheduler AND joined_at > :bound FOR NO KEY UPDATE SKIP LOCKED))""";

  /** Returns the first few jobs that were rewound, or nothing if the term is over. */
  public Optional<List<String>> rewind(long term, Instant bound) {
    return sql.statement(
            SchedulerLock.TAKE_AS_LEADER,
            SqlCall.BY_INDEX,
            MEMBERS,
            OPEN_RUNS,
            CLOSED_RUNS,
            WAITING_TASKS,
            RUNNING_TASKS,
            JOBS)
        .bind("term", term)
        .bind("bound", bound)
        .writeIfOwner(row -> row.getString(1));
  }
}
