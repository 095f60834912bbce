package dev.muster.internal.admin;

import dev.muster.admin.BlockedGroup;
import dev.muster.admin.JobProblem.Kind;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunProgress;
import dev.muster.admin.TaskQueueInfo;
import dev.muster.admin.WaitReason;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.QueueIds;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Reads how queues stand. Every count has a bound, and none reads a queue's history. */
record QueueView(Sql sql) {
  /**
   * The tasks of queue {@code q} that hold up their groups. Only a group that keeps its order can
   * be held up.
   */
  private static final String BLOCKERS =
      """
      SELECT * FROM (
        (SELECT id, group_name, NULL::timestamptz AS retry_at FROM muster_tasks
         WHERE q.hold AND run_id = q.run_id AND state = 'failed' ORDER BY id LIMIT 10000)
        UNION ALL
        SELECT id, group_name, due_at FROM (
          SELECT id, group_name, due_at, token FROM muster_tasks
          WHERE q.ordered AND run_id + 0 = q.run_id AND state = 'waiting' AND due_at > now() ORDER BY due_at LIMIT 10000) next
        WHERE token > 0) t
      WHERE ascii(group_name) <> 1""";

  // Until a leader has seen it, a new queue is only a request.
  private static final String NAMED =
      """
      WITH named AS (
        SELECT r.job, r.id AS run_id, r.paused OR j.paused AS paused, j.policies
        FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job
        WHERE muster_is_queue_run(r.id) AND r.scheduler = :scheduler AND NOT j.removed
        UNION ALL
        SELECT DISTINCT queue, run_id, false, NULL::jsonb FROM muster_requests a
        WHERE scheduler = :scheduler AND queue IS NOT NULL
          AND NOT EXISTS (SELECT FROM muster_jobs WHERE scheduler = a.scheduler AND name = a.queue AND NOT removed)),
      q AS MATERIALIZED (
        SELECT job, run_id, paused, policies -> 'hold' = 'true' AS hold, policies -> 'per_group' = '1' AS ordered,
               least(60, (policies ->> 'keep_ms')::float8 / 1000) AS span
        FROM named WHERE :queue = '' OR job = :queue ORDER BY job LIMIT 10000)
      """;

  // A task that was asked for at a time long past has still waited only since its enqueue.
  private static final String QUEUES =
      NAMED
          + """
          SELECT q.job, q.run_id, q.paused, least(fresh.n + due.n, :most) AS ready_tasks,
                 (SELECT count(*) FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
                  WHERE o.scheduler = :scheduler AND o.job = q.job AND m.state <> 'draining' AND m.heartbeat_at + m.lease > now()) AS live_nodes,
                 (SELECT count(*) FROM (SELECT FROM muster_tasks WHERE run_id + 0 = q.run_id AND state = 'waiting' AND due_at > now()
                                        ORDER BY due_at LIMIT :most) t) AS delayed_tasks,
                 (SELECT count(*) FROM (SELECT FROM muster_tasks WHERE run_id + 0 = q.run_id AND state = 'running'
                                        ORDER BY claimed_at LIMIT :most) t) AS running_tasks,
                 (SELECT count(*) FROM (SELECT FROM muster_tasks WHERE run_id = q.run_id AND state = 'failed'
                                        ORDER BY id LIMIT :most) t) AS failed_tasks,
                 (SELECT count(DISTINCT group_name COLLATE "C") FROM (%s) b) AS blocked_groups,
                 CASE WHEN q.paused THEN 0 ELSE extract(epoch FROM greatest('0', now() - least(fresh.since, due.since))) END AS oldest_wait,
                 (SELECT count(*) FILTER (WHERE state = 'succeeded')
                         / CASE WHEN count(*) < 20000 THEN q.span ELSE greatest(extract(epoch FROM now() - min(finished_at))::float8, 0.001) END
                  FROM (SELECT state, finished_at FROM muster_tasks
                        WHERE run_id + 0 = q.run_id AND enqueued_at IS NOT NULL AND state IN ('succeeded', 'cancelled')
                          AND finished_at > now() - q.span * interval '1 second'
                        ORDER BY finished_at DESC LIMIT 20000) t) AS tasks_per_second
          FROM q,
            LATERAL (SELECT count(*) AS n, min(greatest(enqueued_at, fire_at)) AS since FROM (
              SELECT enqueued_at, fire_at FROM muster_tasks WHERE run_id + 0 = q.run_id AND state = 'waiting' AND due_at IS NULL
              ORDER BY id LIMIT :most) t) fresh,
            LATERAL (SELECT count(*) AS n, min(greatest(enqueued_at, due_at)) AS since FROM (
              SELECT enqueued_at, due_at FROM muster_tasks WHERE run_id + 0 = q.run_id AND state = 'waiting' AND due_at <= now()
              ORDER BY due_at LIMIT :most) t) due
          ORDER BY q.job"""
              .formatted(BLOCKERS);

