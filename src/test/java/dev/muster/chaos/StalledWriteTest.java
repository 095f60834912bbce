package dev.muster.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.MemberStore;
import dev.muster.internal.store.cluster.SchedulerStore;
import dev.muster.internal.store.cluster.StalledWriteStore;
import dev.muster.job.Job;
import dev.muster.job.Schedule;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A link fails in the middle of a write, and the server never hears that its client has gone. */
class StalledWriteTest {
  private final TestCluster cluster = new TestCluster();
  private final FaultProxy proxy = FaultProxy.to(cluster.database().url());
  private final PostgresDistributeFeature behindProxy =
      PostgresDistributeFeature.builder(proxy.url())
          .heartbeat(Duration.ofMillis(200))
          .lease(Duration.ofSeconds(2))
          .build();
  private final Job job =
      Job.named("tick")
          .schedule(Schedule.fixedRate(Duration.ofSeconds(1)))
          .handler(task -> {})
          .build();
  private final TaskSchedulerManager node =
      TaskSchedulerManager.builder(TestCluster.SCHEDULER, behindProxy).addJob(job).build();

  @AfterEach
  void close() {
    proxy.heal();
    node.close();
    behindProxy.close();
    proxy.close();
    cluster.close();
  }

  /** The first holds the scheduler's row, the second the member's own. */
  @ParameterizedTest
  @ValueSource(strings = {"leader_id IS NOT NULL", "SET heartbeat_at = now()"})
  void aLoneNodeEndsItsOwnStalledWriteAndGoesOn(String statement) throws Exception {
    node.start();
    proxy.strandAt(statement).get(60, TimeUnit.SECONDS);
    String since = cluster.database().queryString("SELECT now()::text");

    TestCluster.await(
        "a heartbeat and a run after the stall",
        () ->
            cluster
                .database()
                .queryBoolean(
                    """
        SELECT (SELECT max(heartbeat_at) FROM muster.muster_members) > since + interval '2 s'
           AND EXISTS (SELECT FROM muster.muster_runs WHERE state = 'succeeded' AND created_at > since)
        FROM (SELECT ?::timestamptz AS since) s""",
                    since));
  }

  @Test
  void anElectionDoesNotWaitOutALockOnTheScheduler() throws SQLException {
    Sql sql =
        new Sql(cluster.database().dataSource(), "muster").forScheduler(TestCluster.SCHEDULER);
    var applicant =
        new MemberStore.Applicant("judge", 1, Duration.ofMillis(200), Duration.ofSeconds(10));
    long judge = new MemberStore(sql).join(applicant, 0, null, false).orElseThrow().id();
    try (Connection blocker = cluster.database().dataSource().getConnection()) {
      blocker.setAutoCommit(false);
      blocker.createStatement().execute("SELECT FROM muster.muster_schedulers FOR UPDATE");

      assertThat(new SchedulerStore(sql).elect(judge).term()).isZero();
      blocker.rollback();
    }
    assertThat(new SchedulerStore(sql).elect(judge).term()).isEqualTo(1);
  }

  @Test
  void anApplicationsOwnStalledTransactionIsLeftAlone() throws Exception {
    cluster.database().execute("CREATE TABLE orders (id integer)");
    try (FaultProxy other = FaultProxy.to(cluster.database().url())) {
      CompletableFuture<Void> stranded = other.strandAt("INSERT INTO orders");
      cluster.async(
          () -> {
            try (Connection application = TestDatabase.dataSource(other.url()).getConnection();
                Statement statement = application.createStatement()) {
              return statement.execute("INSERT INTO orders VALUES (1); SELECT 1");
            } catch (SQLException e) {
              return false;
            }
          });
      stranded.get(60, TimeUnit.SECONDS);
      String stalled =
          "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND wait_event = 'ClientRead' AND backend_xid IS NOT NULL";
      TestCluster.await("the stall", () -> cluster.database().queryLong(stalled) == 1);

      assertThat(
              new StalledWriteStore(new Sql(cluster.database().dataSource(), "muster"))
                  .end(Duration.ZERO))
          .isEmpty();
      assertThat(cluster.database().queryLong(stalled)).isEqualTo(1);
    }
  }
}
