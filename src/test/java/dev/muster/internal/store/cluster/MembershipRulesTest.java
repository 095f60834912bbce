package dev.muster.internal.store.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.sql.KeptConnection;
import dev.muster.internal.sql.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** When a member counts as dead. Silence is made by moving its timestamps back. */
class MembershipRulesTest {
  private final TestCluster cluster = new TestCluster();
  private final TestDatabase database = cluster.database();
  private final Sql sql = new Sql(database.pool(2), "muster").forScheduler("s");
  private final MemberStore members = new MemberStore(sql);
  private final long judge = join("judge");
  private final long other = join("other");

  @AfterEach
  void close() {
    cluster.close();
  }

  @Test
  void aPidIsRecordedOnlyIfTheDriverKnowsTheRealOne() {
    try (KeptConnection kept = new KeptConnection(database.dataSource(), Duration.ofSeconds(30))) {
      MemberStore direct = new MemberStore(sql.on(kept));
      assertThat(direct.heartbeat(other, kept.driverPid(), false, 0).orElseThrow().direct())
          .isTrue();
      assertThat(direct.heartbeat(other, kept.driverPid() + 1, false, 0).orElseThrow().direct())
          .isFalse();
    }
  }

  @Test
  void aMemberWhoseBackendIsGoneIsDeadAfterTwoAndAHalfHeartbeats() {
    contactSince(judge, 3_600);
    silent(other, 120, -1);
    assertThat(dead(sql)).isEmpty();
    silent(other, 160, -1);
    assertThat(dead(sql)).containsExactly("other");
  }

  @Test
  void aMemberWhoseBackendLivesGetsItsWholeLeaseEvenFromAnotherRole() throws SQLException {
    String role = database.createRole();
    database.execute("GRANT USAGE ON SCHEMA muster TO " + role);
    database.execute(
        "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA muster TO " + role);
    Sql asRole = new Sql(TestDatabase.dataSource(database.urlAs(role)), "muster").forScheduler("s");
    contactSince(judge, 3_600);
    try (Connection backend = database.dataSource().getConnection()) {
      silent(other, 550, backend.unwrap(PGConnection.class).getBackendPID());
      assertThat(dead(asRole)).isEmpty();
      silent(other, 610, backend.unwrap(PGConnection.class).getBackendPID());
      assertThat(dead(asRole)).containsExactly("other");
    }
  }

  @Test
  void aJudgeThatReconnectedOrHadAGapMustWaitAFullLease() {
    silent(other, 3_000, -1);
    contactSince(judge, 3_600);
    members.heartbeat(judge, 0, true, 0);
    assertThat(dead(sql)).isEmpty();

    contactSince(judge, 3_600);
    silent(judge, 130, -1);
    assertThat(dead(sql)).isEmpty();
    members.heartbeat(judge, 0, false, 0);
    assertThat(dead(sql)).isEmpty();

    contactSince(judge, 610);
    assertThat(dead(sql)).containsExactly("other");
  }

  private long join(String name) {
    return members
        .join(
            new MemberStore.Applicant(name, 1, Duration.ofMinutes(1), Duration.ofMinutes(10)),
            0,
            null,
            false)
        .orElseThrow()
        .id();
  }

  private List<String> dead(Sql on) {
    return new SchedulerStore(on).elect(judge).dead();
  }

  private void silent(long member, int seconds, int pid) {
    database.execute(
        "UPDATE muster.muster_members SET heartbeat_at = now() - ? * interval '1 s', pid = ? WHERE id = ?",
        seconds,
        pid,
        member);
  }

  private void contactSince(long member, int seconds) {
    database.execute(
        "UPDATE muster.muster_members SET contact_since = now() - ? * interval '1 s' WHERE id = ?",
        seconds,
        member);
  }
}
