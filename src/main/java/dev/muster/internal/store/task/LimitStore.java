package dev.muster.internal.store.task;

import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The claim that obeys a job's {@link Limits}. It counts only once it has the lock. */
public record LimitStore(Sql sql) {
  private static final String CLAIM =
      """
      WITH run AS MATERIALIZED (
        SELECT r.planned, m.name AS node, clock_timestamp() AS at,
               -- Claims that the last count cannot have seen are later than this, even if the clock has stepped back.
               least(:countedAt::timestamptz, now() - :sinceCount::interval) AS recent
        FROM muster_runs r, muster_members m
        WHERE r.id = :run AND r.state IN ('planning', 'running') AND r.stopping_since IS NULL AND NOT r.paused
          AND (r.outcome IS NOT NULL OR NOT (SELECT paused FROM muster_jobs WHERE scheduler = r.scheduler AND name = r.job))
          AND m.id = :member AND m.state <> 'draining'
        FOR KEY SHARE OF m),
      running AS MATERIALIZED (
        SELECT t.* FROM run, muster_runs r, LATERAL (
          SELECT claimed_at, coalesce(group_name, database_name) AS line FROM muster_tasks
          WHERE run_id + 0 = r.id AND state = 'running' AND claimed_at >= run.recent
          UNION ALL
          SELECT t.* FROM unnest(:olderClaims::timestamptz[]) older, LATERAL (
            SELECT claimed_at, coalesce(group_name, database_name) FROM muster_tasks
            WHERE run_id + 0 = r.id AND state = 'running' AND claimed_at = older OFFSET 0) t
          WHERE older < run.recent OFFSET 0) t
        WHERE r.scheduler = :scheduler AND r.job = :job AND r.finished_at IS NULL AND r.state <> 'waiting'),
      room AS MATERIALIZED (
        SELECT greatest(0, least(:size, :maxRunning - (SELECT count(*) FROM running))) AS tasks FROM run),
      asked AS MATERIALIZED (
        SELECT g.*, :maxPerGroup - coalesce(((
                 SELECT jsonb_object_agg(line, tasks) FROM (
                   SELECT line, count(*) AS tasks FROM running WHERE line IS NOT NULL GROUP BY line) c) ->> g.line)::integer, 0) AS slots
        FROM unnest(:groups, :floors) WITH ORDINALITY g (line, floor, turn) WHERE (SELECT tasks FROM room) > 0),
      heads AS MATERIALIZED ( -- one more than each group may give, to learn whether it has more
        SELECT g.turn, g.slots, t.*, t.rank <= least(g.slots, :each) AS ready FROM asked g, LATERAL (
          SELECT *, row_number() OVER (ORDER BY part, id) AS rank FROM (
            SELECT t.* FROM generate_series(1, 2) p, LATERAL (
              SELECT ctid AS place, id, losses, p AS part, false AS fresh FROM muster_tasks
              WHERE run_id + 0 = :run AND coalesce(group_name, database_name) COLLATE "C" = g.line AND state IN ('waiting', 'failed')
                AND CASE WHEN state = 'failed' THEN 0 WHEN token > 0 THEN 1 ELSE 2 END = p AND due_at <= now()
              ORDER BY due_at, id LIMIT :each + 1) t
            UNION ALL
            SELECT t.* FROM generate_series(1, 2) p, LATERAL (
              SELECT ctid, id, losses, p, p = 2 FROM muster_tasks
              WHERE run_id + 0 = :run AND coalesce(group_name, database_name) COLLATE "C" = g.line AND state IN ('waiting', 'failed')
                AND CASE WHEN state = 'failed' THEN 0 WHEN token > 0 THEN 1 ELSE 2 END = p AND due_at IS NULL
                AND id > CASE WHEN p = 2 THEN g.floor ELSE 0 END AND id <= :ceiling
              ORDER BY due_at, id LIMIT :each + 1) t) t) t
        WHERE g.slots > 0 AND (SELECT planned FROM run)),
      due AS MATERIALIZED (
        SELECT * FROM (
          SELECT ctid AS place, id, losses FROM muster_tasks
          WHERE run_id + 0 = :run AND state = 'waiting' AND due_at BETWEEN :dueFrom::timestamptz AND now()
            AND (losses < 2 OR :takeTwiceLost) AND (:anyName OR kind <> 'work' OR name = ANY (:taskNames::text[]))
            AND group_name IS NULL AND (database_name IS NULL OR NOT :byDatabase)
          ORDER BY due_at LIMIT coalesce((SELECT tasks FROM room), 0) FOR NO KEY UPDATE SKIP LOCKED) ungrouped
        UNION ALL
        SELECT * FROM (
          SELECT ctid, id, losses FROM muster_tasks
          WHERE ctid = ANY (ARRAY(SELECT place FROM heads WHERE ready AND (losses < 2 OR :takeTwiceLost)
                                  ORDER BY rank, turn LIMIT (SELECT tasks FROM room)))
          FOR NO KEY UPDATE SKIP LOCKED) grouped),
      admitted AS MATERIALIZED ( -- a task once lost needs a free thread, and one twice lost goes alone
        SELECT place FROM (
          SELECT place, losses, count(*) FILTER (WHERE losses > 0) OVER w AS lost, count(*) FILTER (WHERE losses > 1) OVER w AS twice
          FROM due WINDOW w AS (ORDER BY id)) d
        WHERE losses = 0 OR (lost <= :freeThreads AND (losses = 1 OR twice = 1))),
      fresh AS MATERIALIZED (
        SELECT ctid AS place FROM muster_tasks
        WHERE run_id + 0 = :run AND id > :cursor AND state = 'waiting' AND due_at IS NULL
          AND (:anyName OR name = ANY (:taskNames::text[])) AND group_name IS NULL AND (database_name IS NULL OR NOT :byDatabase)
        ORDER BY id
        LIMIT (SELECT CASE WHEN (SELECT planned FROM run) AND count(*) = (SELECT count(*) FROM admitted)
                           THEN (SELECT tasks FROM room) - count(*) ELSE 0 END FROM due)
        FOR NO KEY UPDATE SKIP LOCKED),
      claimed AS (
        UPDATE muster_tasks SET state = 'running', owner_id = :member, node = (SELECT node FROM run), token = token + 1,
          claimed_at = (SELECT at FROM run), heartbeat_at = (SELECT at FROM run)
        WHERE ctid = ANY (ARRAY(SELECT place FROM admitted UNION ALL SELECT place FROM fresh))
        RETURNING run_id, id, token, failures, losses, due_at IS NULL AS fresh, nullif(kind, 'work') AS kind, name, database_name,
          schema_name, table_name, quoted_name, CASE WHEN octet_length(payload) <= 200 THEN payload END AS payload,
          payload IS NOT NULL AS has_payload, group_name),
      times AS (SELECT DISTINCT claimed_at FROM running ORDER BY 1 LIMIT 500),
      counted AS (
        SELECT room.tasks AS room, ARRAY(SELECT claimed_at FROM times)::text AS older_claims,
               (SELECT CASE WHEN count(*) = 500 THEN max(claimed_at) ELSE run.at END FROM times)::text AS counted_at,
               ARRAY(SELECT slots::bigint FROM asked ORDER BY turn) AS slots,
               ARRAY(SELECT unnest(ARRAY[turn, count(*), coalesce(min(id) FILTER (WHERE fresh), 0)]) FROM heads GROUP BY turn) AS heads
        FROM run, room)
      SELECT * FROM claimed FULL JOIN counted ON false""";

