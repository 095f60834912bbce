package dev.muster.internal.store.run;

import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;

/** The leader's writes that stop a run early. It closes once its tasks have ended. */
public record StoppingStore(Sql sql) {
  // A run whose work is done is spared, so that a leader who comes late does not fail it.
  private static final String STOP =
      """
      WITH stopped AS (
        UPDATE muster_runs r SET outcome = 'failed', reason = why.reason, stopping_since = now(), paused = false
        FROM muster_runs o, LATERAL (SELECT CASE
          WHEN NOT o.planned AND (SELECT state FROM muster_tasks WHERE run_id = o.id ORDER BY id LIMIT 1) = 'failed'
            THEN 'its planning failed'
          WHEN o.deadline_at <= now() AND coalesce(
            (SELECT id FROM muster_tasks WHERE run_id + 0 = o.id AND state = 'waiting' AND due_at IS NULL ORDER BY id DESC LIMIT 1),
            (SELECT id FROM muster_tasks WHERE run_id + 0 = o.id AND state = 'waiting' AND due_at IS NOT NULL LIMIT 1),
            (SELECT id FROM muster_tasks WHERE run_id + 0 = o.id AND state = 'running' LIMIT 1)) IS NOT NULL
            THEN 'its deadline passed' END AS reason OFFSET 0) why
        WHERE o.scheduler = :scheduler AND o.finished_at IS NULL AND o.state <> 'waiting' AND o.outcome IS NULL
          AND NOT o.finishing AND why.reason IS NOT NULL AND r.id = o.id
        RETURNING 1)
      SELECT pg_notify(:channel, 'work'), pg_notify(:channel, 'duty') FROM stopped LIMIT 1""";

  private static final String CANCEL_TASKS =
      """
      WITH stopping AS MATERIALIZED (
        SELECT id FROM muster_runs WHERE scheduler = :scheduler AND finished_at IS NULL AND stopping_since IS NOT NULL),
      cancelled AS (
        UPDATE muster_tasks SET state = 'cancelled', finished_at = now()
        WHERE ctid = ANY (ARRAY(
          SELECT t.place FROM stopping r, LATERAL (
            SELECT ctid AS place FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NULL
            LIMIT 5000 FOR NO KEY UPDATE SKIP LOCKED) t
          UNION ALL
          SELECT t.place FROM stopping r, LATERAL (
            SELECT ctid AS place FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NOT NULL
            LIMIT 5000 FOR NO KEY UPDATE SKIP LOCKED) t
          LIMIT 5000))
        RETURNING 1)
      SELECT count(*) FROM cancelled""";

  /** Stops the runs whose planning has failed or whose deadline has passed. */
  public void stopFailed(long term) {
    sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, STOP)
        .bind("term", term)
        .writeIfOwner();
  }

  /** Cancels a batch of the waiting tasks of stopping runs. Returns how many. */
  public long cancelTasks(long term) {
    return sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, CANCEL_TASKS)
        .bind("term", term)
        .writeIfOwner(row -> row.getLong(1))
        .map(rows -> rows.get(0))
        .orElse(0L);
  }
}
