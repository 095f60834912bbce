package dev.muster.internal.store.run;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.util.Collection;
import java.util.List;

/** Finds and fails the tasks that no live member has a handler for, so that their runs can end. */
public record UnhandledStore(Sql sql) {
  private static final String UNHANDLED =
      """
      SELECT r.id AS run_id, t.id AS task_id, t.name, false AS finish
      FROM muster_runs r, LATERAL (
        SELECT id, name FROM muster_tasks WHERE run_id = r.id AND state = 'waiting' AND kind = 'work'
          AND name NOT IN (SELECT unnest(task_names) FROM muster_member_jobs WHERE scheduler = r.scheduler AND job = r.job)
        LIMIT 100) t
      WHERE r.id = ANY (:runs) AND r.state = 'running' AND (
        SELECT bool_and(task_names IS NOT NULL) FROM muster_member_jobs WHERE scheduler = r.scheduler AND job = r.job)
      UNION ALL
      -- Nodes without the step keep claiming its task and putting it back, so it may be running.
      SELECT r.id, t.id, t.name, true
      FROM muster_runs r, LATERAL (
        SELECT id, name, kind, state FROM muster_tasks WHERE run_id = r.id ORDER BY id DESC LIMIT 1) t
      WHERE r.id = ANY (:runs) AND r.finishing
        AND t.kind = 'finish' AND t.state IN ('waiting', 'running') AND (
        SELECT bool_and(policies -> 'on_finish' = 'false') FROM muster_member_jobs WHERE scheduler = r.scheduler AND job = r.job)""";

  private static final String FAIL_UNHANDLED =
      """
      UPDATE muster_tasks SET state = 'failed', finished_at = now(), error = :error
      WHERE ctid = (SELECT ctid FROM muster_tasks WHERE run_id = :run AND id = :task AND state = 'waiting'
                    FOR NO KEY UPDATE SKIP LOCKED)""";

  /** A waiting task that no live member has a handler for: a named one, or {@code onFinish}. */
  public record Unhandled(long runId, long taskId, String name, boolean finish) {}

  public List<Unhandled> unhandled(Collection<Long> runs) {
    return sql.statement(UNHANDLED)
        .bind("runs", Columns.longs(runs, id -> id))
        .readByIndex(Rows.of(Unhandled.class));
  }

  public boolean fail(long term, Unhandled task, String error) {
    return sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, FAIL_UNHANDLED)
        .bind("term", term)
        .bind("run", task.runId())
        .bind("task", task.taskId())
        .bind("error", error)
        .writeIfOwner();
  }
}
