package dev.muster.internal.store.run;

import dev.muster.internal.sql.Channel;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.job.RunState;
import java.util.Optional;

/** An operator's changes to a run: pause and cancel. */
public record RunControlStore(Sql sql) {
  private static final String STATE =
      "SELECT state FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning";

  // With "+ '0'" the planner cannot choose to read every open run instead of the one.
  // The start that follows may write the row too, so the history is told if this did not.
  private static final String PAUSE =
      """
      WITH changed AS (
        UPDATE muster_runs SET paused = :paused
        WHERE scheduler = :scheduler AND id = :run AND finished_at + '0' IS NULL AND paused <> :paused RETURNING 1)
      SELECT set_config('muster.unchanged', (count(*) = 0)::text, true) FROM changed""";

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
}
