package dev.muster.sweep;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.result;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.admin.HistoryQuery;
import dev.muster.admin.SweepInfo;
import dev.muster.admin.SweepLimits;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** Limits that change while a sweep runs, those that it finds itself, and what it says of them. */
@Tag("ci")
class SweepSteeringTest extends SweepCase {
  private void awaitReason(Run run, String text) {
    await(
        "the reason '" + text + "'",
        () ->
            rig.admin().findSweep(run.id()).stream()
                .flatMap(sweep -> sweep.waits().stream())
                .anyMatch(why -> why.contains(text)));
  }

  private Connection holding(String sql) throws SQLException {
    Connection other = rig.database.dataSource().getConnection();
    other.setAutoCommit(false);
    other.createStatement().execute(sql);
    return other;
  }

  private static int pid(Connection connection) throws SQLException {
    return connection.unwrap(PGConnection.class).getBackendPID();
  }

  @Test
  void aRateIsSpreadOverEachSecond() {
    String table = rig.table(130);
    rig.database.execute("ALTER TABLE " + table + " ADD at timestamptz");

    succeeded(
        rig.run(
            4,
            rig.sweep(table)
                .batchSize(1_000)
                .maxRowsPerSecond(50)
                .job("slow", "UPDATE {table} SET at = now() WHERE {range}")));

    // Late batches can bunch up on a busy machine: at most one for each thread.
    String busiest =
        "SELECT max(n) FROM (SELECT count(*) OVER (ORDER BY at RANGE '1 second' PRECEDING) n FROM %s) s";
    assertThat(rig.database.queryLong(busiest.formatted(table)))
        .isLessThanOrEqualTo(50 + 2 + 4 * 2);
  }

  @Test
  void everyNodeFollowsANewRateAndBatchSize() {
    String table = rig.table(5_000);
    List<Integer> sizes = new CopyOnWriteArrayList<>();
    Job.Builder job =
        rig.sweep(table)
            .maxRowsPerSecond(20)
            .job(
                "job",
                batch -> {
                  sizes.add(batch.size());
                  batch.execute(INCREMENT);
                });
    rig.start(1, job);
    Run run = rig.trigger(1, job);
    awaitReason(run, "throttled to 20 rows a second");

    rig.admin().steer(run.id(), SweepLimits.none().maxRowsPerSecond(1_000_000).batchSize(77));

    succeeded(result(run));
    assertThat(Collections.max(sizes)).isEqualTo(77);
    assertThat(rig.counts(table)).isEqualTo("1=5000");
    assertThat(rig.admin().findSweep(run.id()).orElseThrow().limits().batchSize()).hasValue(77);
    assertThatThrownBy(() -> rig.admin().steer(run.id(), SweepLimits.none()))
        .hasMessageContaining("only a sweep");
    assertThat(
            rig.admin()
                .history(HistoryQuery.all().run(run.id()).limit(1))
                .get(0)
                .detail()
                .orElseThrow())
        .startsWith("steered it to batches of 77 rows");
  }

  @Test
  void concurrencyGoesAboveTheJobsOwnAndBelowIt() {
    AtomicInteger running = new AtomicInteger();
    Deque<Integer> seen = new ConcurrentLinkedDeque<>();
    Run run =
        rig.trigger(
            4,
            rig.sweep(rig.table(200_000))
                .maxConcurrentBatches(2)
                .job(
                    "job",
                    batch -> {
                      seen.add(running.incrementAndGet());
                      batch.execute("SELECT pg_sleep(0.002) FROM {table} WHERE {range}");
                      running.decrementAndGet();
                    }));
    await("two at once", () -> seen.contains(2));
    assertThat(seen).doesNotContain(3);

    rig.admin().steer(run.id(), SweepLimits.none().maxConcurrentBatches(4));
    await("four at once", () -> seen.contains(4));
    rig.admin().steer(run.id(), SweepLimits.none().maxConcurrentBatches(1));

    await(
        "thirty batches alone",
        () -> {
          List<Integer> all = List.copyOf(seen);
          return all.size() > 30
              && all.subList(all.size() - 30, all.size()).stream().allMatch(count -> count == 1);
        });
    rig.admin().cancel(run.id());
  }

  @Test
  void namesTheSessionThatLocksItsTableOrARow() throws SQLException {
    for (String lock : List.of("LOCK %s", "SELECT FROM %s WHERE id = 15 FOR UPDATE")) {
      String table = rig.table(30);
      Run run;
      try (Connection other = holding(lock.formatted(table))) {
        run =
            rig.trigger(
                1, rig.sweep(table).lockTimeout(Duration.ofMillis(200)).job(table, INCREMENT));
        awaitReason(run, table + "\" is locked by pid " + pid(other));
        assertThat(rig.admin().progress(run.id()).orElseThrow().timeLeft()).isEmpty();
      }
      succeeded(result(run));
      assertThat(rig.admin().findSweep(run.id()).orElseThrow().waits()).isEmpty();
    }
  }

