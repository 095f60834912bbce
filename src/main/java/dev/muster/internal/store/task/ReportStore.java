package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.util.List;

/** Signs of progress from running tasks. */
public record ReportStore(Sql sql) {
  // It reads the report that the next statement replaces. A short first attempt needs no mark, as
  // its rate counts from its claim.
  private static final String MARK =
      """
      INSERT INTO muster_marks AS m (run_id, task_id, token, base_at, base_done, last_at, last_done)
      SELECT c.run_id, c.id, c.token, t.claimed_at, start.done,
             CASE WHEN r.token = c.token THEN r.reported_at ELSE t.claimed_at END,
             CASE WHEN r.token = c.token THEN r.done ELSE start.done END
      FROM unnest(:runs, :tasks, :tokens, :done) c (run_id, id, token, done),
        LATERAL (SELECT token, reported_at, done FROM muster_reports WHERE run_id = c.run_id AND task_id = c.id OFFSET 0) r,
        LATERAL (SELECT token, claimed_at FROM muster_tasks WHERE run_id = c.run_id AND id = c.id OFFSET 0) t,
        LATERAL (SELECT CASE WHEN r.token = c.token OR c.done BETWEEN 0 AND r.done - 1 THEN 0 ELSE r.done END AS done) start
      WHERE t.token = c.token AND r.done IS NOT NULL AND (r.token < c.token OR r.reported_at > interval '10 seconds'
        + coalesce((SELECT last_at FROM muster_marks WHERE run_id = c.run_id AND task_id = c.id AND token = c.token), t.claimed_at))
      ORDER BY c.id
      ON CONFLICT (run_id, task_id) DO UPDATE
      SET token = excluded.token, last_at = excluded.last_at, last_done = excluded.last_done,
          base_at = CASE WHEN m.token = excluded.token THEN m.last_at ELSE excluded.base_at END,
          base_done = CASE WHEN m.token = excluded.token THEN m.last_done ELSE excluded.base_done END""";

  private static final String SAVE =
      """
      INSERT INTO muster_reports AS r (run_id, task_id, token, done, total, changed)
      SELECT c.run_id, c.id, c.token, nullif(c.done, -1), nullif(c.total, -1), nullif(c.changed, -1)
      FROM unnest(:runs, :tasks, :tokens, :done, :total, :changed) c (run_id, id, token, done, total, changed)
      WHERE (SELECT token FROM muster_tasks WHERE run_id = c.run_id AND id = c.id) = c.token
      ORDER BY c.id
      ON CONFLICT (run_id, task_id) DO UPDATE
      SET token = excluded.token, reported_at = now(), done = coalesce(excluded.done, r.done),
          total = coalesce(excluded.total, r.total), changed = coalesce(excluded.changed, r.changed)
      WHERE r.token <= excluded.token""";

  /** A task's totals so far; -1 leaves a figure as it was. */
  public record Report(ClaimKey key, long done, long total, long changed) {}

  public void save(List<Report> reports) {
    ClaimKey.bindAll(sql.statement(SqlCall.BY_INDEX, MARK, SAVE), reports, Report::key)
        .bind("done", Columns.longs(reports, Report::done))
        .bind("total", Columns.longs(reports, Report::total))
        .bind("changed", Columns.longs(reports, Report::changed))
        .write();
  }
}
