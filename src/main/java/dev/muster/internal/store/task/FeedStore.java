package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A node's poll: the runs that have changed, and the tasks that have begun to wait, since its last.
 *
 * <p>Ids and times commit out of order, so a poll resumes from the last one's snapshot instead. It
 * reads the rows of later transactions, and of those that were open then and have ended since.
 */
public record FeedStore(Sql sql) {
  /** A poll that finds more groups than this has the node look at its runs afresh. */
  public static final int MAX_ARRIVALS = 20_000;

  private static final String FEED =
      """
      WITH head AS MATERIALIZED (
        SELECT pg_current_snapshot() AS snapshot, s.leader_id, m.* FROM muster_schedulers s, (
          SELECT count(*) AS nodes, sum(threads) AS threads, max(id) + count(*) FILTER (WHERE state = 'draining') AS newest,
                 bool_or((SELECT version FROM muster_protocols WHERE member_id = id) IS NULL) AS mixed
          FROM muster_members WHERE scheduler = :scheduler) m
        WHERE s.name = :scheduler),
      spans AS MATERIALIZED (SELECT * FROM muster_committed_since(:since::pg_snapshot)),
      changed AS (
        SELECT r.* FROM spans, LATERAL (
          SELECT * FROM muster_runs WHERE changed BETWEEN low AND high OFFSET 0) r
        WHERE :scope = 'changed' AND r.scheduler = :scheduler
        UNION ALL
        SELECT * FROM muster_runs WHERE :scope = 'all' AND scheduler = :scheduler AND finished_at IS NULL
        UNION ALL
        SELECT family.* FROM (SELECT job, array_agg(id) AS ids, bool_or(state = 'waiting') AS waits FROM muster_runs
                         WHERE :scope = 'awaited' AND id = ANY (:awaited) GROUP BY job) w, LATERAL (
          SELECT * FROM muster_runs
          WHERE scheduler = :scheduler AND job = w.job AND finished_at IS NULL AND (w.waits OR id = ANY (w.ids)) OFFSET 0) r, LATERAL (
          SELECT r.* UNION ALL (SELECT * FROM muster_runs WHERE workflow_id = r.id OFFSET 0)) family),
      runs AS (
        SELECT r.id, r.finished_at IS NULL AND r.state <> 'waiting' AS active, r.uuid, r.job, r.number,
               coalesce(r.firing, r.due_at) AS fire_time, r.parameters, r.retries, r.planned, r.finishing,
               r.paused OR j.paused AND r.outcome IS NULL AS paused, r.stopping_since IS NOT NULL AS stopping,
               NOT r.planned AND (SELECT leader_id = :member OR leader_id IS NOT NULL AND (
                 SELECT m.state <> 'draining' FROM muster_member_jobs l JOIN muster_members m ON m.id = l.member_id
                 WHERE l.member_id = leader_id AND l.job = r.job) IS NOT TRUE FROM head) AS plans_here, t.*
        FROM changed r LEFT JOIN LATERAL (
          SELECT paused FROM muster_jobs WHERE scheduler = r.scheduler AND name = r.job AND r.finished_at IS NULL OFFSET 0) j ON true,
        LATERAL (
          SELECT count(*) FILTER (WHERE kind = 'work') AS tasks, CASE WHEN bool_and(kind <> 'plan') THEN min(id) END AS first_listed,
                 CASE WHEN count(*) <= 100 THEN max(id)
                      ELSE (SELECT id FROM muster_tasks WHERE run_id = r.id ORDER BY id DESC LIMIT 1) END AS last_task
          FROM (SELECT id, kind FROM muster_tasks WHERE run_id = r.id AND r.planned AND r.finished_at IS NULL
                ORDER BY id LIMIT 102) few) t),
      arrivals AS (
        SELECT run_id, line IS NOT NULL AS grouped, CASE WHEN due_at IS NULL THEN line END AS line,
               min(id) FILTER (WHERE due_at IS NULL) AS first_fresh, max(id) AS last_arrival, min(due_at) AS first_due
        FROM spans, LATERAL (
          SELECT run_id, id, due_at, coalesce(group_name, database_name) COLLATE "C" AS line FROM muster_tasks
          WHERE state = 'waiting' AND arrived BETWEEN low AND high OFFSET 0) t
        GROUP BY 1, 2, 3 ORDER BY 4 LIMIT %s + 1)
      SELECT h.now, h.snapshot, h.members, h.nodes, h.threads, h.mixed, runs.*, arrivals.*
      FROM (SELECT now(), snapshot::text, concat_ws('/', leader_id, nodes, newest) AS members, nodes, threads, mixed FROM head) h
      FULL JOIN runs ON false FULL JOIN arrivals ON false"""
          .formatted(MAX_ARRIVALS);

  /** Which runs a poll returns. */
  public enum Scope {
    CHANGED,
    ALL,
    /** The awaited runs, those that they wait behind, and the steps of both. */
    AWAITED
  }

  /**
   * The cluster at the database's time {@code now}.
   *
   * @param members changes with the leader, and when a member joins, drains or goes
   * @param mixed whether a member is of 0.1.0, and so does not mark the tasks that it puts back
   */
  public record Head(
      Instant now, String snapshot, String members, int nodes, int threads, boolean mixed) {}

  /**
   * A started run.
   *
   * @param tasks how many it has, counted to just over 100
   * @param firstListed its first task, if it started from a fixed list and so was never planned
   */
  public record RunRow(
      long id,
      UUID uuid,
      String job,
      long number,
      Instant fireTime,
      Map<String, String> parameters,
      int retries,
      boolean planned,
      boolean finishing,
      boolean paused,
      boolean stopping,
      boolean plansHere,
      int tasks,
      long firstListed,
      long lastTask) {}

  /**
   * Tasks that have begun to wait in a run.
   *
   * @param line the group of the fresh ones
   * @param firstFresh the lowest id among those without a due time, or 0
   */
  public record Arrival(
      long runId,
      boolean grouped,
      @Nullable String line,
      long firstFresh,
      long lastArrival,
      Optional<Instant> firstDue) {}

  /** One poll's answer. Runs that have closed, or wait, are {@code inactive}. */
  public record Feed(Head head, List<RunRow> runs, List<Long> inactive, List<Arrival> arrivals) {}

  /** Without a snapshot to resume from, it finds no arrivals. */
  public Feed poll(long member, Scope scope, @Nullable String since, Collection<Long> awaited) {
    List<Head> head = new ArrayList<>();
    List<RunRow> runs = new ArrayList<>();
    List<Long> inactive = new ArrayList<>();
    List<Arrival> arrivals = new ArrayList<>();
    SqlCall.Mapper<Head> heads = Rows.of(Head.class);
    SqlCall.Mapper<RunRow> runRows = Rows.of(RunRow.class);
    SqlCall.Mapper<Arrival> arrivalRows = Rows.of(Arrival.class);
    sql.statement(FEED)
        .bind("member", member)
        .bind("scope", Columns.word(scope))
        .bind("since", since)
        .bind("awaited", Columns.longs(awaited, id -> id))
        .readByIndex(
            row ->
                row.getLong("run_id") != 0
                    ? arrivals.add(arrivalRows.map(row))
                    : row.getLong("id") == 0
                        ? head.add(heads.map(row))
                        : row.getBoolean("active")
                            ? runs.add(runRows.map(row))
                            : inactive.add(row.getLong("id")));
    return new Feed(head.get(0), runs, inactive, arrivals);
  }
}
