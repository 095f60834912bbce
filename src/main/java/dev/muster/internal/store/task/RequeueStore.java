package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Frees tasks that their owners will not finish. */
public record RequeueStore(Sql sql) {
  /** A task that has lost this many owners fails: it may be what kills them. */
  public static final int MAX_LOSSES = 5;

  public static final String REQUEUE =
      """
      WITH lost AS MATERIALIZED (
        SELECT t.*, CASE WHEN t.alive THEN 'it showed no progress within the stall timeout on node '
                                ELSE 'its owner died: node ' END || t.node AS why
        FROM (SELECT id, job FROM muster_runs WHERE id = ANY (:runs) UNION ALL
              SELECT id, job FROM muster_runs WHERE :onlyOwner <> 0 AND scheduler = :scheduler AND finished_at IS NULL) r,
        LATERAL (SELECT now() - (policies ->> 'stall_ms')::bigint * interval '1 millisecond' AS since
                 FROM muster_jobs WHERE scheduler = :scheduler AND name = r.job OFFSET 0) stall,
        LATERAL (
          SELECT t.ctid AS place, t.run_id, t.id, t.token, t.node, t.claimed_at,
                 t.owner_id IN (SELECT id FROM muster_members) AS alive
          FROM muster_tasks t
          WHERE t.run_id + 0 = r.id AND t.state = 'running' AND :onlyOwner IN (0, t.owner_id)
            AND (t.owner_id NOT IN (SELECT id FROM muster_members)
              OR (t.heartbeat_at < stall.since AND coalesce(
                   (SELECT reported_at < stall.since FROM muster_reports WHERE run_id = t.run_id AND task_id = t.id), true)))
          FOR NO KEY UPDATE SKIP LOCKED) t),
      freed AS (
        UPDATE muster_tasks t
        SET owner_id = NULL, losses = t.losses + 1, due_at = now(), arrived = pg_current_xact_id(),
            state = CASE WHEN t.losses + 1 < %1$s THEN 'waiting' ELSE 'failed' END,
            finished_at = CASE WHEN t.losses + 1 >= %1$s THEN now() END,
            error = CASE WHEN t.losses + 1 < %1$s THEN t.error
                         ELSE 'lost %1$s times, so it may be what kills or hangs its nodes; the last time, ' || lost.why END
        FROM lost WHERE t.ctid = lost.place
        RETURNING lost.*),
      recorded AS (
        INSERT INTO muster_attempts (run_id, task_id, token, node, outcome, started_at, error)
        SELECT run_id, id, token, node, 'lost', claimed_at, why FROM freed)
      SELECT now() AS at, min(run_id) AS first_run, max(run_id) AS last_run, min(id) AS first_task, max(id) AS last_task,
             pg_notify(:channel, 'work')
      FROM freed HAVING count(*) > 0"""
          .formatted(MAX_LOSSES);

  // Read after the commit, as a long reply to a frozen node would keep the lock held.
  private static final String FREED =
      """
      SELECT r.job, a.run_id, t.name AS task, a.node, a.error AS why, t.state = 'failed' AND t.token = a.token AS failed,
             extract(epoch FROM a.ended_at - a.started_at) AS held
      FROM muster_runs r, LATERAL (
        SELECT * FROM muster_attempts
        WHERE run_id = r.id AND task_id BETWEEN :firstTask AND :lastTask AND ended_at = :at AND outcome = 'lost' OFFSET 0) a,
      LATERAL (SELECT name, state, token FROM muster_tasks WHERE run_id = a.run_id AND id = a.task_id OFFSET 0) t
      WHERE r.scheduler = :scheduler AND r.id BETWEEN :firstRun AND :lastRun""";

  public static final String HAND_BACK =
      """
      WITH mine AS MATERIALIZED (
        SELECT t.* FROM muster_runs r, LATERAL (
          SELECT ctid AS place, id, token FROM muster_tasks
          WHERE run_id + 0 = r.id AND state = 'running' AND owner_id = :member OFFSET 0) t
        WHERE r.scheduler = :scheduler AND r.finished_at IS NULL),
      freed AS (
        UPDATE muster_tasks SET state = 'waiting', owner_id = NULL, due_at = now(), arrived = pg_current_xact_id()
        WHERE ctid = ANY (ARRAY(
          SELECT ctid FROM muster_tasks
          WHERE ctid = ANY (ARRAY(SELECT place FROM mine WHERE (id, token) NOT IN (SELECT * FROM unnest(:heldIds, :heldTokens))))
            AND owner_id = :member
          FOR NO KEY UPDATE SKIP LOCKED))
        RETURNING id)
      SELECT pg_notify(:channel, 'work') FROM freed LIMIT 1""";

