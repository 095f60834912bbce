package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.util.List;

/** Signs of progress from running tasks. */
public record ReportStore(Sql sql) {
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
    ClaimKey.bindAll(sql.statement(SqlCall.BY_INDEX, SAVE), reports, Report::key)
        .bind("done", Columns.longs(reports, Report::done))
        .bind("total", Columns.longs(reports, Report::total))
        .bind("changed", Columns.longs(reports, Report::changed))
        .write();
  }
}
