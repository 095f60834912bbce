package dev.muster.internal.store;

import dev.muster.admin.ClusterInfo;
import dev.muster.admin.MemberInfo;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Reads the members and the leader. */
public final class MemberView {
  private static final String CLUSTER =
      """
      SELECT now() AS now, s.term, m.name, m.state, m.threads, m.running, m.joined_at, m.id = s.leader_id AS leads,
             extract(epoch FROM greatest(now() - m.heartbeat_at, '0')) AS age, m.heartbeat_at + m.lease > now() AS live
      FROM (SELECT) one
      LEFT JOIN muster_schedulers s ON s.name = :scheduler
      LEFT JOIN muster_members m ON m.scheduler = :scheduler
      ORDER BY m.name LIMIT 10000""";

  private final Sql sql;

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

  private record Line(Instant now, long term, Optional<MemberInfo> member, boolean leads) {}

  public MemberView(Sql sql) {
    this.sql = sql;
  }

  public ClusterInfo cluster() {
    List<Line> lines =
        sql.statement(CLUSTER)
            .read(
                row ->
                    new Line(
                        Columns.instant(row, "now"),
                        row.getLong("term"),
                        member(row),
                        row.getBoolean("leads")));
    return new Cluster(
        lines.get(0).now(),
        lines.stream().flatMap(line -> line.member().stream()).toList(),
        lines.stream().filter(Line::leads).findAny().flatMap(Line::member).filter(MemberInfo::live),
        lines.get(0).term());
  }

  private static Optional<MemberInfo> member(ResultSet row) throws SQLException {
    String name = row.getString("name");
    return name == null
        ? Optional.empty()
        : Optional.of(
            new Member(
                name,
                Columns.constant(MemberInfo.State.class, row, "state"),
                row.getInt("threads"),
                row.getInt("running"),
                Columns.instant(row, "joined_at"),
                Columns.seconds(row, "age"),
                row.getBoolean("live")));
  }
}
