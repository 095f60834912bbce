package dev.muster.internal.store.cluster;

import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.job.MusterException;
import java.util.List;

/** The scheduler's row: who leads, and in which term. */
public record SchedulerStore(Sql sql) {
  static final String CREATE =
      "INSERT INTO muster_schedulers (name) VALUES (:scheduler) ON CONFLICT DO NOTHING";

  static final String RESIGN =
      """
      WITH resigned AS (
        UPDATE muster_schedulers SET leader_id = NULL
        WHERE name = :scheduler AND leader_id = :member RETURNING 1)
      SELECT pg_notify(:channel, 'members') FROM resigned""";

  // Elections share the heartbeat's connection. A longer wait would make the judge look dead too.
  private static final String WAIT_ONE_HEARTBEAT =
      """
      SELECT set_config('lock_timeout', ceil(1000 * extract(epoch FROM heartbeat))::bigint::text, true)
      FROM muster_members WHERE id = :member""";

  private static final String ELECT =
      """
      WITH dead AS (
        DELETE FROM muster_members WHERE id IN (
          SELECT m.id FROM muster_members m JOIN muster_members me ON me.id = :member
          WHERE m.scheduler = :scheduler AND m.id <> me.id
            -- Silence proves nothing unless the judge was in contact all through it.
            AND me.heartbeat_at >= now() - 2 * me.heartbeat
            AND me.contact_since <= greatest(m.heartbeat_at, now() - m.lease)
            AND (m.heartbeat_at < now() - m.lease
              OR (m.heartbeat_at < now() - 2.5 * m.heartbeat
                AND m.pid IS NOT NULL AND m.pid NOT IN (SELECT pid FROM pg_stat_activity)))
          FOR UPDATE OF m SKIP LOCKED)
        RETURNING id, name),
      elected AS (
        UPDATE muster_schedulers s SET leader_id = :member, term = term + 1, elected_at = now()
        WHERE s.name = :scheduler AND EXISTS (SELECT FROM muster_members WHERE id = :member)
          AND (s.leader_id IN (SELECT id FROM dead)
            OR NOT EXISTS (SELECT FROM muster_protocols WHERE member_id = s.leader_id)) -- gone, or of 0.1.0
        RETURNING term)
      SELECT (SELECT term FROM elected) AS term, ARRAY(SELECT name FROM dead) AS dead""";

  /** The members found dead, and the term that the judge won, or 0. */
  public record Election(List<String> dead, long term) {}

  /** Removes dead members, and takes the lead if it is vacant or a node of 0.1.0 has it. */
  public Election elect(long member) {
    try {
      return sql.statement(
              WAIT_ONE_HEARTBEAT, SchedulerLock.TAKE, MemberStore.REWIND_HEARTBEATS, ELECT)
          .bind("member", member)
          .write(Rows.of(Election.class))
          .get(0);
    } catch (MusterException e) {
      if (SqlStates.LOCK_NOT_AVAILABLE.equals(Errors.sqlState(e))) {
        return new Election(List.of(), 0); // the next heartbeat calls another
      }
      throw e;
    }
  }
}
