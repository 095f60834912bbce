package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.result;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class SweepReplicaTest {
  private static PostgresServer primary;
  private static PostgresServer standby;
  private static SweepRig rig;
  private static DataSource replica;
  private static String read;

  @BeforeAll
  static void startServers() {
    primary = TestPostgres.startPrivate();
    rig = new SweepRig(primary.createDatabase());
    read = rig.table(95);
    standby = primary.startStandby();
    replica = TestDatabase.dataSource(JdbcUrls.withDatabase(standby.url(), rig.database.name()));
  }

  @AfterEach
  void stopNodes() {
    rig.stopNodes();
  }

  @AfterAll
  static void stopServers() {
    rig.close();
    standby.close();
    primary.close();
  }

  @Test
  void aReadOnlySweepReadsAReplicaAndResumes() {
    List<Integer> ids = new CopyOnWriteArrayList<>();
    AtomicBoolean failed = new AtomicBoolean();
    succeeded(
        rig.run(
            2,
            Sweep.over(Databases.of("replica", replica).withProgressTable())
                .tables(read)
                .readOnly()
                .batchSize(10)
                .job(
                    "job",
                    batch -> {
                      if (batch.highKey().equals(List.of("30"))
                          && failed.compareAndSet(false, true)) {
                        throw new IOException("the cache is away");
                      }
                      ids.addAll(batch.rows(row -> row.getInt("id")));
                    })
                .retry(SweepRig.QUICK_RETRY)));
    assertThat(failed).isTrue();
    assertThat(ids).hasSize(95).doesNotHaveDuplicates();
  }

  @Test
  void aReadOnlySweepCannotWrite() {
    assertThat(
            error(
                rig.run(
                    1, rig.sweep(read).readOnly().job("job", INCREMENT).retry(RetryPolicy.NONE))))
        .contains("read-only transaction");
  }

  @Test
  void waitsWhileTheReplicaLags() throws SQLException {
    String table = rig.table(30);
    AtomicInteger looks = new AtomicInteger();
    try (Connection connection = replica.getConnection()) {
      connection.createStatement().execute("SELECT pg_wal_replay_pause()");
      await()
          .atMost(Duration.ofSeconds(30))
          .until(
              () -> {
                rig.table(1);
                return rig.database.queryBoolean(
                    "SELECT count(*) > 0 FROM pg_stat_replication WHERE replay_lag > '300ms' AND replay_lsn < sent_lsn");
              });
      Run run =
          rig.trigger(
              1,
              rig.sweep(table)
                  .maxReplicaLag(Duration.ofMillis(200))
                  .backOffWhile(database -> looks.incrementAndGet() < 0)
                  .job("job", INCREMENT));
      await().until(() -> looks.get() >= 3);
      assertThat(rig.counts(table)).isEqualTo("0=30");
      connection.createStatement().execute("SELECT pg_wal_replay_resume()");
      succeeded(result(run));
    }
    assertThat(rig.counts(table)).isEqualTo("1=30");
  }

  @Test
  void aNamedReplicaThatIsNotStreamingHoldsTheSweepUntilItIs() {
    String table = rig.table(30);
    AtomicInteger looks = new AtomicInteger();
    Run run =
        rig.trigger(
            1,
            rig.sweep(table)
                .maxReplicaLag(Duration.ofMinutes(1))
                .replicas("east")
                .backOffWhile(database -> looks.incrementAndGet() < 0)
                .job("job", INCREMENT));
    await().until(() -> looks.get() >= 3);
    assertThat(rig.counts(table)).isEqualTo("0=30");
    standby.set("cluster_name", "east").restart();
    succeeded(result(run));
    assertThat(rig.counts(table)).isEqualTo("1=30");
  }

  @Test
  @Tag("ci")
  void aFrozenReplicaHoldsTheSweepEvenOnceItsConnectionIsDropped() throws Exception {
    String table = rig.table(100_000);
    AtomicInteger idleLooks = new AtomicInteger();
    String streaming = "SELECT count(*) > 0 FROM pg_stat_replication WHERE replay_lsn = sent_lsn";
    await().until(() -> rig.database.queryBoolean(streaming));
    String receiver;
    try (Connection connection = replica.getConnection();
        var row =
            connection.createStatement().executeQuery("SELECT pid FROM pg_stat_wal_receiver")) {
      row.next();
      receiver = row.getString(1);
    }
    AtomicBoolean thawed = new AtomicBoolean();
    Run run;
    new ProcessBuilder("sh", "-c", "kill -STOP " + receiver).start().waitFor();
    try {
      run =
          rig.trigger(
              1,
              rig.sweep(table)
                  .batchSize(100)
                  .maxReplicaLag(Duration.ofMillis(200))
                  .maxConcurrentBatches(1)
                  .backOffWhile(database -> idleLooks.incrementAndGet() < 0)
                  .job(
                      "job",
                      batch -> {
                        idleLooks.set(0);
                        batch.execute(INCREMENT);
                        Thread.sleep(thawed.get() ? 0 : 50);
                      }));
      await().until(() -> idleLooks.get() >= 3);
      String held = rig.counts(table);
      rig.database.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_replication");
      await()
          .until(() -> rig.database.queryBoolean("SELECT count(*) = 0 FROM pg_stat_replication"));
      int looks = idleLooks.get();
      await().until(() -> idleLooks.get() >= looks + 4);
      assertThat(rig.counts(table)).isEqualTo(held).contains("0=");
    } finally {
      thawed.set(true);
      new ProcessBuilder("sh", "-c", "kill -CONT " + receiver).start().waitFor();
    }
    succeeded(result(run));
    assertThat(rig.counts(table)).isEqualTo("1=100000");
  }

  @Test
  void failsWhenItsUserCanNoLongerSeeTheLag() {
    String table = rig.table(1_000);
    String role = rig.database.createRole();
    rig.database.execute("GRANT pg_monitor TO " + role);
    rig.database.execute("GRANT SELECT ON %s TO %s".formatted(table, role));
    DataSource monitor = TestDatabase.dataSource(rig.database.urlAs(role));
    Job.Builder job =
        Sweep.over(Databases.of("db", monitor))
            .tables(table)
            .readOnly()
            .batchSize(10)
            .maxRowsPerSecond(100)
            .maxReplicaLag(Duration.ofMinutes(1))
            .job("job", batch -> rig.database.execute("REVOKE pg_monitor FROM " + role));
    assertThat(error(rig.run(1, job.retry(RetryPolicy.NONE)))).contains("GRANT pg_monitor");
  }

  @Test
  void refusesReplicasWithNoBound() {
    assertThatThrownBy(() -> rig.sweep(read).replicas("east").job("job", INCREMENT))
        .hasMessageContaining("call maxReplicaLag");
  }

  @Test
  void refusesALagBoundThatItCouldNotSee() {
    DataSource plain = TestDatabase.dataSource(rig.database.urlAs(rig.database.createRole()));
    assertThatThrownBy(
            Sweep.over(Databases.of("db", plain)).tables(read).maxReplicaLag(Duration.ofSeconds(1))
                ::preview)
        .hasMessageContaining("GRANT pg_monitor");
  }
}