  @Test
  void showsWhichKeysEachVersionOfTheSqlDid() {
    String table = rig.table(100);
    String first = "UPDATE {table} SET n = 1 + 0 / (55 - id) WHERE {range}";
    RunResult failed = rig.run(1, rig.sweep(table).job("job", first).retry(RetryPolicy.NONE));
    assertThat(rig.admin().findSweep(failed.runId()).orElseThrow().versions()).isEmpty();

    succeeded(rig.resume(failed, rig.sweep(table)));

    assertThat(rig.admin().findSweep(failed.runId()).orElseThrow().versions())
        .extracting(SweepInfo.Version::sql, SweepInfo.Version::ranges)
        .containsExactly(
            tuple(first, List.of("db." + table + " from '1' to '50'")),
            tuple(INCREMENT, List.of("db." + table + " after '50' to '100'")));
  }

  @Test
  void batchesGrowAndShrinkTowardsTheirTargetTime() {
    List<Integer> sizes = new CopyOnWriteArrayList<>();
    succeeded(
        rig.run(
            1,
            rig.sweep(rig.table(2_000))
                .targetBatchTime(Duration.ofMinutes(10))
                .job("quick", batch -> sizes.add(batch.size()))));
    assertThat(sizes).startsWith(10, 20, 40, 80);

    sizes.clear();
    succeeded(
        rig.run(
            1,
            rig.sweep(rig.table(70))
                .batchSize(32)
                .targetBatchTime(Duration.ofMillis(1))
                .job(
                    "slow",
                    batch -> {
                      sizes.add(batch.size());
                      batch.execute("SELECT pg_sleep(0.005) FROM {table} WHERE {range}");
                    })));
    assertThat(sizes).startsWith(32, 16, 8, 4, 2, 1);
  }

  @Test
  void givesWayToASessionThatWaitsForItsLocks() {
    String table = rig.table(40);
    List<Integer> sizes = new CopyOnWriteArrayList<>();
    BatchHandler handler =
        batch -> {
          batch.execute(INCREMENT);
          if (sizes.isEmpty()) {
            CompletableFuture<?> unused =
                CompletableFuture.runAsync(
                    () -> rig.database.execute("UPDATE " + table + " SET n = n WHERE id = 1"));
            await(
                "a waiter",
                () ->
                    rig.database.queryBoolean(
                        "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'"));
          }
          sizes.add(batch.size());
        };

    succeeded(rig.run(1, rig.sweep(table).maxLockWaiters(0).job("job", handler)));

    assertThat(sizes).startsWith(10, 5, 5);
  }

  @Test
  void waitsWhileTheServerWritesTooMuchWal() {
    String table = rig.table(5_000);

    Run run = rig.trigger(1, rig.sweep(table).maxWalBytesPerSecond(10).job("job", INCREMENT));

    awaitReason(run, "more than 10 bytes of WAL a second");
    assertThat(rig.database.queryLong("SELECT sum(n) FROM " + table)).isLessThanOrEqualTo(10);
    rig.admin().cancel(run.id());
  }

  @Test
  void waitsForTheArchiverAndRefusesASignalThatItCannotRead() {
    assertThat(
            error(rig.run(1, rig.sweep(rig.table(5)).maxArchiveBacklog(1).job("job", INCREMENT))))
        .contains("archive_mode off");
    try (PostgresServer server =
            TestPostgres.startPrivate(Map.of("archive_mode", "on", "wal_level", "replica"));
        SweepRig own = new SweepRig(server.createDatabase())) {
      String table = own.table(20);
      Databases plain =
          Databases.of(
              "db", TestDatabase.dataSource(own.database.urlAs(own.database.createRole())));
      assertThatThrownBy(() -> Sweep.over(plain).tables(table).maxArchiveBacklog(0).preview())
          .hasMessageContaining("GRANT pg_monitor");
      own.database.execute("SELECT pg_switch_wal()");

      Run run = own.trigger(1, own.sweep(table).maxArchiveBacklog(0).job("job", INCREMENT));
      await(
          "the reason",
          () ->
              own.admin()
                  .findSweep(run.id())
                  .filter(sweep -> sweep.waits().toString().contains("the archive backlog is"))
                  .isPresent());
      assertThat(own.counts(table)).isEqualTo("0=20");
      server.set("archive_command", "true").reload();
      own.database.execute("CREATE TABLE wake (); SELECT pg_switch_wal()");

      succeeded(result(run));
    }
  }
}