  private static final String BLOCKED =
      NAMED
          + """
          SELECT b.group_name AS "group", b.id AS task_id, b.retry_at,
                 (SELECT error FROM muster_tasks WHERE run_id = q.run_id AND id = b.id) AS error,
                 (SELECT count(*) FROM (
                    SELECT FROM muster_tasks
                    WHERE run_id + 0 = q.run_id AND coalesce(group_name, database_name) COLLATE "C" = b.group_name AND state IN ('waiting', 'failed')
                      AND CASE WHEN state = 'failed' THEN 0 WHEN token > 0 THEN 1 ELSE 2 END = 2
                    ORDER BY due_at, id LIMIT :most) t) AS waiting_tasks
          FROM q, LATERAL (
            SELECT * FROM (SELECT DISTINCT ON (group_name) * FROM (%s) t ORDER BY group_name, retry_at NULLS FIRST, id) firsts
            ORDER BY retry_at IS NOT NULL, id LIMIT :limit) b
          ORDER BY b.retry_at IS NOT NULL, b.id"""
              .formatted(BLOCKERS);

  private static final String LAST_SUCCESSES =
      """
      SELECT q.job, t.at FROM unnest(:jobs::text[], :runs::bigint[]) q (job, run_id), LATERAL (
        SELECT finished_at AS at FROM (
          SELECT state, finished_at FROM muster_tasks
          WHERE run_id + 0 = q.run_id AND enqueued_at IS NOT NULL AND state IN ('succeeded', 'cancelled')
          ORDER BY finished_at DESC LIMIT 20000) last
        WHERE state = 'succeeded' LIMIT 1) t""";

  private static final String NODELESS_NEW =
      NAMED + "SELECT job FROM named WHERE policies IS NULL LIMIT 10000";

  /** Why the tasks of a queue wait that is so new that it has no run. */
  static final WaitReason NO_NODE_YET =
      new Unknown(WaitReason.Kind.NO_NODE, "no live node has the job", Optional.empty());

  private record Unknown(Kind kind, String text, Optional<Instant> until) implements WaitReason {}

  private record Counted(
      String job,
      long runId,
      boolean paused,
      int liveNodes,
      long readyTasks,
      long delayedTasks,
      long runningTasks,
      long failedTasks,
      long blockedGroups,
      Duration oldestWait,
      double tasksPerSecond)
      implements TaskQueueInfo {
    @Override
    public long waitingRuns() {
      return 0;
    }

    @Override
    public long waitingTasks() {
      return readyTasks + delayedTasks;
    }
  }

  private record Blocked(
      String group,
      long taskId,
      Optional<Instant> retryAt,
      Optional<String> error,
      long waitingTasks)
      implements BlockedGroup {}

  private record Success(String job, Instant at) {}

  /** A queue has no end to measure against, so it has no fraction and no time left. */
  private record Endless(RunInfo run, Counts tasks, double tasksPerSecond)
      implements Tally, RunProgress {
    @Override
    public Sums sums() {
      return new Sums(0, 0, 0, 0, 0, 0, 0, 0, false, false, false);
    }

    @Override
    public double recentRows() {
      return 0;
    }
  }

  List<TaskQueueInfo> all() {
    return read("");
  }

  Optional<TaskQueueInfo> find(String queue) {
    return read(queue).stream().findFirst();
  }

  List<BlockedGroup> blocked(String queue, int limit) {
    return sql.statement(ViewPlans.BY_INDEX, ViewPlans.NO_JIT, BLOCKED)
        .bind("queue", queue)
        .bind("limit", limit)
        .bind("most", BlockedGroup.MAX_COUNT)
        .write(Rows.of(Blocked.class));
  }

  Optional<RunProgress> progress(RunInfo run) {
    return find(run.job())
        .map(
            queue -> {
              long total = queue.waitingTasks() + queue.runningTasks() + queue.failedTasks();
              return new Endless(
                  run,
                  new Tally.Counts(total, queue.runningTasks(), 0, queue.failedTasks(), 0),
                  queue.tasksPerSecond());
            });
  }

  /** By the queue's name. */
  Map<String, Instant> lastSuccesses(List<String> queues) {
    if (queues.isEmpty()) {
      return Map.of();
    }
    List<Success> rows =
        sql.statement(ViewPlans.BY_INDEX, ViewPlans.NO_JIT, LAST_SUCCESSES)
            .bind("jobs", Columns.strings(queues, name -> name))
            .bind("runs", Columns.longs(queues, name -> QueueIds.run(sql.scheduler(), name)))
            .write(Rows.of(Success.class));
    return rows.stream().collect(Collectors.toMap(Success::job, Success::at));
  }

  /** The queues that have tasks and that no node has made known yet. */
  List<String> announced() {
    return sql.statement(NODELESS_NEW).bind("queue", "").read(row -> row.getString(1));
  }

  private List<TaskQueueInfo> read(String queue) {
    return sql.statement(ViewPlans.BY_INDEX, ViewPlans.NO_JIT, QUEUES)
        .bind("queue", queue)
        .bind("most", TaskQueueInfo.MAX_COUNT)
        .write(Rows.of(Counted.class));
  }
}
