package dev.muster.internal.store;

import dev.muster.admin.AttemptInfo;
import dev.muster.admin.RunTimeline;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.Outcome;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads attempts: the running or successful one from the task's row, the others from their own. */
public final class AttemptView {
  private static final String OF_TASK =
      """
      SELECT t.id, t.name, a.* FROM muster_tasks t, LATERAL (
        SELECT t.token, t.node, t.state AS outcome, t.claimed_at AS started_at, NULL AS error, NULL AS stack_trace,
               extract(epoch FROM coalesce(t.finished_at, now()) - t.claimed_at) AS duration
        WHERE t.state IN ('running', 'succeeded') AND t.claimed_at IS NOT NULL AND t.node IS NOT NULL
        UNION ALL
        (SELECT token, node, outcome, started_at, error, stack_trace, extract(epoch FROM ended_at - started_at)
         FROM muster_attempts WHERE run_id = :run AND task_id = :task ORDER BY token DESC LIMIT 100)) a
      WHERE t.run_id = :run AND t.id = :task
        AND EXISTS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning)
      ORDER BY a.token DESC LIMIT 100""";

  // A large run is sampled by probing its ids at even steps, up to its first unclaimed task.
  // The successors of lost attempts are always among the chosen, so that takeovers show.
  private static final String TIMELINE =
      """
      WITH size AS MATERIALIZED (
        SELECT NOT EXISTS (SELECT FROM muster_tasks WHERE run_id = :run ORDER BY id OFFSET 1500) AS small,
               (SELECT id FROM muster_tasks WHERE run_id = :run ORDER BY id LIMIT 1) AS first,
               coalesce((SELECT id FROM muster_tasks WHERE run_id + 0 = :run AND state = 'waiting' AND due_at IS NULL
                         ORDER BY id LIMIT 1),
                        (SELECT id FROM muster_tasks WHERE run_id = :run ORDER BY id DESC LIMIT 1)) AS last),
      ended AS MATERIALIZED (
        SELECT * FROM (SELECT task_id, node, outcome, started_at, ended_at, error FROM muster_attempts
                       WHERE run_id = :run ORDER BY task_id, token LIMIT 50000) a
        ORDER BY outcome <> 'lost', ended_at DESC LIMIT 751),
      chosen AS (
        (SELECT id FROM muster_tasks WHERE run_id = :run AND (SELECT small FROM size))
        UNION
        (SELECT (SELECT id FROM muster_tasks WHERE run_id = :run AND id >= first + (last - first) * step / 499 ORDER BY id LIMIT 1)
         FROM size, generate_series(0, 499) step WHERE NOT small)
        UNION
        (SELECT id FROM (SELECT id, finished_at - claimed_at AS took FROM muster_tasks
                         WHERE run_id = :run ORDER BY id LIMIT 20000) t ORDER BY took DESC NULLS LAST LIMIT 100)
        UNION
        (SELECT id FROM muster_tasks WHERE run_id + 0 = :run AND state = 'running' ORDER BY claimed_at LIMIT 500)
        UNION
        (SELECT task_id FROM ended WHERE outcome = 'lost' LIMIT 500))
      SELECT a.*, NULL AS stack_trace, (SELECT small FROM size) AND (SELECT count(*) <= 750 FROM ended) AS complete
      FROM (
        SELECT t.* FROM chosen, LATERAL (
          SELECT id, name, node, state AS outcome, claimed_at AS started_at, NULL AS error,
                 extract(epoch FROM coalesce(finished_at, now()) - claimed_at) AS duration
          FROM muster_tasks WHERE run_id = :run AND id = chosen.id LIMIT 1) t
        WHERE t.outcome IN ('running', 'succeeded') AND t.started_at IS NOT NULL AND t.node IS NOT NULL
        UNION ALL
        (SELECT task_id, (SELECT name FROM muster_tasks WHERE run_id = :run AND id = task_id), node, outcome,
                started_at, error, extract(epoch FROM ended_at - started_at)
         FROM ended LIMIT 750)) a
      WHERE EXISTS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning)
      ORDER BY a.started_at, a.id""";

  private final Sql sql;

  private record Line(
      long taskId,
      String task,
      String node,
      Outcome outcome,
      Instant startedAt,
      Duration duration,
      Optional<String> error,
      Optional<String> stackTrace)
      implements AttemptInfo {}

  private record Lines(List<AttemptInfo> attempts, boolean complete) implements RunTimeline {}

  public AttemptView(Sql sql) {
    this.sql = sql;
  }

  public List<AttemptInfo> ofTask(long run, long task) {
    return sql.statement(ViewPlans.BY_INDEX, OF_TASK)
        .bind("run", run)
        .bind("task", task)
        .write(AttemptView::map);
  }

  public RunTimeline timeline(long run) {
    List<Map.Entry<AttemptInfo, Boolean>> rows =
        sql.statement(ViewPlans.BY_INDEX, TIMELINE)
            .bind("run", run)
            .write(row -> Map.entry(map(row), row.getBoolean("complete")));
    return new Lines(
        rows.stream().map(Map.Entry::getKey).toList(), rows.isEmpty() || rows.get(0).getValue());
  }

  private static AttemptInfo map(ResultSet row) throws SQLException {
    Duration duration = Columns.seconds(row, "duration");
    return new Line(
        row.getLong("id"),
        row.getString("name"),
        row.getString("node"),
        Columns.constant(AttemptInfo.Outcome.class, row, "outcome"),
        Columns.instant(row, "started_at"),
        duration.isNegative() ? Duration.ZERO : duration,
        Optional.ofNullable(row.getString("error")),
        Optional.ofNullable(row.getString("stack_trace")));
  }
}
