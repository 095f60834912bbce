package dev.muster.internal.store.run;

import dev.muster.internal.sql.Channel;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.job.RunState;
import java.util.Collection;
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
        FROM muster_runs r, LATERAL (
          SELECT unnest(task_names) AS name FROM muster_member_jobs WHERE scheduler = r.scheduler AND job = r.job
          EXCEPT SELECT name FROM muster_tasks WHERE run_id = r.id AND kind = 'work') missing
        WHERE r.id = ANY (:runs) AND r.state = 'running' AND r.outcome IS NULL AND NOT r.finishing
          AND (SELECT policies -> 'named' = 'true' FROM muster_jobs WHERE scheduler = r.scheduler AND name = r.job)
        RETURNING 1)
      SELECT pg_notify(:channel, 'work') FROM added LIMIT 1""";

  private static final String CLOSE =
      """
      WITH ended AS MATERIALIZED (
        SELECT c.*, r.* FROM unnest(:runs, :through, :succeeded, :failed, :cancelled) c (id, through, succeeded, failed, cancelled),
        LATERAL (
          SELECT ctid AS place, NOT finishing AND (
                   SELECT policies -> 'on_finish' = 'true' FROM muster_jobs WHERE scheduler = r.scheduler AND name = r.job) AS needs_finish
          FROM muster_runs r
          WHERE id = c.id AND state IN ('planning', 'running') AND (planned OR outcome IS NOT NULL)
            AND (graph IS NULL OR (SELECT bool_and(finished_at IS NOT NULL) FROM muster_runs WHERE workflow_id = c.id) IS NOT FALSE)
            AND (SELECT id FROM muster_tasks WHERE run_id = c.id AND id > c.through ORDER BY id LIMIT 1) IS NULL OFFSET 0) r),
      updated AS (
        UPDATE muster_runs r
        SET succeeded_tasks = c.succeeded, failed_tasks = c.failed, cancelled_tasks = c.cancelled,
            stopping_since = NULL, finishing = c.needs_finish,
            finished_at = CASE WHEN NOT c.needs_finish THEN now() END,
            state = CASE WHEN c.needs_finish THEN r.state
                         ELSE coalesce(r.outcome, CASE WHEN c.failed > 0 OR c.cancelled > 0 AND r.workflow_id IS NOT NULL
                                                       THEN 'failed' ELSE 'succeeded' END) END
        FROM ended c WHERE r.ctid = c.place
        RETURNING r.id, r.job, r.state, r.finished_at,
                  CASE WHEN r.retries > 0 OR r.backfill IS NOT NULL OR r.cause = 'call' AND r.firing < r.started_at - interval '1 hour'
                       THEN least(now(), coalesce(r.firing, r.due_at)) ELSE now() END AS counts_from),
      -- It cannot be retried, and the anchor of a table dropped later would be dumped as a bare number.
      unanchored AS (
        UPDATE muster_swept_tables SET anchor = NULL
        WHERE run_id = ANY (ARRAY(SELECT id FROM updated WHERE state = 'succeeded')) AND anchor IS NOT NULL),
      -- A scheduled job's repair counts from its fire time, or mending an old day would hide that tonight's run is overdue.
      jobs AS (
        UPDATE muster_jobs j
        SET last_finish_at = now(), last_success_at = CASE
          WHEN u.success IS NULL THEN j.last_success_at WHEN j.schedule IS NULL OR u.success = now() THEN now()
          ELSE greatest(j.last_success_at, u.success) END
        FROM (SELECT job, max(counts_from) FILTER (WHERE state = 'succeeded') AS success FROM updated
              WHERE finished_at IS NOT NULL GROUP BY job) u,
             LATERAL (SELECT ctid AS place FROM muster_jobs WHERE scheduler = :scheduler AND name = u.job OFFSET 0) found
        WHERE j.ctid = found.place),
      finishes AS (
        INSERT INTO muster_tasks (run_id, kind, name, due_at)
        SELECT id, 'finish', '(finish)', now() FROM ended WHERE needs_finish RETURNING 1)
      SELECT pg_notify(:channel, 'work') FROM finishes LIMIT 1""";

  private static final String CLOSED =
      "SELECT id AS run_id, state FROM muster_runs WHERE id = ANY (:runs) AND finished_at + '0' = now() ORDER BY id";

  // Through a pooler the leader hears no hint, but it does read which runs have changed.
  private static final String POINT_OUT =
      """
      UPDATE muster_runs SET changed = NULL WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM muster_runs WHERE id = ANY (:runs) AND state IN ('planning', 'running')))""";

  /** A run that has just closed. */
  public record Closed(long runId, RunState state) {}

  /**
   * Closes each run whose tally has reached its last task, or queues its {@code onFinish}; then
   * starts the jobs' runs that waited.
   */
  public Optional<List<Closed>> close(
      long term, List<TallyStore.Tally> ended, Collection<String> jobs) {
    return new RunStarts(sql)
        .afterLeaders(term, jobs, ADD_NAMED_TASKS, CLOSE)
        .then(CLOSED)
        .bind("runs", Columns.longs(ended, TallyStore.Tally::runId))
        .bind("through", Columns.longs(ended, TallyStore.Tally::through))
        .bind("succeeded", Columns.longs(ended, TallyStore.Tally::succeeded))
        .bind("failed", Columns.longs(ended, TallyStore.Tally::failed))
        .bind("cancelled", Columns.longs(ended, TallyStore.Tally::cancelled))
        .writeIfOwner(Rows.of(Closed.class));
  }

  /** Gives the runs a task for each {@code addTaskHandler} name that a member has brought since. */
  public void addNamedTasks(long term, Collection<Long> runs) {
    sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, ADD_NAMED_TASKS)
        .bind("term", term)
        .bind("runs", Columns.longs(runs, id -> id))
        .writeIfOwner();
  }

  /** Tells a leader on another node that the runs may be ready to close. */
  public void pointOut(Collection<Long> runs) {
    sql.statement(SchedulerLock.TAKE, SqlCall.BY_INDEX, POINT_OUT, Channel.SEND_DUTY)
        .bind("runs", Columns.longs(runs, id -> id))
        .write();
  }
}
