package dev.muster.internal.store.flow;

import dev.muster.admin.TaskState;
import dev.muster.internal.graph.StepGraph;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads a workflow's run, and makes the leader's writes that start, stop and end its steps. */
public record FlowStore(Sql sql) {
  private static final String READ =
      """
      WITH run AS MATERIALIZED (
        SELECT id, job, state, retries, planned, outcome IS NOT NULL AS stopped, workflow_id, graph, now() AS now,
               paused OR (SELECT paused FROM muster_jobs WHERE scheduler = r.scheduler AND name = r.job) AS paused
        FROM muster_runs r WHERE id = :run AND scheduler = :scheduler AND NOT pruning),
      steps AS (
        SELECT t.id AS task_id, t.name, t.state AS task_state, t.error, s.id AS run_id, s.state AS run_state,
               s.round = run.retries AS current, s.retries AS run_retries, s.planned AS run_planned, s.paused AS run_paused,
               s.outcome IS NOT NULL AS run_stopped, s.finishing AS run_finishing, s.reason,
               s.succeeded_tasks, s.failed_tasks, s.cancelled_tasks, s.started_at, s.finished_at,
               (SELECT '''' || name || ''': ' || left(error, 500) FROM muster_tasks
                WHERE run_id = s.id AND state = 'failed' AND s.failed_tasks > 0 ORDER BY id LIMIT 1) AS first_failure,
               (SELECT CASE WHEN bool_or(NOT removed) IS NOT TRUE THEN 'has been removed'
                            WHEN bool_or(policies -> 'steps' IS NOT NULL) THEN 'has become a workflow'
                            WHEN bool_or(muster_is_queue(policies)) THEN 'has become a queue' END
                FROM muster_jobs WHERE scheduler = :scheduler AND name = t.name) AS unfit,
               (SELECT bool_or((SELECT version FROM muster_protocols WHERE member_id = o.member_id) IS NULL)
                FROM muster_member_jobs o WHERE scheduler = :scheduler AND job = t.name AND t.state = 'waiting') AS old_node
        FROM run, LATERAL (
          SELECT id, name, state, error FROM muster_tasks
          WHERE run_id = run.id AND kind = 'work' AND run.graph IS NOT NULL AND run.planned OFFSET 0) t
        LEFT JOIN LATERAL (SELECT * FROM muster_runs WHERE workflow_id = run.id AND job = t.name OFFSET 0) s ON true)
      SELECT * FROM run FULL JOIN steps ON false""";

  private static final String SAME_ROUND =
      """
      SELECT muster_lost() WHERE NOT EXISTS (
        SELECT FROM muster_runs WHERE id = :run AND state = 'running' AND retries = :retries)""";

  private static final String END =
      """
      UPDATE muster_tasks t SET state = e.state, error = e.error, finished_at = now(),
        claimed_at = (SELECT started_at FROM muster_runs WHERE workflow_id = :run AND job = t.name AND round = :retries)
      FROM unnest(:endedTasks, :states, :errors) e (id, state, error),
           LATERAL (SELECT ctid AS place FROM muster_tasks WHERE run_id = :run AND id = e.id OFFSET 0) found
      WHERE t.state = 'waiting' AND t.ctid = found.place""";

