package dev.muster.internal.admin;

import dev.muster.admin.BadRowInfo;
import dev.muster.admin.FailureGroup;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import java.util.ArrayList;
import java.util.List;

/** Reads what went wrong in a run. */
record FailureView(Sql sql) {
  private static final String ERRORS =
      """
      SELECT error, array_agg(id ORDER BY id) AS tasks FROM (
        SELECT id, left(coalesce(error, ''), 300) COLLATE "C" AS error FROM muster_tasks
        WHERE run_id = :run AND state = 'failed' ORDER BY id LIMIT 10000) failed
      WHERE EXISTS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run)
      GROUP BY error""";

  private static final String FIRST_TASKS =
      """
      SELECT t.* FROM unnest(CAST(:ids AS bigint[])) g (id),
        LATERAL (SELECT id, name, coalesce(error, '') AS error FROM muster_tasks WHERE run_id = :run AND id = g.id LIMIT 1) t""";

  private static final String BAD_ROWS =
      """
      SELECT b.task_id, b.key, b.error, (SELECT name FROM muster_tasks WHERE run_id = :run AND id = b.task_id) AS task
      FROM muster_bad_rows b
      WHERE b.run_id = :run AND EXISTS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning)
      ORDER BY b.task_id, length(b.key), b.key LIMIT :limit""";

  private record FirstTask(long id, String name, String error) {}

  private record Group(String error, String pattern, long count, long firstTaskId, String firstTask)
      implements FailureGroup {}

  private record BadRow(long taskId, String task, String key, String error) implements BadRowInfo {}

  List<FailureGroup> byError(long run) {
    List<ErrorGroups.Alike> groups = groups(run).stream().limit(100).toList();
    if (groups.isEmpty()) {
      return List.of();
    }
    List<FirstTask> tasks =
        sql.statement(ViewPlans.BY_INDEX, FIRST_TASKS)
            .bind("run", run)
            .bind("ids", Columns.longs(groups, ErrorGroups.Alike::first))
            .write(Rows.of(FirstTask.class));
    List<FailureGroup> found = new ArrayList<>();
    for (ErrorGroups.Alike group : groups) {
      for (FirstTask task : tasks) {
        if (task.id() == group.first()) {
          String pattern = task.error().startsWith(group.error()) ? task.error() : group.error();
          found.add(new Group(task.error(), pattern, group.tasks().size(), task.id(), task.name()));
        }
      }
    }
    return found;
  }

  /** The ids of the tasks in that task's group. */
  List<Long> like(long run, long task) {
    return groups(run).stream()
        .map(ErrorGroups.Alike::tasks)
        .filter(tasks -> tasks.contains(task))
        .findAny()
        .orElse(List.of());
  }

  private List<ErrorGroups.Alike> groups(long run) {
    return ErrorGroups.of(
        sql.statement(ViewPlans.BY_INDEX, ERRORS)
            .bind("run", run)
            .write(
                row ->
                    new ErrorGroups.Alike(
                        row.getString("error"),
                        List.of((Long[]) row.getArray("tasks").getArray()))));
  }

  List<BadRowInfo> badRows(long run, int limit) {
    return sql.statement(ViewPlans.BY_INDEX, BAD_ROWS)
        .bind("run", run)
        .bind("limit", limit)
        .write(Rows.of(BadRow.class));
  }
}
