package dev.muster.internal.store.run;

import dev.muster.internal.sql.Channel;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.job.RunState;
import java.util.List;
import java.util.Optional;

/** An operator's changes to a run: pause, cancel and retry. */
public record RunControlStore(Sql sql) {
  private static final String STATE =
      "SELECT state FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning";

  // With "+ '0'" the planner cannot choose to read every open run instead of the one.
  private static final String PAUSE =
      "UPDATE muster_runs SET paused = :paused WHERE scheduler = :scheduler AND id = :run AND finished_at + '0' IS NULL";

  // Only the run is marked. The leader cancels its tasks in batches that skip locked rows.
  // An onFinish task that has yet to start is spared, so that no cancel can make a run miss it.
  private static final String CANCEL =
      """
      UPDATE muster_runs r
      SET outcome = 'cancelled', reason = 'cancelled on request', paused = false,
          stopping_since = CASE WHEN NOT r.finishing OR NOT EXISTS (
              SELECT FROM muster_tasks
              WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NOT NULL AND kind = 'finish' AND token = 0)
            THEN coalesce(stopping_since, now()) END,
          state = CASE WHEN started_at IS NULL THEN 'cancelled' WHEN planned THEN 'running' ELSE 'planning' END,
          finished_at = CASE WHEN started_at IS NULL THEN now() END
      WHERE scheduler = :scheduler AND finished_at + '0' IS NULL AND id = :run
      RETURNING id""";

  // Tasks are reset while the run is still closed, so a crash half-way starts nothing.
  private static final String RESET_TASKS =
      """
      WITH batch AS MATERIALIZED (
        SELECT ctid AS place, id, kind, state FROM muster_tasks
        WHERE run_id = :run AND id > :after AND EXISTS (
          SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run
            AND state IN ('failed', 'cancelled') AND NOT pruning)
        ORDER BY id LIMIT 10000),
      reset AS (
        UPDATE muster_tasks
        SET state = 'waiting', failures = 0, losses = 0, finished_at = NULL,
            due_at = CASE WHEN kind = 'plan' THEN now() END
        WHERE ctid = ANY (ARRAY(SELECT place FROM batch WHERE state IN ('failed', 'cancelled') AND kind <> 'finish'))),
      unfinished AS (DELETE FROM muster_tasks WHERE ctid = ANY (ARRAY(SELECT place FROM batch WHERE kind = 'finish')))
      SELECT max(id) FROM batch HAVING count(*) > 0""";

  private static final String REOPEN =
      """
      UPDATE muster_runs
      SET state = 'waiting', finished_at = NULL, outcome = NULL, stopping_since = NULL, finishing = false,
          reason = NULL, deadline_at = NULL, paused = false
      WHERE scheduler = :scheduler AND id = :run AND state IN ('failed', 'cancelled') AND NOT pruning
      RETURNING id""";

  record Found(RunState state) {}

  public Optional<RunState> state(long run) {
    return sql.statement(STATE).bind("run", run).readFirst(Rows.of(Found.class)).map(Found::state);
  }

  /** Returns the run's state. */
  public Optional<RunState> setPaused(long run, boolean paused) {
    return new RunStarts(sql)
        .after(run, PAUSE, Channel.SEND_WORK)
        .then(STATE)
        .bind("run", run)
        .bind("paused", paused)
        .writeFirst(Rows.of(Found.class))
        .map(Found::state);
  }

  /** False unless the run was open. */
  public boolean cancel(long run) {
    return sql.statement(SchedulerLock.TAKE, Channel.SEND_WORK, Channel.SEND_DUTY, CANCEL)
        .bind("run", run)
        .write();
  }

  /** False unless the run had failed or been cancelled. */
  public boolean retry(long run) {
    List<Long> last = List.of(0L);
    while (!last.isEmpty()) {
      last =
          sql.statement(SchedulerLock.TAKE, SqlCall.BY_INDEX, RESET_TASKS)
              .bind("run", run)
              .bind("after", last.get(0))
              .write(row -> row.getLong(1));
    }
    return sql.statement(SchedulerLock.TAKE, Channel.SEND_DUTY, REOPEN).bind("run", run).write();
  }
}