  private static final String TAKEN =
      """
      SELECT n FROM unnest(:runs, :tasks, :tokens) WITH ORDINALITY c (run_id, id, token, n)
      WHERE (SELECT token = c.token AND owner_id IS NOT NULL FROM muster_tasks WHERE run_id = c.run_id AND id = c.id) IS NOT TRUE""";

  // A minute's margin covers a claim that has yet to commit, and a small step of the clock.
  private static final String INSPECT =
      """
      SELECT q.id AS run_id, least(t.oldest, now() - interval '1 minute') AS claimed_from,
             extract(epoch FROM CASE WHEN t.orphaned THEN '0' ELSE coalesce(t.quietest - now(), '0') + coalesce(j.stall, '1 minute') END)
               AS safe_for
      FROM unnest(:runs, :claimedFroms::timestamptz[]) q (id, claimed_from), LATERAL (
        SELECT (SELECT (policies ->> 'stall_ms')::bigint * interval '1 millisecond' FROM muster_jobs
                WHERE scheduler = r.scheduler AND name = r.job) AS stall
        FROM muster_runs r WHERE id = q.id OFFSET 0) j, LATERAL (
        SELECT min(claimed_at) AS oldest, bool_or(owner_id NOT IN (SELECT id FROM muster_members)) AS orphaned,
               min(greatest(heartbeat_at, (SELECT reported_at FROM muster_reports WHERE run_id = t.run_id AND task_id = t.id))) AS quietest
        FROM muster_tasks t WHERE run_id + 0 = q.id AND state = 'running' AND claimed_at >= q.claimed_from) t""";

  /**
   * How a run's running tasks stand.
   *
   * @param claimedFrom none of them was claimed before this, and none will be
   * @param safeFor how long until one can be hung; not positive if one is hung or has no owner
   */
  public record Inspection(long runId, Instant claimedFrom, Duration safeFor) {}

  /** When one write freed tasks, and the ids between which they lie. */
  public record Stroke(Instant at, long firstRun, long lastRun, long firstTask, long lastTask) {}

  /** A task that lost its owner. */
  public record Requeued(
      String job,
      long runId,
      String task,
      String node,
      String why,
      boolean failed,
      Duration held) {}

  /** Looks at each run's tasks that were claimed at its time or later. It takes no lock. */
  public List<Inspection> inspect(Map<Long, Instant> claimedFrom) {
    return sql.statement(INSPECT)
        .bind("runs", Columns.longs(claimedFrom.keySet(), id -> id))
        .bind("claimedFroms", Columns.strings(claimedFrom.values(), time -> time))
        .readByIndex(Rows.of(Inspection.class));
  }

  /** Frees, at one stroke, the runs' tasks whose owner is not a member or that are hung. */
  public Optional<List<Requeued>> requeue(long term, Collection<Long> runs) {
    return sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, REQUEUE)
        .bind("term", term)
        .bind("runs", Columns.longs(runs, id -> id))
        .bind("onlyOwner", 0L)
        .writeIfOwner(Rows.of(Stroke.class))
        .map(this::freedBy);
  }

  /** Hands back the tasks that name the member but that it does not hold, as after a lost reply. */
  public void handBack(long member, List<ClaimKey> held) {
    sql.statement(SqlCall.BY_INDEX, HAND_BACK)
        .bind("member", member)
        .bind("heldIds", Columns.longs(held, ClaimKey::id))
        .bind("heldTokens", Columns.longs(held, ClaimKey::token))
        .write();
  }

  /** Those of the claims that are no longer current. */
  public List<ClaimKey> taken(List<ClaimKey> held) {
    return ClaimKey.bindAll(sql.statement(TAKEN), held, key -> key)
        .readByIndex(row -> held.get(row.getInt(1) - 1));
  }

  public List<Requeued> freedBy(List<Stroke> strokes) {
    return strokes.stream()
        .flatMap(
            stroke ->
                sql
                    .statement(FREED)
                    .bind("at", stroke.at())
                    .bind("firstRun", stroke.firstRun())
                    .bind("lastRun", stroke.lastRun())
                    .bind("firstTask", stroke.firstTask())
                    .bind("lastTask", stroke.lastTask())
                    .readByIndex(Rows.of(Requeued.class))
                    .stream())
        .toList();
  }
}
