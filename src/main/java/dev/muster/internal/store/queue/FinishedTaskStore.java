package dev.muster.internal.store.queue;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Deletes a queue's finished tasks once they are older than its job keeps them. */
public record FinishedTaskStore(Sql sql) {
  public static final int BATCH = 5_000;

  private static final String PRUNE =
      """
      WITH old AS MATERIALIZED (
        SELECT ctid AS place, id, finished_at FROM muster_tasks
        WHERE run_id + 0 = :run AND enqueued_at IS NOT NULL AND state IN ('succeeded', 'cancelled') AND finished_at >= :from
          AND finished_at < least(now(), :latest) - (
            SELECT (j.policies ->> 'keep_ms')::bigint * interval '1 millisecond'
            FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job WHERE r.id = :run)
        ORDER BY finished_at LIMIT 5000 FOR UPDATE SKIP LOCKED),
      tasks AS (DELETE FROM muster_tasks WHERE ctid = ANY (ARRAY(SELECT place FROM old))),
      %s
      SELECT count(*) AS tasks, coalesce(max(finished_at), :from) AS through FROM old"""
          .formatted(
              Stream.of("attempts", "reports", "checkpoints", "marks", "logs")
                  .map(
                      """
                      %1$s AS (DELETE FROM muster_%1$s WHERE ctid = ANY (ARRAY(
                        SELECT t.place FROM old, LATERAL (
                          SELECT ctid AS place FROM muster_%1$s WHERE run_id = :run AND task_id = old.id OFFSET 0) t
                        WHERE (SELECT task_id FROM muster_%1$s WHERE run_id = :run AND task_id >= (SELECT min(id) FROM old)
                               ORDER BY task_id LIMIT 1) <= (SELECT max(id) FROM old))))"""
                          ::formatted)
                  .collect(Collectors.joining(",\n")));

  // A rate whose time has passed restricts nothing. Only a claim under the lock writes one.
  private static final String FORGET_RATES =
      """
      DELETE FROM muster_rates WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM muster_rates WHERE scheduler = :scheduler AND free_at < extract(epoch FROM now()) - 60
        LIMIT 5000 FOR UPDATE SKIP LOCKED))
      RETURNING 1""";

  private static final String FORGET_REMOVED =
      """
      DELETE FROM muster_runs r WHERE id = ANY (:runs)
        AND (SELECT removed FROM muster_jobs WHERE scheduler = r.scheduler AND name = r.job)
        AND (SELECT id FROM muster_tasks WHERE run_id = r.id ORDER BY id DESC LIMIT 1) IS NULL""";

  /** How many tasks a batch deleted, and where the next resumes. */
  public record Pruned(int tasks, Instant through) {}

  /** Deletes a batch of those that finished at the time or later. */
  public Pruned prune(long run, Instant from) {
    return sql.statement(SqlCall.BY_INDEX, PRUNE)
        .bind("run", run)
        .bind("from", from)
        // Pruning cannot be undone, so it does not follow a clock that is far ahead of this node's.
        .bind("latest", Instant.now().plus(Duration.ofHours(1)))
        .write(Rows.of(Pruned.class))
        .get(0);
  }

  /** Deletes some spent rate limits, and says whether there may be more. */
  public boolean forgetRates() {
    return sql.statement(FORGET_RATES).write(row -> true).size() == BATCH;
  }

  /** Deletes the runs of those queues that were removed and have no task left. */
  public void forgetRemoved(Collection<Long> runs) {
    sql.statement(SchedulerLock.TAKE, SqlCall.BY_INDEX, FORGET_REMOVED)
        .bind("runs", Columns.longs(runs, id -> id))
        .write();
  }
}
