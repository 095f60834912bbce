package dev.muster.internal.store.run;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Deletes old runs. The leader first marks them, which bars a retry and remembers their firings;
 * nothing else touches a marked run, so the deletes need no lock and may be repeated.
 */
public record PruneStore(Sql sql) {
  private static final String MARK =
      """
      WITH marked AS (
        UPDATE muster_runs SET pruning = true WHERE id = ANY (ARRAY(
          SELECT r.id FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job
          WHERE r.scheduler = :scheduler AND r.finished_at < least(now(), :latest) - :age::interval
            -- Remembering a firing that is still ahead would bar every firing until then.
            AND (r.firing > least(now(), :latest)) IS NOT TRUE
            AND (r.pruning OR j.removed OR r.number IS NULL OR r.number <= j.last_number - :keep)
          ORDER BY r.finished_at LIMIT 500))
        RETURNING id, job, firing),
      remembered AS (
        UPDATE muster_jobs j SET pruned_through = m.firing
        FROM (SELECT job, max(firing) AS firing FROM marked GROUP BY job) m
        WHERE j.scheduler = :scheduler AND j.name = m.job AND j.pruned_through < m.firing)
      SELECT id FROM marked""";

  private static final List<String> TABLES_OF_A_RUN =
      List.of("tasks", "attempts", "reports", "checkpoints", "bad_rows", "throttles");

  private static final List<String> DELETE_BATCH =
      TABLES_OF_A_RUN.stream()
          .map(
              table ->
                  """
              WITH deleted AS (
                DELETE FROM muster_%1$s WHERE ctid = ANY (ARRAY(
                  SELECT ctid FROM muster_%1$s WHERE run_id = ANY (:runs) LIMIT 5000 FOR UPDATE SKIP LOCKED))
                RETURNING 1)
              SELECT count(*) FROM deleted"""
                      .formatted(table))
          .toList();

  // A batch passes over locked rows, which nothing would find again once their run had gone.
  private static final String DELETE_RUNS =
      TABLES_OF_A_RUN.stream()
          .map(" AND (SELECT 1 FROM muster_%s WHERE run_id = r.id LIMIT 1) IS NULL"::formatted)
          .collect(
              Collectors.joining(
                  "", "DELETE FROM muster_runs r WHERE id = ANY (:runs) AND pruning", ""));

  /** Marks some runs that closed longer ago than the age and are not among their job's last few. */
  public List<Long> mark(long term, Duration age, int keep) {
    return sql.statement(SchedulerLock.TAKE_AS_LEADER, MARK)
        .bind("term", term)
        // Pruning cannot be undone, so it does not follow a clock that is far ahead of this node's.
        .bind("latest", Instant.now().plus(RewindStore.SMALL_STEP))
        .bind("age", age)
        .bind("keep", keep)
        .writeIfOwner(row -> row.getLong(1))
        .orElse(List.of());
  }

  /**
   * Deletes one batch of what belongs to the marked runs, and at last the runs. True once they are
   * gone.
   */
  public boolean deleteSome(List<Long> runs) {
    long[] ids = Columns.longs(runs, id -> id);
    for (String statement : DELETE_BATCH) {
      if (sql.statement(SqlCall.BY_INDEX, statement)
              .bind("runs", ids)
              .write(row -> row.getLong(1))
              .get(0)
          > 0) {
        return false;
      }
    }
    sql.statement(SqlCall.BY_INDEX, DELETE_RUNS).bind("runs", ids).write();
    return true;
  }
}
