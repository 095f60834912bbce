package dev.muster.internal.store.flow;

import dev.muster.admin.TaskState;
import dev.muster.internal.sql.Channel;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Undoes the ending of a closed run's tasks, so that it can be reopened. A repair first makes one
 * write that cancels what is to run again, and leaves the run failed; then it resets tasks in
 * batches. So if it is cut off, nothing has started, and a retry finishes it.
 */
public record RepairStore(Sql sql) {
  private static final String UNCHANGED =
      """
      SELECT muster_lost() WHERE NOT EXISTS (
        SELECT FROM muster_runs WHERE id = :root AND finished_at IS NOT NULL AND retries = :retries AND NOT pruning)""";

  // IS TRUE has the names hashed once; = ANY would compare each task with each of them.
  private static final String FIND =
      """
      SELECT run_id, id, name, state FROM muster_tasks
      WHERE run_id = :run AND kind <> 'finish' AND (name IN (SELECT unnest(:names))) IS TRUE AND id > 0 ORDER BY id""";

  private static final String ADDED =
      """
      WITH RECURSIVE added AS (
        SELECT t.* FROM unnest(:tasks) a (id), LATERAL (SELECT run_id, id, name, state FROM muster_tasks WHERE parent_id = a.id OFFSET 0) t
        UNION
        SELECT t.* FROM added a, LATERAL (SELECT run_id, id, name, state FROM muster_tasks WHERE parent_id = a.id OFFSET 0) t)
      SELECT * FROM added""";

  // A sweep that 0.1.0 planned has no record of its tables, and is known by its reports.
  private static final String SWEEPS =
      """
      SELECT 1 FROM muster_swept_tables WHERE run_id = :run
      UNION ALL SELECT 1 FROM muster_reports WHERE run_id = :run AND (changed IS NOT NULL OR token = 0) LIMIT 1""";

  // The first task becomes the plan, so that no count gets past it; its next attempt discards the
  // others.
  private static final String REPLAN =
      """
      WITH first AS MATERIALIZED (
        SELECT r.id, (SELECT ctid FROM muster_tasks WHERE run_id = r.id ORDER BY id LIMIT 1) AS place FROM unnest(:replanned) r (id)),
      plans AS (
        UPDATE muster_tasks
        SET kind = 'plan', name = '(plan)', state = 'cancelled', token = token + 1, linked = NULL, result = NULL, payload = NULL,
            database_name = NULL, schema_name = NULL, table_name = NULL, quoted_name = NULL, group_name = NULL
        WHERE ctid = ANY (ARRAY(SELECT place FROM first))),
      bad AS (DELETE FROM muster_bad_rows WHERE run_id = ANY (:replanned))
      UPDATE muster_runs SET planned = false, succeeded_tasks = 0, failed_tasks = 0, cancelled_tasks = 0 WHERE id = ANY (:replanned)""";

  // Under a new id a task has no checkpoint, and no progress row that says it is done. It will add
  // its tasks again.
  private static final String RENEW =
      """
      WITH RECURSIVE asked AS (SELECT * FROM unnest(:renewedRuns, :renewedTasks) a (run_id, id)),
      added AS (
        SELECT t.* FROM asked a, LATERAL (SELECT ctid AS place, id FROM muster_tasks WHERE parent_id = a.id OFFSET 0) t
        UNION ALL
        SELECT t.* FROM added a, LATERAL (SELECT ctid, id FROM muster_tasks WHERE parent_id = a.id OFFSET 0) t),
      dropped AS (DELETE FROM muster_tasks WHERE ctid = ANY (ARRAY(SELECT place FROM added))),
      renewed AS (
        UPDATE muster_tasks t SET id = DEFAULT, state = 'cancelled', result = NULL, error = NULL
        FROM asked a, LATERAL (SELECT ctid AS place FROM muster_tasks WHERE run_id = a.run_id AND id = a.id OFFSET 0) found
        WHERE t.ctid = found.place AND a.id NOT IN (SELECT id FROM added)
        RETURNING a.run_id, a.id AS former, t.id),
      logs AS (UPDATE muster_logs l SET task_id = r.id FROM renewed r WHERE l.run_id = r.run_id AND l.task_id = r.former)
      UPDATE muster_attempts a SET task_id = r.id FROM renewed r WHERE a.run_id = r.run_id AND a.task_id = r.former""";

  private static final String MARK =
      """
      WITH marked AS (
        UPDATE muster_tasks t SET state = 'succeeded', result = NULL, error = :note
        FROM unnest(:markedTasks) m (id), LATERAL (SELECT ctid AS place FROM muster_tasks WHERE run_id = :markedRun AND id = m.id OFFSET 0) found
        WHERE t.ctid = found.place AND t.state = 'failed' RETURNING kind)
      UPDATE muster_runs
      SET failed_tasks = failed_tasks - (SELECT count(*) FROM marked),
          succeeded_tasks = succeeded_tasks + (SELECT count(*) FROM marked WHERE kind = 'work')
      WHERE id = :markedRun""";

  private static final String UNSETTLE =
      """
      WITH steps AS (
        UPDATE muster_tasks SET state = 'cancelled', error = NULL WHERE run_id = :root AND id = ANY (:stepTasks))
      UPDATE muster_runs
      SET state = CASE WHEN id = :root THEN 'failed' ELSE 'cancelled' END,
          reason = CASE WHEN id = :root THEN 'a repair of it was cut off; retry it to finish that' ELSE 'it is to be run again' END
      WHERE id = ANY (:unsettled)""";

