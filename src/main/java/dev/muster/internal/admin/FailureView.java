package dev.muster.internal.admin;

import dev.muster.admin.BadRowInfo;
import dev.muster.admin.FailureGroup;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import java.util.List;

/** Reads what went wrong in a run. */
record FailureView(Sql sql) {
  // Errors that differ only in an id, a key or a count are one group.
  private static final String BY_ERROR =
      """
      SELECT t.error, t.name AS first_task, g.first AS first_task_id, g.n AS count FROM (
        SELECT min(first) AS first, sum(n) AS n FROM (
          SELECT error, min(id) AS first, count(*) AS n FROM (
            SELECT id, left(coalesce(error, ''), 300) AS error FROM muster_tasks
            WHERE run_id = :run AND state = 'failed' ORDER BY id LIMIT 10000) failed
          GROUP BY error) exact
        GROUP BY regexp_replace(error COLLATE "C", '[0-9]+', '0', 'g') ORDER BY 2 DESC, 1 LIMIT 100) g,
        LATERAL (SELECT coalesce(error, '') AS error, name FROM muster_tasks WHERE run_id = :run AND id = g.first LIMIT 1) t
      WHERE EXISTS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run)
      ORDER BY g.n DESC, g.first""";

  private static final String BAD_ROWS =
      """
      SELECT b.task_id, b.key, b.error, (SELECT name FROM muster_tasks WHERE run_id = :run AND id = b.task_id) AS task
      FROM muster_bad_rows b
      WHERE b.run_id = :run AND EXISTS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning)
      ORDER BY b.task_id, length(b.key), b.key LIMIT :limit""";

  private record Group(String error, long count, long firstTaskId, String firstTask)
      implements FailureGroup {}

  private record BadRow(long taskId, String task, String key, String error) implements BadRowInfo {}

  List<FailureGroup> byError(long run) {
    return sql.statement(ViewPlans.BY_INDEX, BY_ERROR).bind("run", run).write(Rows.of(Group.class));
  }

  List<BadRowInfo> badRows(long run, int limit) {
    return sql.statement(ViewPlans.BY_INDEX, BAD_ROWS)
        .bind("run", run)
        .bind("limit", limit)
        .write(Rows.of(BadRow.class));
  }
}
