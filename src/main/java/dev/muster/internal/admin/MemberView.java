package dev.muster.internal.admin;

import dev.muster.admin.ClusterInfo;
import dev.muster.admin.MemberInfo;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jdbi.v3.core.mapper.Nested;
import org.jdbi.v3.core.mapper.PropagateNull;

/** Reads the members and the leader. */
record MemberView(Sql sql) {
  private static final String CLUSTER =
      """
      SELECT now() AS now, s.term, m.name, m.state, m.threads, m.running, m.joined_at, m.id = s.leader_id AS leads,
             extract(epoch FROM greatest(now() - m.heartbeat_at, '0')) AS heartbeat_age,
             m.heartbeat_at + m.lease > now() AS live
      FROM (SELECT) one
      LEFT JOIN muster_schedulers s ON s.name = :scheduler
      LEFT JOIN muster_members m ON m.scheduler = :scheduler
      ORDER BY m.name LIMIT 10000""";

  @PropagateNull("name")
  private record Member(
      String name,
      State state,
      int threads,
      int running,
      Instant joinedAt,
      Duration heartbeatAge,
      boolean live)
      implements MemberInfo {}

  private record Cluster(
      Instant now, List<MemberInfo> members, Optional<MemberInfo> leader, long term)
      implements ClusterInfo {}

  /** A scheduler without members has one row, with no member. */
  private record ClusterRow(
      Instant now, long term, @Nested Optional<Member> member, boolean leads) {}

  ClusterInfo cluster() {
    List<ClusterRow> rows = sql.statement(CLUSTER).read(Rows.of(ClusterRow.class));
    Optional<MemberInfo> leader =
        rows.stream().filter(ClusterRow::leads).findAny().flatMap(ClusterRow::member);
    return new Cluster(
        rows.get(0).now(),
        rows.stream().<MemberInfo>flatMap(row -> row.member().stream()).toList(),
        leader.filter(MemberInfo::live),
        rows.get(0).term());
  }
}
