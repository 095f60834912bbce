package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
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
  private static final double UNPACED = 1e18;

  private static final String CLAIM =
      """
      WITH run AS MATERIALIZED (
        SELECT r.planned, r.planned AND NOT r.finishing AS at_work, m.name AS node, clock_timestamp() AS at,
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
      paces AS MATERIALIZED ( -- the job's and each group's: how long ago its next task could have started
        SELECT p.line, p.gap, b.behind, least(floor(b.behind / p.gap) + 1, 1000000)::integer AS starts, c.at
        FROM (SELECT '' AS line, :gap AS gap, :slack AS slack WHERE :gap > 0
              UNION ALL SELECT g, :groupGap, :groupSlack FROM unnest(:groups) g WHERE :groupGap > 0 AND ascii(g) <> 1) p,
        (SELECT extract(epoch FROM at)::float8 AS at FROM run WHERE at_work) c, LATERAL (
          SELECT c.at - (SELECT free_at FROM muster_rates WHERE scheduler = :scheduler AND job = :job AND group_name = p.line) AS since
          OFFSET 0) s,
        -- A time further ahead than one gap was left by a clock that has stepped back, or by a slower limit.
        LATERAL (SELECT CASE WHEN s.since < -p.gap - p.slack THEN 0 ELSE least(s.since, p.slack) END AS behind) b),
      room AS MATERIALIZED (
        SELECT greatest(0, least(:size, :maxRunning - (SELECT count(*) FROM running), (SELECT starts FROM paces WHERE line = ''))) AS tasks
        FROM run),
      asked AS MATERIALIZED (
        SELECT g.*, NOT :byDatabase AND most = 1 AS ordered, (pace ->> 0)::float8 AS behind, least((pace ->> 1)::integer, most - coalesce(((
                 SELECT jsonb_object_agg(line, tasks) FROM (
                   SELECT line, count(*) AS tasks FROM running WHERE line IS NOT NULL GROUP BY line) c) ->> g.line)::integer, 0)) AS slots
        FROM unnest(:groups, :floors) WITH ORDINALITY g (line, floor, turn), LATERAL (
          SELECT CASE WHEN ascii(g.line) = 1 THEN 1
                      ELSE coalesce((SELECT max_batches FROM muster_sweep_limits WHERE run_id = :run), :maxPerGroup) END AS most,
                 (SELECT jsonb_object_agg(line, ARRAY[behind, starts]) FROM paces) -> g.line AS pace OFFSET 0) own
        WHERE (SELECT tasks FROM room) > 0),
      heads AS MATERIALIZED ( -- one more than each group may give, to learn whether it has more
        SELECT g.turn, t.*, t.rank <= least(g.slots, :each) AND NOT t.held AS ready FROM asked g, LATERAL (
          SELECT *, row_number() OVER (ORDER BY held AND NOT g.ordered, part, joined, id) AS rank FROM (
            SELECT t.place, t.id, t.losses, t.part, t.part = 2 AND t.due_at IS NULL AS fresh,
                   -- When it joined the line. Ids alone order those without a delay, whatever the clock did.
                   CASE WHEN t.part = 2 THEN coalesce(t.due_at, max(t.enqueued_at) FILTER (WHERE t.due_at IS NULL) OVER (ORDER BY t.id)) END AS joined,
                   (t.part = 0 OR t.due_at > now() OR CASE WHEN t.keyed THEN (
                     SELECT true FROM muster_tasks
                     WHERE run_id + 0 = :run AND name = t.name AND keyed AND state IN ('waiting', 'running')
                       AND (state = 'running' OR token > 0 AND id < t.id) LIMIT 1) END) IS TRUE AS held
            FROM (
              SELECT t.* FROM generate_series(CASE WHEN :hold AND ascii(g.line) <> 1 THEN 0 ELSE 1 END, 2) p, LATERAL (
                SELECT ctid AS place, id, losses, p AS part, due_at, enqueued_at, keyed, name FROM muster_tasks
                WHERE run_id + 0 = :run AND coalesce(group_name, database_name) COLLATE "C" = g.line AND state IN ('waiting', 'failed')
                  AND CASE WHEN state = 'failed' THEN 0 WHEN token > 0 THEN 1 ELSE 2 END = p
                  AND due_at <= CASE WHEN p < 2 AND g.ordered THEN 'infinity' ELSE now() END
                ORDER BY due_at, id LIMIT :each + 1) t
              UNION ALL
              SELECT t.* FROM generate_series(CASE WHEN :byDatabase THEN 1 ELSE 2 END, 2) p, LATERAL (
                SELECT ctid, id, losses, p, due_at, enqueued_at, keyed, name FROM muster_tasks
                WHERE run_id + 0 = :run AND coalesce(group_name, database_name) COLLATE "C" = g.line AND state IN ('waiting', 'failed')
                  AND CASE WHEN state = 'failed' THEN 0 WHEN token > 0 THEN 1 ELSE 2 END = p AND due_at IS NULL
                  AND id > CASE WHEN p = 2 THEN g.floor ELSE 0 END AND id <= :ceiling
                ORDER BY due_at, id LIMIT :each + 1) t) t OFFSET 0) t) t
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
          payload IS NOT NULL AS has_payload, (extract(epoch FROM fire_at) * 1000000)::bigint AS fire_at, group_name, keyed),
      paced AS (
        INSERT INTO muster_rates (scheduler, job, group_name, free_at)
        SELECT :scheduler, :job, p.line, p.at - p.behind + count(*) * p.gap
        FROM paces p JOIN (SELECT unnest(ARRAY['', group_name]) AS line FROM claimed) c USING (line)
        GROUP BY p.line, p.at, p.behind, p.gap
        ON CONFLICT (scheduler, job, group_name) DO UPDATE SET free_at = excluded.free_at),
      times AS (SELECT DISTINCT claimed_at FROM running ORDER BY 1 LIMIT 500),
      counted AS (
        SELECT room.tasks AS room, ARRAY(SELECT claimed_at FROM times)::text AS older_claims,
               (SELECT CASE WHEN count(*) = 500 THEN max(claimed_at) ELSE run.at END FROM times)::text AS counted_at,
               (SELECT behind FROM paces WHERE line = '') AS behind,
               ARRAY(SELECT unnest(ARRAY[slots, coalesce(behind, 1e18)]) FROM asked ORDER BY turn) AS slots,
               ARRAY(SELECT unnest(ARRAY[turn, count(*), coalesce(min(id) FILTER (WHERE fresh), 0), bool_or(rank = 1 AND held)::integer]) FROM heads GROUP BY turn) AS heads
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
  public record Groups(List<String> names, List<Long> floors, long ceiling, int each) {
    public static final Groups NONE = new Groups(List.of(), List.of(), 0, 0);
  }

  /**
   * How a group stood before the claim.
   *
   * @param slots how many more of its tasks could start; 0 if its first is held up
   * @param heads how many were waiting, counted to one more than was asked for
   * @param firstFresh the lowest id among those that had never been claimed, or 0
   * @param behind how many seconds ago its rate limit would have let a task start
   */
  public record Standing(long slots, long heads, long firstFresh, double behind) {}

  /**
   * A claim's answer.
   *
   * @param room how many tasks the job's limits allowed, up to the claim's size
   * @param behind as for a group
   * @param groups in the order asked; empty if there was no room
   */
  public record Grant(
      List<ClaimStore.Claimed> tasks,
      int room,
      double behind,
      List<Standing> groups,
      Count count) {}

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
        .bind("floors", Columns.longs(groups.floors(), floor -> floor))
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
                            row.getObject("behind") == null ? UNPACED : row.getDouble("behind"),
                            standings(row),
                            new Count(
                                row.getString("older_claims"),
                                row.getString("counted_at"),
                                sentAt))));
    return grant.isEmpty() ? new Grant(tasks, 0, UNPACED, List.of(), last) : grant.get(0);
  }

  private static List<Standing> standings(ResultSet row) throws SQLException {
    Double[] slots = (Double[]) row.getArray("slots").getArray();
    Long[] heads = (Long[]) row.getArray("heads").getArray();
    Standing[] groups = new Standing[slots.length / 2];
    Arrays.setAll(
        groups, turn -> new Standing(slots[2 * turn].longValue(), 0, 0, slots[2 * turn + 1]));
    for (int i = 0; i < heads.length; i += 4) {
      int turn = heads[i].intValue() - 1;
      Standing group = groups[turn];
      groups[turn] =
          new Standing(
              heads[i + 3] == 1 ? 0 : group.slots(), heads[i + 1], heads[i + 2], group.behind());
    }
    return List.of(groups);
  }
}
