package dev.muster.internal.store.run;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.flow.StepRow;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/**
 * Counts a run's ended tasks in the order of their ids, a stretch at a time and without a lock.
 *
 * <p>A task that has ended stays so while its run is open, and a task is added only by one with a
 * lower id that has yet to end. So a count that stops at the first open task can resume there, and
 * one that reaches the last task proves that the run's work is over.
 */
public record TallyStore(Sql sql) {
  /** A few milliseconds' worth, since other runs wait for each stretch. */
  private static final int MOST_ROWS = 8_000;

  private static final String COUNT =
      """
      SELECT q.id AS run_id, coalesce(c.through, q.after) AS through, c.succeeded, c.failed, c.cancelled,
             stop.id IS NULL AND c.tasks = :rows AS more, stop.id IS NULL AND c.tasks < :rows AS ended,
             r.outcome IS NULL AND (r.deadline_at <= now() AND NOT r.finishing OR NOT r.planned AND c.tasks + q.after > 0) AS may_fail,
             r.policies -> 'named' = 'true' OR (r.finishing AND r.policies -> 'on_finish' = 'false') AS doubtful
      FROM unnest(:runs, :afters) q (id, after), LATERAL (
        SELECT outcome, deadline_at, finishing, planned, graph IS NOT NULL AS workflow,
               (SELECT policies FROM muster_jobs WHERE scheduler = r.scheduler AND name = r.job)
        FROM muster_runs r WHERE id = q.id OFFSET 0) r
      LEFT JOIN LATERAL (
        SELECT id FROM (SELECT id, state FROM muster_tasks WHERE run_id = q.id AND id > q.after ORDER BY id LIMIT :rows) t
        WHERE state IN ('waiting', 'running') LIMIT 1) stop ON true,
      LATERAL (
        SELECT count(*) AS tasks, max(id) AS through,
               count(*) FILTER (WHERE state = 'succeeded' AND kind = 'work') AS succeeded,
               count(*) FILTER (WHERE state = 'failed') AS failed,
               count(*) FILTER (WHERE state = 'cancelled' AND kind = 'work'
                                  AND (r.workflow AND starts_with(error, :skipped)) IS NOT TRUE) AS cancelled
        FROM (SELECT id, state, kind, error FROM muster_tasks
              WHERE run_id = q.id AND id > q.after AND id < coalesce(stop.id, 9223372036854775807) ORDER BY id LIMIT :rows) t) c""";

  /**
   * A run's tasks up to an id, all of which have ended.
   *
   * @param more whether the count stopped only because its stretch was over
   * @param ended whether it reached the last task
   * @param mayFail whether the run is past its deadline, or its planning has ended without a plan
   * @param doubtful whether the run may have a task that no member can handle
   */
  public record Tally(
      long runId,
      long through,
      long succeeded,
      long failed,
      long cancelled,
      boolean more,
      boolean ended,
      boolean mayFail,
      boolean doubtful) {
    public static Tally start(long run) {
      return new Tally(run, 0, 0, 0, 0, false, false, false, false);
    }

    private Tally after(Tally before) {
      return new Tally(
          runId,
          through,
          before.succeeded + succeeded,
          before.failed + failed,
          before.cancelled + cancelled,
          more,
          ended,
          mayFail,
          doubtful);
    }
  }

  /** Takes each tally one stretch further. A run that is gone is left out. */
  public List<Tally> advance(List<Tally> tallies) {
    Map<Long, Tally> before =
        tallies.stream().collect(Collectors.toMap(Tally::runId, tally -> tally));
    return sql
        .statement(COUNT)
        .bind("runs", Columns.longs(tallies, Tally::runId))
        .bind("afters", Columns.longs(tallies, Tally::through))
        .bind("skipped", StepRow.SKIPPED)
        .bind("rows", MOST_ROWS / tallies.size())
        .readByIndex(Rows.of(Tally.class))
        .stream()
        .map(stretch -> stretch.after(Objects.requireNonNull(before.get(stretch.runId()))))
        .toList();
  }
}
