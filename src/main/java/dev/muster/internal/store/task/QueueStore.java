package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** What a node reads to decide where to claim. */
public record QueueStore(Sql sql) {
  private static final String OPEN_RUNS =
      """
      SELECT now() AS now, r.id, r.uuid, r.job, r.number, coalesce(r.firing, r.due_at) AS fire_time, r.parameters,
             r.planned, r.finishing, r.paused OR j.paused AND r.outcome IS NULL AS paused, r.stopping_since IS NOT NULL AS stopping,
             (SELECT s.leader_id = :member OR NOT EXISTS (
                SELECT FROM muster_member_jobs l JOIN muster_members m ON m.id = l.member_id
                WHERE l.member_id = s.leader_id AND l.job = r.job AND m.state <> 'draining')
              FROM muster_schedulers s WHERE s.name = :scheduler AND s.leader_id IS NOT NULL) AS plans_here
      FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job
      WHERE r.scheduler = :scheduler AND r.finished_at IS NULL AND r.state <> 'waiting'
        AND EXISTS (SELECT FROM muster_member_jobs o WHERE o.member_id = :member AND o.job = r.job)
        AND (:all OR r.id = ANY (:awaited) OR EXISTS (
              SELECT FROM muster_runs w WHERE w.id = ANY (:awaited) AND w.job = r.job AND w.state = 'waiting'))""";

  // Fresh tasks are probed from the tail, where no dead index entry is in the way.
  private static final String BACKLOG =
      """
      SELECT r.id AS run_id, q.last_fresh, extract(epoch FROM q.due_at - now()) AS due_in,
             CASE WHEN q.last_fresh IS NULL AND q.due_at IS NULL THEN
               (SELECT 1 FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'running' LIMIT 1) IS NULL END AS ended
      FROM unnest(:runs) r (id), LATERAL (
        SELECT (SELECT id FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NULL
                ORDER BY id DESC LIMIT 1) AS last_fresh,
               (SELECT due_at FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NOT NULL
                ORDER BY due_at LIMIT 1) AS due_at
        OFFSET 0) q""";

  /** A started run, at the database's time {@code now}. */
  public record RunRow(
      Instant now,
      long id,
      UUID uuid,
      String job,
      long number,
      Instant fireTime,
      Map<String, String> parameters,
      boolean planned,
      boolean finishing,
      boolean paused,
      boolean stopping,
      boolean plansHere) {}

  /**
   * What waits in a run.
   *
   * @param lastFresh the highest id that has never been claimed, or 0
   * @param dueIn how long until the first task with a due time may be claimed; negative if overdue
   * @param ended whether no task is waiting or running
   */
  public record Backlog(long runId, long lastFresh, Optional<Duration> dueIn, boolean ended) {}

  /** The started runs of the member's jobs: all, or the awaited ones and those before them. */
  public List<RunRow> openRuns(long member, boolean all, Collection<Long> awaited) {
    return sql.statement(OPEN_RUNS)
        .bind("member", member)
        .bind("all", all)
        .bind("awaited", Columns.longs(awaited, id -> id))
        .read(Rows.of(RunRow.class));
  }

  public List<Backlog> backlogs(Collection<Long> runs) {
    return sql.statement(BACKLOG)
        .bind("runs", Columns.longs(runs, id -> id))
        .readByIndex(Rows.of(Backlog.class));
  }
}