  // As when any run starts, a short fixed list of tasks needs no planning.
  private static final String START =
      """
      WITH starting AS MATERIALIZED (
        SELECT w.cause, coalesce(w.firing, w.due_at) AS fire_time, w.parameters, s.*, j.*,
               (SELECT ctid FROM muster_runs WHERE workflow_id = w.id AND job = s.job) AS earlier
        FROM muster_runs w, unnest(:starts, :gated::boolean[], :followed::boolean[]) s (job, gated, followed), LATERAL (
          SELECT ctid AS place, last_number + 1 AS number, policies -> 'tasks' AS tasks,
                 now() + (policies ->> 'deadline_ms')::bigint * interval '1 millisecond' AS deadline_at
          FROM muster_jobs WHERE scheduler = :scheduler AND name = s.job OFFSET 0) j
        WHERE w.id = :run AND w.outcome IS NULL AND NOT w.paused),
      reopened AS (
        UPDATE muster_runs r
        SET state = CASE WHEN r.planned THEN 'running' ELSE 'planning' END, round = :retries, finished_at = NULL, outcome = NULL,
            stopping_since = NULL, finishing = false, reason = NULL, paused = false, deadline_at = s.deadline_at, started_at = now()
        FROM starting s WHERE r.ctid = s.earlier AND r.round < :retries),
      numbered AS (UPDATE muster_jobs j SET last_number = s.number FROM starting s WHERE j.ctid = s.place AND s.earlier IS NULL),
      opened AS (
        INSERT INTO muster_runs (scheduler, job, number, state, planned, cause, due_at, parameters, started_at, deadline_at,
                                 workflow_id, round, gated, followed)
        SELECT :scheduler, job, number, CASE WHEN tasks IS NULL THEN 'planning' ELSE 'running' END, tasks IS NOT NULL, cause,
               fire_time, parameters, now(), deadline_at, :run, :retries, gated, followed
        FROM starting WHERE earlier IS NULL RETURNING id, job),
      tasks AS (
        INSERT INTO muster_tasks (run_id, arrived, kind, name, due_at, linked)
        SELECT o.id, NULL, CASE WHEN s.tasks IS NULL THEN 'plan' ELSE 'work' END, coalesce(t.name, '(plan)'),
               CASE WHEN s.tasks IS NULL THEN now() WHEN s.gated THEN muster_held() END,
               CASE WHEN s.tasks IS NOT NULL THEN s.followed END
        FROM opened o JOIN starting s USING (job)
        LEFT JOIN LATERAL jsonb_array_elements_text(s.tasks) WITH ORDINALITY t (name, n) ON true ORDER BY o.id, t.n)
      SELECT pg_notify(:channel, 'work') FROM starting LIMIT 1""";

  // A step's onFinish is left to run, as its work has ended.
  private static final String STEER =
      """
      WITH steered AS (
        UPDATE muster_runs s
        SET paused = w.paused, outcome = CASE WHEN w.stopped AND NOT s.finishing THEN 'cancelled' END,
            stopping_since = CASE WHEN w.stopped AND NOT s.finishing THEN now() END,
            reason = CASE WHEN w.stopped AND NOT s.finishing THEN 'its workflow was stopped: ' || w.reason END
        FROM (SELECT outcome IS NOT NULL AS stopped, reason, outcome IS NULL AND (
                       paused OR (SELECT paused FROM muster_jobs WHERE scheduler = r.scheduler AND name = r.job)) AS paused
              FROM muster_runs r WHERE id = :run OFFSET 0) w
        WHERE s.ctid = ANY (ARRAY(SELECT ctid FROM muster_runs WHERE workflow_id = :run))
          AND s.finished_at IS NULL AND s.outcome IS NULL AND (s.paused <> w.paused OR w.stopped AND NOT s.finishing)
        RETURNING 1)
      SELECT pg_notify(:channel, 'work') FROM steered LIMIT 1""";

  /** How a step's task ends. */
  public record Ending(long taskId, TaskState state, @Nullable String error) {}

  /** Empty if the scheduler has no such run. */
  public Optional<FlowRun> read(long run) {
    List<FlowRun.Head> heads = new ArrayList<>();
    List<StepRow> rows = new ArrayList<>();
    SqlCall.Mapper<FlowRun.Head> headRows = Rows.of(FlowRun.Head.class);
    SqlCall.Mapper<StepRow> stepRows = Rows.of(StepRow.class);
    sql.statement(READ)
        .bind("run", run)
        .readByIndex(
            row ->
                row.getLong("task_id") == 0
                    ? heads.add(headRows.map(row))
                    : rows.add(stepRows.map(row)));
    rows.sort(Comparator.comparingLong(StepRow::taskId));
    Map<String, StepRow> steps = new LinkedHashMap<>();
    rows.forEach(row -> steps.put(row.name(), row));
    return heads.stream()
        .findFirst()
        .map(head -> new FlowRun(head, StepGraph.parse(head.graph()), steps));
  }

  /**
   * Ends and starts those steps, and has the running ones follow the workflow's pause or stop. It
   * does nothing if the term is over, or the run has closed since it was read.
   */
  public void move(long term, FlowRun run, List<Ending> endings, List<String> starts) {
    sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, SAME_ROUND, END, START, STEER)
        .bind("term", term)
        .bind("run", run.head().id())
        .bind("retries", run.head().retries())
        .bind("endedTasks", Columns.longs(endings, Ending::taskId))
        .bind("states", Columns.strings(endings, ending -> Columns.word(ending.state())))
        .bind("errors", Columns.strings(endings, Ending::error))
        .bind("starts", starts.toArray(String[]::new))
        .bind("gated", Columns.strings(starts, step -> !run.graph().namesakesOf(step).isEmpty()))
        .bind("followed", Columns.strings(starts, run.graph()::isFollowed))
        .writeIfOwner();
  }
}
