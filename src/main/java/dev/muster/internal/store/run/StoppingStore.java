package dev.muster.internal.store.run;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.store.task.BacklogStore;
import java.time.Instant;
import java.util.Collection;
import java.util.List;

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
        WHERE o.id = ANY (:runs) AND o.state IN ('planning', 'running') AND o.outcome IS NULL
          AND NOT o.finishing AND why.reason IS NOT NULL AND r.ctid = o.ctid
        RETURNING 1)
      SELECT pg_notify(:channel, 'work'), pg_notify(:channel, 'duty') FROM stopped LIMIT 1""";

  private static final String CANCEL_TASKS =
      """
      WITH stopping AS MATERIALIZED (
        SELECT q.* FROM unnest(:runs, :afters, :dueFroms::timestamptz[]) q (id, after, due_from)
        WHERE (SELECT stopping_since IS NOT NULL AND finished_at IS NULL FROM muster_runs WHERE id = q.id)),
      cancelled AS (
        UPDATE muster_tasks SET state = 'cancelled', finished_at = now()
        WHERE ctid = ANY (ARRAY(
          SELECT t.place FROM stopping r, LATERAL (
            SELECT ctid AS place FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NULL AND id > r.after
            ORDER BY id LIMIT 5000 FOR NO KEY UPDATE SKIP LOCKED) t
          UNION ALL
          SELECT t.place FROM stopping r, LATERAL (
            SELECT ctid AS place FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at >= r.due_from
            ORDER BY due_at LIMIT 5000 FOR NO KEY UPDATE SKIP LOCKED) t
          LIMIT 5000))
        RETURNING run_id, id, due_at)
      SELECT c.run_id, greatest(r.after, c.last) AS after, greatest(r.due_from, c.due_at) AS due_from
      FROM (SELECT run_id, max(id) FILTER (WHERE due_at IS NULL) AS last, max(due_at) AS due_at FROM cancelled GROUP BY run_id) c
      JOIN stopping r ON r.id = c.run_id""";

  /** How far the cancelling of a run's waiting tasks has come. */
  public record Reach(long runId, long after, Instant dueFrom) {
    public static Reach start(long run) {
      return new Reach(run, 0, BacklogStore.EARLIEST);
    }
  }

  /** Stops those of the runs whose planning has failed or whose deadline has passed. */
  public void stopFailed(long term, Collection<Long> runs) {
    sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, STOP)
        .bind("term", term)
        .bind("runs", Columns.longs(runs, id -> id))
        .writeIfOwner();
  }

  /** Cancels a batch of the waiting tasks of stopping runs. Returns the runs that had some. */
  public List<Reach> cancelTasks(long term, List<Reach> from) {
    return sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, CANCEL_TASKS)
        .bind("term", term)
        .bind("runs", Columns.longs(from, Reach::runId))
        .bind("afters", Columns.longs(from, Reach::after))
        .bind("dueFroms", Columns.strings(from, Reach::dueFrom))
        .writeIfOwner(Rows.of(Reach.class))
        .orElse(List.of());
  }
}
