package dev.muster.internal.store.run;

import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Deletes old runs. The leader first marks them, which bars a retry and remembers their firings;
 * nothing else touches a marked run, so the deletes need no lock and may be repeated.
 */
public record PruneStore(Sql sql) {
  private static final String MARK =
      """
      WITH old AS MATERIALIZED (
        SELECT id, job, number, firing, pruning, finished_at, workflow_id FROM muster_runs
        WHERE scheduler = :scheduler AND finished_at > :after AND finished_at < least(now(), :latest) - :age::interval
        ORDER BY finished_at FETCH FIRST 500 ROWS WITH TIES),
      marked AS (
        UPDATE muster_runs SET pruning = true WHERE id = ANY (ARRAY(
          SELECT r.id FROM old r
          -- Remembering a firing that is still ahead would bar every firing until then.
          WHERE (r.firing > least(now(), :latest)) IS NOT TRUE AND CASE
            WHEN r.workflow_id IS NOT NULL THEN (SELECT pruning FROM muster_runs WHERE id = r.workflow_id) IS NOT FALSE
            ELSE r.pruning OR r.number IS NULL OR (
              SELECT removed OR r.number <= last_number - :keep FROM muster_jobs WHERE scheduler = :scheduler AND name = r.job) END))
        RETURNING id, job, firing, number, state),
      recorded AS (
        INSERT INTO muster_firings
        SELECT :scheduler, job, firing, number, state = 'succeeded' FROM marked WHERE firing IS NOT NULL AND number IS NOT NULL
        ON CONFLICT (scheduler, job, firing) DO UPDATE SET number = excluded.number, succeeded = excluded.succeeded),
      forgotten AS (
        DELETE FROM muster_firings WHERE ctid = ANY (ARRAY(
          SELECT f.place FROM marked m, LATERAL (
            SELECT ctid AS place, firing FROM muster_firings
            WHERE scheduler = :scheduler AND job = m.job AND number = m.number - 20000 OFFSET 0) f
          WHERE (f.firing = m.firing) IS NOT TRUE))
        RETURNING job, firing),
      remembered AS (
        UPDATE muster_jobs j
        SET pruned_through = greatest(j.pruned_through, m.firing), remembered_through = greatest(j.pruned_through, m.firing),
            forgotten_through = greatest(j.forgotten_through, m.forgotten,
                                         CASE WHEN j.pruned_through > j.remembered_through THEN j.pruned_through END)
        FROM (SELECT job, max(firing) AS firing, max(forgotten) AS forgotten
              FROM (SELECT job, firing, NULL AS forgotten FROM marked UNION ALL SELECT job, NULL, firing FROM forgotten) f GROUP BY job) m,
             LATERAL (SELECT ctid AS place FROM muster_jobs WHERE scheduler = :scheduler AND name = m.job OFFSET 0) found
        WHERE j.ctid = found.place AND (j.pruned_through < m.firing OR m.forgotten IS NOT NULL))
      SELECT ARRAY(SELECT id FROM marked ORDER BY id) AS runs, CASE WHEN count(*) >= 500 THEN max(finished_at) END AS through
      FROM old""";

  private static final List<String> TABLES_OF_A_RUN =
      List.of("tasks", "attempts", "reports", "checkpoints", "bad_rows", "throttles", "logs");

  // Each batch resumes at the last one's run and task, so that it reads no deleted row again.
  private static final List<String> DELETE_BATCH =
      TABLES_OF_A_RUN.stream()
          .map(
              table ->
                  """
              WITH batch AS MATERIALIZED (
                SELECT t.* FROM unnest(:runs) r (id), LATERAL (
                  SELECT ctid AS place, run_id, %2$s AS task FROM muster_%1$s
                  WHERE run_id = r.id AND %2$s >= CASE WHEN r.id = :run THEN :task ELSE 0 END
                  ORDER BY %2$s LIMIT 5000 FOR UPDATE SKIP LOCKED) t
                WHERE r.id >= :run LIMIT 5000),
              deleted AS (DELETE FROM muster_%1$s WHERE ctid = ANY (ARRAY(SELECT place FROM batch)))
              SELECT run_id, task FROM batch WHERE (SELECT count(*) FROM batch) = 5000 ORDER BY 1 DESC, 2 DESC LIMIT 1"""
                      .formatted(
                          table,
                          switch (table) {
                            case "tasks" -> "id";
                            case "throttles" -> "run_id";
                            default -> "task_id";
                          }))
          .toList();

  // A batch passes over locked rows, which nothing would find again once their run had gone.
  private static final String DELETE_RUNS =
      TABLES_OF_A_RUN.stream()
          .map(" AND (SELECT 1 FROM muster_%s WHERE run_id = r.id LIMIT 1) IS NULL"::formatted)
          .collect(
              Collectors.joining(
                  "", "DELETE FROM muster_runs r WHERE id = ANY (:runs) AND pruning", ""));

  /**
   * Marked runs, in the order of their ids.
   *
   * @param through the closing time that the next marking resumes after; empty if it was the last
   */
  public record Marked(List<Long> runs, Optional<Instant> through) {}

  /** How far the deleting of marked runs has come. */
  public record Deleted(int tables, long run, long task) {
    public static final Deleted NOTHING = new Deleted(0, 0, 0);
  }

  /**
   * Looks at some runs that closed after the time and longer ago than the age, and marks those that
   * are not among their job's last few. Empty if the term is over.
   */
  public Optional<Marked> mark(long term, Instant after, Duration age, int keep) {
    return sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, MARK)
        .bind("term", term)
        .bind("after", after)
        // Pruning cannot be undone, so it does not follow a clock that is far ahead of this node's.
        .bind("latest", Instant.now().plus(RewindStore.SMALL_STEP))
        .bind("age", age)
        .bind("keep", keep)
        .writeIfOwner(
            row ->
                new Marked(
                    List.of((Long[]) row.getArray("runs").getArray()),
                    Optional.ofNullable(row.getObject("through", OffsetDateTime.class))
                        .map(OffsetDateTime::toInstant)))
        .map(rows -> rows.get(0));
  }

  /**
   * Deletes one batch of what belongs to the marked runs, and at last the runs. Empty after that.
   */
  public Optional<Deleted> deleteSome(long[] runs, Deleted so) {
    if (so.tables() == DELETE_BATCH.size()) {
      sql.statement(SqlCall.BY_INDEX, DELETE_RUNS).bind("runs", runs).write();
      return Optional.empty();
    }
    return sql.statement(SqlCall.BY_INDEX, DELETE_BATCH.get(so.tables()))
        .bind("runs", runs)
        .bind("run", so.run())
        .bind("task", so.task())
        .writeFirst(row -> new Deleted(so.tables(), row.getLong(1), row.getLong(2)))
        .or(() -> Optional.of(new Deleted(so.tables() + 1, 0, 0)));
  }
}