  /**
   * Where the job's running tasks were at the last count: claimed at one of the older times, or
   * after the count. The next count reads only those, and not every task that has run since an old
   * snapshot began.
   *
   * @param sentAt by this node's monotonic clock
   */
  public record Count(String olderClaims, String countedAt, long sentAt) {
    public static Count none() {
      return new Count("{}", "-infinity", System.nanoTime());
    }
  }

  /**
   * The groups to claim from, in turn.
   *
   * @param floors for each group, an id that its fresh tasks all lie after
   * @param ceiling the highest id for which the floors are known to hold
   * @param each the most to take from one group
   */
  public record Groups(List<String> names, long[] floors, long ceiling, int each) {
    public static final Groups NONE = new Groups(List.of(), new long[0], 0, 0);
  }

  /**
   * How a group stood before the claim.
   *
   * @param slots how many more of its tasks could run
   * @param heads how many were waiting, counted to one more than was asked for
   * @param firstFresh the lowest id among those that had never been claimed, or 0
   */
  public record Standing(long slots, long heads, long firstFresh) {}

  /**
   * A claim's answer.
   *
   * @param room how many tasks the job's limit allowed, up to the claim's size
   * @param groups in the order asked; empty if there was no room
   */
  public record Grant(
      List<ClaimStore.Claimed> tasks, int room, List<Standing> groups, Count count) {}

  /** Takes from the groups if any are given, and otherwise tasks that have none. */
  public Grant claim(
      long member,
      ClaimStore.Request request,
      ClaimStore.Admits admits,
      Limits limits,
      Groups groups,
      Count last) {
    long sentAt = System.nanoTime();
    SqlCall call = admits.bindTo(limits.bindTo(sql.statement(SqlCall.BY_INDEX, CLAIM)));
    List<ClaimStore.Claimed> tasks = new ArrayList<>();
    List<Grant> grant = new ArrayList<>();
    call.first(SchedulerLock.TAKE)
        .bind("member", member)
        .bind("run", request.run())
        .bind("cursor", request.cursor())
        .bind("dueFrom", request.dueFrom())
        .bind("size", request.size())
        .bind("groups", groups.names().toArray(String[]::new))
        .bind("floors", groups.floors())
        .bind("ceiling", groups.ceiling())
        .bind("each", groups.each())
        .bind("olderClaims", last.olderClaims())
        .bind("countedAt", last.countedAt())
        .bind("sinceCount", Duration.ofNanos(sentAt - last.sentAt()))
        .write(
            row ->
                row.getLong(1) != 0
                    ? tasks.add(ClaimStore.claimed(row))
                    : grant.add(
                        new Grant(
                            tasks,
                            row.getInt("room"),
                            standings(row),
                            new Count(
                                row.getString("older_claims"),
                                row.getString("counted_at"),
                                sentAt))));
    return grant.isEmpty() ? new Grant(tasks, 0, List.of(), last) : grant.get(0);
  }

  private static List<Standing> standings(ResultSet row) throws SQLException {
    Long[] slots = (Long[]) row.getArray("slots").getArray();
    Long[] heads = (Long[]) row.getArray("heads").getArray();
    Standing[] groups =
        Arrays.stream(slots).map(free -> new Standing(free, 0, 0)).toArray(Standing[]::new);
    for (int i = 0; i < heads.length; i += 3) {
      int turn = heads[i].intValue() - 1;
      groups[turn] = new Standing(slots[turn], heads[i + 1], heads[i + 2]);
    }
    return List.of(groups);
  }
}
