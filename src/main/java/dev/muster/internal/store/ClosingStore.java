package dev.muster.internal.store;

import dev.muster.job.RunState;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Brings runs to their end. Each write is the leader's, and is empty or false if its term is over.
 */
public final class ClosingStore {
  private static final String STOP_UNPLANNED =
      """
      UPDATE muster_runs r SET outcome = 'failed', reason = 'its planning failed', stopping_since = now(), paused = false
      WHERE r.scheduler = :scheduler AND r.finished_at IS NULL AND r.state <> 'waiting'
        AND r.outcome IS NULL AND NOT r.finishing AND CASE WHEN NOT r.planned THEN
          (SELECT state FROM muster_tasks WHERE run_id = r.id ORDER BY id LIMIT 1) = 'failed' END""";

  // After the close, so that a leader who comes late does not fail a run whose work is done.
  private static final String STOP_OVERDUE =
      """
      WITH stopped AS (
        UPDATE muster_runs SET outcome = 'failed', reason = 'its deadline passed', stopping_since = now(), paused = false
        WHERE scheduler = :scheduler AND finished_at IS NULL AND state <> 'waiting'
          AND outcome IS NULL AND NOT finishing AND deadline_at <= now()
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

  /**
   * Ends a write that may close runs. They are read by this time once it has committed, as a long
   * reply to a frozen node would keep the lock held.
   */
  static final String CLOSING_TIME =
      "SELECT finished_at FROM muster_runs WHERE scheduler = :scheduler AND finished_at = now() LIMIT 1";

  private static final String CLOSED =
      "SELECT id, job, number, state FROM muster_runs WHERE scheduler = :scheduler AND finished_at = :at ORDER BY id + 0";

  private static final String UNHANDLED =
      """
      SELECT r.id AS run_id, t.id, t.name, false AS finish
      FROM muster_runs r, LATERAL (
        SELECT id, name FROM muster_tasks WHERE run_id = r.id AND state = 'waiting' AND kind = 'work'
          AND name NOT IN (SELECT unnest(task_names) FROM muster_member_jobs WHERE scheduler = r.scheduler AND job = r.job)
        LIMIT 100) t
      WHERE r.scheduler = :scheduler AND r.finished_at IS NULL AND r.state = 'running' AND (
        SELECT bool_and(task_names IS NOT NULL) FROM muster_member_jobs WHERE scheduler = r.scheduler AND job = r.job)
      UNION ALL
      -- Nodes without the step keep claiming its task and putting it back, so it may be running.
      SELECT r.id, t.id, t.name, true
      FROM muster_runs r, LATERAL (
        SELECT id, name, kind, state FROM muster_tasks WHERE run_id = r.id ORDER BY id DESC LIMIT 1) t
      WHERE r.scheduler = :scheduler AND r.finished_at IS NULL AND r.finishing
        AND t.kind = 'finish' AND t.state IN ('waiting', 'running') AND (
        SELECT bool_and(policies -> 'on_finish' = 'false') FROM muster_member_jobs WHERE scheduler = r.scheduler AND job = r.job)""";

  private static final String FAIL_UNHANDLED =
      """
      UPDATE muster_tasks SET state = 'failed', finished_at = now(), error = :error
      WHERE ctid = (SELECT ctid FROM muster_tasks WHERE run_id = :run AND id = :task AND state = 'waiting'
                    FOR NO KEY UPDATE SKIP LOCKED)""";

  private final Sql sql;

  /** A run that has just closed. */
  public record Closed(long runId, String job, long number, RunState state) {}

  /** A waiting task that no live member has a handler for: a named one, or {@code onFinish}. */
  public record Unhandled(long runId, long taskId, String name, boolean finish) {}

  public ClosingStore(Sql sql) {
    this.sql = sql;
  }

  /**
   * Closes each run that has no task left, or queues its {@code onFinish}; then starts those that
   * waited.
   */
  public Optional<List<Closed>> close(long term) {
    return sql.statement(
            SchedulerStore.LOCK_AS_LEADER,
            SqlCall.BY_INDEX,
            STOP_UNPLANNED,
            ADD_NAMED_TASKS,
            CLOSE,
            STOP_OVERDUE,
            RunStore.START,
            CLOSING_TIME)
        .bind("term", term)
        .writeIfOwner(row -> Columns.instant(row, "finished_at"))
        .map(times -> times.isEmpty() ? List.of() : closedAt(times.get(0)));
  }

  private List<Closed> closedAt(Instant time) {
    return sql.statement(SqlCall.BY_INDEX, CLOSED)
        .bind("at", time)
        .write(
            row ->
                new Closed(
                    row.getLong("id"),
                    row.getString("job"),
                    row.getLong("number"),
                    Columns.constant(RunState.class, row, "state")));
  }

  /** Cancels a batch of the waiting tasks of stopping runs. Returns how many. */
  public long cancelTasks(long term) {
    return sql.statement(SchedulerStore.LOCK_AS_LEADER, SqlCall.BY_INDEX, CANCEL_TASKS)
        .bind("term", term)
        .writeIfOwner(row -> row.getLong(1))
        .map(rows -> rows.get(0))
        .orElse(0L);
  }

  public List<Unhandled> unhandled() {
    return sql.statement(UNHANDLED)
        .read(
            row ->
                new Unhandled(
                    row.getLong("run_id"),
                    row.getLong("id"),
                    row.getString("name"),
                    row.getBoolean("finish")));
  }

  public boolean fail(long term, Unhandled task, String error) {
    return sql.statement(SchedulerStore.LOCK_AS_LEADER, SqlCall.BY_INDEX, FAIL_UNHANDLED)
        .bind("term", term)
        .bind("run", task.runId())
        .bind("task", task.taskId())
        .bind("error", error)
        .writeIfOwner(row -> true)
        .isPresent();
  }
}
