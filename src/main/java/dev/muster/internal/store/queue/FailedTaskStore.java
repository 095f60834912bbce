package dev.muster.internal.store.queue;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.util.Collection;
import java.util.TreeSet;

/** An operator's changes to a queue's failed tasks. */
public record FailedTaskStore(Sql sql) {
  // A task that fails again during the walk lies behind it, so each is retried once.
  private static final String SETTLE =
      """
      WITH chosen AS MATERIALIZED (
        SELECT * FROM (
          SELECT ctid AS place FROM muster_tasks WHERE :all AND run_id = :run AND state = 'failed' AND id > :after
          ORDER BY id LIMIT 5000 FOR NO KEY UPDATE) every
        UNION ALL
        SELECT t.place FROM unnest(:ids) i, LATERAL (
          SELECT ctid AS place FROM muster_tasks WHERE run_id = :run AND id = i AND state = 'failed' FOR NO KEY UPDATE) t),
      settled AS (
        UPDATE muster_tasks
        SET state = CASE WHEN :retry THEN 'waiting' ELSE 'cancelled' END, arrived = pg_current_xact_id(), due_at = now(),
            failures = CASE WHEN :retry THEN 0 ELSE failures END, losses = CASE WHEN :retry THEN 0 ELSE losses END,
            finished_at = CASE WHEN NOT :retry THEN now() END
        WHERE ctid = ANY (ARRAY(SELECT place FROM chosen))
        RETURNING id)
      SELECT count(*) AS tasks, max(id) AS last, pg_notify(:channel, 'work') FROM settled""";

  private static final String UNENDED =
      """
      SELECT count(*) FROM (
        SELECT FROM muster_tasks WHERE run_id = :run AND state = 'failed'
        UNION ALL SELECT FROM muster_tasks WHERE run_id + 0 = :run AND state = 'waiting' AND due_at IS NULL
        UNION ALL SELECT FROM muster_tasks WHERE run_id + 0 = :run AND state = 'waiting' AND due_at IS NOT NULL
        UNION ALL SELECT FROM muster_tasks WHERE run_id + 0 = :run AND state = 'running' LIMIT 1000) t""";

  private record Settled(long tasks, long last) {}

  /** Retries or discards those of the tasks that have failed, and says how many. */
  public long settle(long run, boolean retry, Collection<Long> ids) {
    return batch(run, retry, Columns.longs(new TreeSet<>(ids), id -> id), -1).tasks();
  }

  /** The same for every failed task. */
  public long settleAll(long run, boolean retry) {
    long tasks = 0;
    for (Settled batch = batch(run, retry, new long[0], 0);
        batch.tasks() > 0;
        batch = batch(run, retry, new long[0], batch.last())) {
      tasks += batch.tasks();
    }
    return tasks;
  }

  /** How many tasks are waiting, running or failed, counted to a thousand. */
  public long unended(long run) {
    return sql.statement(UNENDED).bind("run", run).readByIndex(row -> row.getLong(1)).get(0);
  }

  private Settled batch(long run, boolean retry, long[] ids, long after) {
    return sql.statement(SqlCall.BY_INDEX, SETTLE)
        .bind("run", run)
        .bind("retry", retry)
        .bind("ids", ids)
        .bind("all", after >= 0)
        .bind("after", after)
        .write(row -> new Settled(row.getLong(1), row.getLong(2)))
        .get(0);
  }
}
