package dev.muster.internal.store.run;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.job.RunState;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The leader's write that closes runs. */
public record ClosingStore(Sql sql) {

  // Nodes may differ in their addTaskHandler names. Each name that any of them brings gets its
  // task.
  private static final String ADD_NAMED_TASKS =
      """
      WITH added AS (
        INSERT INTO muster_tasks (run_id, name)
        SELECT r.id, missing.name
        FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job, LATERAL (
          SELECT unnest(task_names) AS name FROM muster_member_jobs WHERE scheduler = r.scheduler AND job = r.job
          EXCEPT SELECT name FROM muster_tasks WHERE run_id = r.id AND kind = 'work') missing
        WHERE r.scheduler = :scheduler AND r.finished_at IS NULL AND r.state = 'running'
          AND r.outcome IS NULL AND NOT r.finishing AND j.policies -> 'named' = 'true'
        RETURNING 1)
      SELECT pg_notify(:channel, 'work') FROM added LIMIT 1""";

  // One snapshot sees a task's completion together with the tasks that it added, or neither.
  private static final String CLOSE =
      """
      WITH ended AS MATERIALIZED (
        SELECT r.id, j.policies -> 'on_finish' = 'true' AND NOT r.finishing AS needs_finish
        FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job
        WHERE r.scheduler = :scheduler AND r.finished_at IS NULL AND r.state <> 'waiting'
          AND (r.planned OR r.outcome IS NOT NULL) AND coalesce(
            (SELECT id FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NULL
             ORDER BY id DESC LIMIT 1),
            (SELECT id FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NOT NULL LIMIT 1),
            (SELECT id FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'running' LIMIT 1)) IS NULL),
      counted AS MATERIALIZED (
        SELECT e.*, c.* FROM ended e, LATERAL (
          SELECT count(*) FILTER (WHERE state = 'succeeded' AND kind = 'work') AS succeeded,
                 count(*) FILTER (WHERE state = 'failed') AS failed,
                 count(*) FILTER (WHERE state = 'cancelled' AND kind = 'work') AS cancelled
          FROM muster_tasks WHERE run_id = e.id) c),
      updated AS (
        UPDATE muster_runs r
        SET succeeded_tasks = c.succeeded, failed_tasks = c.failed, cancelled_tasks = c.cancelled,
            stopping_since = NULL, finishing = c.needs_finish,
            finished_at = CASE WHEN NOT c.needs_finish THEN now() END,
            state = CASE WHEN c.needs_finish THEN r.state
                         ELSE coalesce(r.outcome, CASE WHEN c.failed > 0 THEN 'failed' ELSE 'succeeded' END) END
        FROM counted c WHERE r.id = c.id
        RETURNING r.id, r.job, r.state, r.finished_at),
      -- It cannot be retried, and the anchor of a table dropped later would be dumped as a bare number.
      unanchored AS (
        UPDATE muster_swept_tables SET anchor = NULL
        WHERE run_id = ANY (ARRAY(SELECT id FROM updated WHERE state = 'succeeded')) AND anchor IS NOT NULL),
      jobs AS (
        UPDATE muster_jobs j
        SET last_finish_at = now(), last_success_at = CASE WHEN u.succeeded THEN now() ELSE j.last_success_at END
        FROM (SELECT job, bool_or(state = 'succeeded') AS succeeded FROM updated WHERE finished_at IS NOT NULL GROUP BY job) u
        WHERE j.scheduler = :scheduler AND j.name = u.job),
      finishes AS (
        INSERT INTO muster_tasks (run_id, kind, name, due_at)
        SELECT id, 'finish', '(finish)', now() FROM ended WHERE needs_finish RETURNING 1)
      SELECT pg_notify(:channel, 'work') FROM finishes LIMIT 1""";

  private static final String CLOSED =
      "SELECT id AS run_id, job, number, state FROM muster_runs WHERE scheduler = :scheduler AND finished_at = :at ORDER BY id + 0";

  /** A run that has just closed. */
  public record Closed(long runId, String job, long number, RunState state) {}

  /**
   * Closes each run that has no task left, or queues its {@code onFinish}; then starts those that
   * waited.
   */
  public Optional<List<Closed>> close(long term) {
    return new RunStarts(sql)
        .afterLeaders(term, SqlCall.BY_INDEX, ADD_NAMED_TASKS, CLOSE)
        .writeIfOwner(row -> Columns.instant(row, "finished_at"))
        .map(times -> times.isEmpty() ? List.of() : closedAt(times.get(0)));
  }

  private List<Closed> closedAt(Instant time) {
    return sql.statement(CLOSED).bind("at", time).readByIndex(Rows.of(Closed.class));
  }
}