  // A step's run that had succeeded when its workflow was stopped is not run again.
  private static final String SETTLE =
      """
      UPDATE muster_tasks t SET state = 'succeeded', error = NULL
      WHERE run_id = :root AND id > 0 AND kind = 'work' AND state = 'cancelled' AND error IS NULL AND (
        SELECT state = 'succeeded' AND cancelled_tasks = 0 FROM muster_runs WHERE workflow_id = :root AND job = t.name)""";

  // Waiting tasks too: an earlier repair, or one by 0.1.0, may have left them so.
  private static final String RESET =
      """
      WITH batch AS MATERIALIZED (
        SELECT ctid AS place, id, kind, state FROM muster_tasks WHERE run_id = :run AND id > :after ORDER BY id LIMIT 10000),
      reset AS (
        UPDATE muster_tasks t
        SET state = 'waiting', failures = 0, losses = 0, finished_at = NULL, arrived = NULL,
            error = CASE WHEN state = 'failed' AND token > 0 THEN error END,
            due_at = CASE WHEN kind = 'plan' THEN now() -- a task that a handler added had no needs
                          WHEN (SELECT gated FROM muster_runs WHERE id = :run)
                           AND (SELECT kind FROM muster_tasks WHERE run_id = :run AND id = t.parent_id) IS DISTINCT FROM 'work'
                          THEN muster_held() END
        WHERE ctid = ANY (ARRAY(
          SELECT place FROM batch WHERE kind <> 'finish' AND (state IN ('cancelled', 'waiting') OR :failedToo AND state = 'failed')))),
      unfinished AS (DELETE FROM muster_tasks WHERE ctid = ANY (ARRAY(SELECT place FROM batch WHERE kind = 'finish')))
      SELECT max(id) FROM batch HAVING count(*) = 10000""";

  private static final String REOPEN =
      """
      UPDATE muster_runs
      SET state = 'waiting', finished_at = NULL, outcome = NULL, stopping_since = NULL, finishing = false,
          reason = NULL, deadline_at = NULL, paused = false, backfill = :backfill::integer
      WHERE id = :root""";

  /** A task that was asked for by name. */
  public record Named(long runId, long id, String name, TaskState state) {}

  /**
   * What a repair changes before any task is reset.
   *
   * @param replanned runs whose tasks are all made afresh
   * @param renewed tasks that run again from their beginning
   * @param steps the steps that are to be decided again
   */
  public record Undoing(List<Long> replanned, List<Named> renewed, List<StepRow> steps) {}

  public List<Named> find(long run, Collection<String> names) {
    return sql.statement(FIND)
        .bind("run", run)
        .bind("names", names.toArray(String[]::new))
        .readByIndex(Rows.of(Named.class));
  }

  /** The tasks that these added, those that they added, and so on. */
  public List<Named> addedBy(List<Named> tasks) {
    return sql.statement(ADDED)
        .bind("tasks", Columns.longs(tasks, Named::id))
        .readByIndex(Rows.of(Named.class));
  }

  public boolean isSweep(long run) {
    return sql.statement(SWEEPS).bind("run", run).read();
  }

  /** False if the run has been reopened or pruned since it was read, as for each write here. */
  public boolean undo(FlowRun root, Undoing undoing) {
    return unsettle(on(root, REPLAN, RENEW, UNSETTLE), root, undoing.steps())
        .bind("replanned", Columns.longs(undoing.replanned(), id -> id))
        .bind("renewedRuns", Columns.longs(undoing.renewed(), Named::runId))
        .bind("renewedTasks", Columns.longs(undoing.renewed(), Named::id))
        .writeIfOwner();
  }

  /** Marks one run's tasks. With {@code reopening}, those steps are to be decided again. */
  public boolean mark(
      FlowRun root, List<Named> tasks, String note, boolean reopening, List<StepRow> steps) {
    return (reopening ? unsettle(on(root, MARK, UNSETTLE), root, steps) : on(root, MARK))
        .bind("markedRun", tasks.get(0).runId())
        .bind("markedTasks", Columns.longs(tasks, Named::id))
        .bind("note", note)
        .writeIfOwner();
  }

  /** Makes the cancelled tasks of the run and of those steps wait again, and perhaps the failed. */
  public boolean reset(FlowRun root, List<StepRow> steps, boolean failedToo) {
    return (!root.isWorkflow() || on(root, SETTLE).writeIfOwner())
        && runs(root, steps).stream().allMatch(run -> reset(root, run, failedToo));
  }

  /** With a limit, it is one of a backfill's runs. */
  public boolean reopen(FlowRun root, @Nullable Integer backfill) {
    return on(root, REOPEN, Channel.SEND_DUTY).bind("backfill", backfill).writeIfOwner();
  }

  private boolean reset(FlowRun root, long run, boolean failedToo) {
    Optional<List<Long>> last = Optional.of(List.of(0L));
    while (last.isPresent() && !last.get().isEmpty()) {
      last =
          on(root, RESET)
              .bind("run", run)
              .bind("after", last.get().get(0))
              .bind("failedToo", failedToo)
              .writeIfOwner(row -> row.getLong(1));
    }
    return last.isPresent();
  }

  private static SqlCall unsettle(SqlCall call, FlowRun root, List<StepRow> steps) {
    return call.bind("stepTasks", Columns.longs(steps, StepRow::taskId))
        .bind("unsettled", Columns.longs(runs(root, steps), id -> id));
  }

  private static List<Long> runs(FlowRun root, List<StepRow> steps) {
    return Stream.concat(
            steps.stream().map(StepRow::runId).filter(id -> id != 0), Stream.of(root.head().id()))
        .toList();
  }

  private SqlCall on(FlowRun root, String... statements) {
    return sql.statement(SchedulerLock.TAKE, SqlCall.BY_INDEX, UNCHANGED)
        .then(statements)
        .bind("root", root.head().id())
        .bind("retries", root.head().retries());
  }
}
