package dev.muster.internal.store.cluster;

import dev.muster.internal.sql.Channel;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.store.task.RequeueStore;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Members: joining, heartbeats and leaving. */
public record MemberStore(Sql sql) {
  private static final String JOIN =
      """
      WITH joined AS (
        INSERT INTO muster_members (scheduler, name, threads, heartbeat, lease, pid, joined_at, state)
        VALUES (:scheduler, :name, :threads, :heartbeat::interval, :lease::interval,
                CASE WHEN pg_backend_pid() = :pid THEN pg_backend_pid() END,
                coalesce(:joinedAt::timestamptz, now()), CASE WHEN :draining THEN 'draining' ELSE 'idle' END)
        ON CONFLICT (scheduler, name) DO NOTHING
        RETURNING id, joined_at),
      spoken AS (INSERT INTO muster_protocols (member_id, version) SELECT id, 2 FROM joined)
      SELECT id, joined_at FROM joined""";

  private static final String HOLDER =
      """
      SELECT id, heartbeat_at, extract(epoch FROM heartbeat) AS heartbeat,
             heartbeat_at < now() - lease
               OR (heartbeat_at < now() - 2.5 * heartbeat
                 AND pid IS NOT NULL AND pid NOT IN (SELECT pid FROM pg_stat_activity)) AS dead
      FROM muster_members WHERE scheduler = :scheduler AND name = :name""";

  /**
   * Lets the leases of members last heard "in the future" run from now, after the clock has stepped
   * back. That is later than their true heartbeats, so it cuts no lease short.
   */
  static final String REWIND_HEARTBEATS =
      """
      UPDATE muster_members SET heartbeat_at = now() WHERE id IN (
        SELECT id FROM muster_members WHERE scheduler = :scheduler AND heartbeat_at > clock_timestamp() + heartbeat
        FOR NO KEY UPDATE SKIP LOCKED)""";

  private static final String REPLACE =
      "DELETE FROM muster_members WHERE id = :member AND heartbeat_at = :heartbeatAt";

  // The pid is recorded only on a direct connection: a pooler closes backends under live clients.
  private static final String HEARTBEAT =
      """
      WITH me AS (
        UPDATE muster_members
        SET heartbeat_at = now(), running = :running,
            pid = CASE WHEN pg_backend_pid() = :pid THEN pg_backend_pid() END,
            state = CASE WHEN state = 'draining' THEN state WHEN :running > 0 THEN 'working' ELSE 'idle' END,
            contact_since = CASE WHEN :reconnected OR heartbeat_at < now() - 2 * heartbeat OR contact_since > now()
                                 THEN now() ELSE contact_since END
        WHERE id = :member
        RETURNING id, state, pid)
      SELECT me.state = 'draining' AS draining, me.pid IS NOT NULL AS direct,
             CASE WHEN s.leader_id = me.id THEN s.term END AS term,
             CASE WHEN s.leader_id = me.id
               THEN EXISTS (SELECT FROM muster_members m WHERE m.scheduler = s.name AND m.id <> me.id
                              AND m.heartbeat_at NOT BETWEEN now() - 2.5 * m.heartbeat AND clock_timestamp() + m.heartbeat)
               ELSE NOT EXISTS (SELECT FROM muster_members m JOIN muster_protocols p ON p.member_id = m.id WHERE m.id = s.leader_id
                                  AND m.heartbeat_at BETWEEN now() - 2.5 * m.heartbeat AND clock_timestamp() + m.heartbeat)
             END AS election_due
      FROM me, muster_schedulers s WHERE s.name = :scheduler""";

  // By the last heartbeat, the history tells a node that left from one that died.
  private static final String LEAVE =
      """
      UPDATE muster_members SET heartbeat_at = now() WHERE id = :member;
      DELETE FROM muster_members WHERE id = :member""";

  private static final String DRAIN =
      """
      WITH changed AS (
        UPDATE muster_members SET state = 'draining' WHERE scheduler = :scheduler AND name = :name AND state <> 'draining')
      SELECT FROM muster_members WHERE scheduler = :scheduler AND name = :name""";

  /** How a node describes itself. */
  public record Applicant(String name, int threads, Duration heartbeat, Duration lease) {}

  /** A member's id, and when its node first joined, which decides whose job definitions win. */
  public record Incarnation(long id, Instant joinedAt) {}

  /** The member that has a name. */
  public record Holder(long id, Instant heartbeatAt, Duration heartbeat, boolean dead) {}

  /**
   * The answer to a heartbeat.
   *
   * @param term this member's term as leader, or 0
   * @param electionDue whether someone that this member watches is silent, or there is no leader
   *     but an older release's
   * @param direct whether the connection reaches PostgreSQL without a pooler
   */
  public record Pulse(long term, boolean electionDue, boolean draining, boolean direct) {}

  /** Empty if the name is taken. */
  public Optional<Incarnation> join(
      Applicant node, int pid, @Nullable Instant joinedAt, boolean draining) {
    return sql.statement(SchedulerStore.CREATE, JOIN)
        .bind("name", node.name())
        .bind("threads", node.threads())
        .bind("heartbeat", node.heartbeat())
        .bind("lease", node.lease())
        .bind("pid", pid)
        .bind("joinedAt", joinedAt)
        .bind("draining", draining)
        .writeFirst(Rows.of(Incarnation.class));
  }

  public Optional<Holder> holder(String name) {
    return sql.statement(REWIND_HEARTBEATS, HOLDER)
        .bind("name", name)
        .writeFirst(Rows.of(Holder.class));
  }

  /** Removes a node's dead predecessor, unless it has heartbeat since, and requeues its tasks. */
  public List<RequeueStore.Requeued> replace(Holder holder) {
    List<RequeueStore.Stroke> stroke =
        sql.statement(
                SchedulerLock.TAKE,
                REPLACE,
                SqlCall.BY_INDEX,
                Channel.SEND_WORK,
                RequeueStore.REQUEUE)
            .bind("member", holder.id())
            .bind("heartbeatAt", holder.heartbeatAt())
            .bind("onlyOwner", holder.id())
            .bind("runs", new long[0])
            .write(Rows.of(RequeueStore.Stroke.class));
    return new RequeueStore(sql).freedBy(stroke);
  }

  /** Renews the lease. Empty if the member was declared dead. */
  public Optional<Pulse> heartbeat(long member, int pid, boolean reconnected, int running) {
    return sql.statement(HEARTBEAT)
        .bind("member", member)
        .bind("pid", pid)
        .bind("reconnected", reconnected)
        .bind("running", running)
        .writeFirst(Rows.of(Pulse.class));
  }

  /** Hands back whatever still names the member, removes it, and resigns if it leads. */
  public void leave(long member) {
    sql.statement(
            SchedulerLock.TAKE,
            SqlCall.BY_INDEX,
            RequeueStore.HAND_BACK,
            LEAVE,
            SchedulerStore.RESIGN,
            Channel.SEND_WORK,
            Channel.SEND_DUTY)
        .bind("member", member)
        .bind("heldIds", new long[0])
        .bind("heldTokens", new long[0])
        .write();
  }

  /** False if no member has the name. */
  public boolean drain(String name) {
    return sql.statement(Channel.SEND_MEMBERS, DRAIN).bind("name", name).write();
  }
}
