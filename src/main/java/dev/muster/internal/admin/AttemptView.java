package dev.muster.internal.admin;

import dev.muster.admin.AttemptInfo;
import dev.muster.admin.RunTimeline;
import dev.muster.admin.TaskLogLine;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.LogStore;
import dev.muster.internal.store.task.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jdbi.v3.core.mapper.Nested;

/**
 * Reads attempts: the running or successful one from the task's row, the others from their own. One
 * whose owner is dead is lost, even if there is no leader to requeue it.
 */
record AttemptView(Sql sql) {
  private static final String OF_TASK =
      """
      SELECT t.id AS task_id, t.name AS task, a.* FROM muster_tasks t, LATERAL (
        SELECT t.token, t.node,
               CASE WHEN t.state = 'running' AND t.owner_id IS NOT NULL AND t.owner_id NOT IN (
                   SELECT id FROM muster_members WHERE heartbeat_at + lease > now()) THEN 'lost' ELSE t.state END AS outcome,
               t.claimed_at AS started_at, NULL AS error, NULL AS stack_trace,
               extract(epoch FROM greatest(coalesce(t.finished_at, now()) - t.claimed_at, '0')) AS duration
        WHERE t.state IN ('running', 'succeeded') AND t.claimed_at IS NOT NULL AND t.node IS NOT NULL
        UNION ALL
        (SELECT token, node, outcome, started_at, error, stack_trace, extract(epoch FROM greatest(ended_at - started_at, '0'))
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
        SELECT * FROM (SELECT task_id, token, node, outcome, started_at, ended_at, error FROM muster_attempts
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
          SELECT id AS task_id, name AS task, token, node,
                 CASE WHEN state = 'running' AND owner_id IS NOT NULL AND owner_id NOT IN (
                   SELECT id FROM muster_members WHERE heartbeat_at + lease > now()) THEN 'lost' ELSE state END AS outcome,
                 claimed_at AS started_at, NULL AS error,
                 extract(epoch FROM greatest(coalesce(finished_at, now()) - claimed_at, '0')) AS duration
          FROM muster_tasks WHERE run_id = :run AND id = chosen.id LIMIT 1) t
        WHERE t.outcome IN ('running', 'succeeded', 'lost') AND t.started_at IS NOT NULL AND t.node IS NOT NULL
        UNION ALL
        (SELECT task_id, (SELECT name FROM muster_tasks WHERE run_id = :run AND id = task_id), token, node, outcome,
                started_at, error, extract(epoch FROM greatest(ended_at - started_at, '0'))
         FROM ended LIMIT 750)) a
      WHERE EXISTS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning)
      ORDER BY a.started_at, a.task_id""";

  // Slots are out of order within an attempt, so one attempt's worth more is read and sorted.
  private static final String LOG =
      """
      SELECT * FROM (
        SELECT * FROM (SELECT token, number, at, text FROM muster_logs WHERE run_id = :run AND task_id = :task
                       ORDER BY token DESC, slot DESC LIMIT :limit + :slots) slots
        ORDER BY token DESC, number DESC LIMIT :limit) last
      WHERE EXISTS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning)
      ORDER BY token, number""";

  private record LogRow(long token, long number, Instant at, String text) implements TaskLogLine {}

  private record AttemptRow(
      long taskId,
      String task,
      long token,
      String node,
      Outcome outcome,
      Instant startedAt,
      Duration duration,
      Optional<String> error,
      Optional<String> stackTrace)
      implements AttemptInfo {}

  private record TimelineRow(@Nested AttemptRow attempt, boolean complete) {}

  private record Timeline(List<AttemptInfo> attempts, boolean complete) implements RunTimeline {}

  List<AttemptInfo> ofTask(long run, long task) {
    return sql.statement(ViewPlans.BY_INDEX, OF_TASK)
        .bind("run", run)
        .bind("task", task)
        .write(Rows.of(AttemptRow.class));
  }

  RunTimeline timeline(long run) {
    List<TimelineRow> rows =
        sql.statement(ViewPlans.BY_INDEX, TIMELINE)
            .bind("run", run)
            .write(Rows.of(TimelineRow.class));
    return new Timeline(
        rows.stream().<AttemptInfo>map(TimelineRow::attempt).toList(),
        rows.stream().allMatch(TimelineRow::complete));
  }

  List<TaskLogLine> log(long run, long task, int limit) {
    return sql.statement(ViewPlans.BY_INDEX, LOG)
        .bind("run", run)
        .bind("task", task)
        .bind("limit", limit)
        .bind("slots", LogStore.SLOTS)
        .write(Rows.of(LogRow.class));
  }
}
