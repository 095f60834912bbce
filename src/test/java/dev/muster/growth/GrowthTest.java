package dev.muster.growth;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * No statement that a node or the leader repeats reads more when there is ten times as much to
 * read.
 */
@Tag("ci")
class GrowthTest {
  /** Sent beside the node's, to prove that a growing statement is noticed. */
  private static final List<String> KNOWN_TO_GROW =
      List.of(
          "SELECT id FROM muster_runs WHERE finished_at IS NULL",
          "SELECT count(payload) FROM muster_tasks WHERE owner_id IS NOT NULL");

  private static PostgresServer server;

  @BeforeAll
  static void startServer() {
    server =
        TestPostgres.startPrivate(
            Map.of("autovacuum", "off", "shared_preload_libraries", "pg_stat_statements"));
  }

  @AfterAll
  static void stopServer() {
    server.close();
  }

  @Test
  void sameWorkCostsTheSameAtTenTimesTheBacklogOpenRunsHistoryAndDeadRows() throws Exception {
    Map<String, Meter.Cost> small = costOfWork(1);
    Map<String, Meter.Cost> large = costOfWork(10);

    Map<String, String> grown = new TreeMap<>();
    large.forEach(
        (statement, cost) -> {
          // Timing may have sent a statement at only one size. It is then held against the rest.
          Meter.Cost before = small.getOrDefault(statement, new Meter.Cost(1, 200, 100));
          if (cost.exceeds(before)) {
            grown.put(statement, before + " became " + cost);
          }
        });
    assertThat(large).hasSizeGreaterThan(25);
    assertThat(grown).containsOnlyKeys(KNOWN_TO_GROW.stream().map(Meter::withoutValues).toList());
  }

  @Test
  void pruningUnderAnOldSnapshotIsLinear() throws SQLException {
    assertThat(buffersToPrune(200_000)).isLessThan(12 * buffersToPrune(20_000));
  }

  private static Map<String, Meter.Cost> costOfWork(int size) throws Exception {
    TestDatabase database = server.createDatabase();
    Meter meter = new Meter(database);
    try (LoadedNode node = new LoadedNode(database, size)) {
      node.work(); // a node's first look at a run, and a leader's, reads what is there
      meter.reset();
      node.work();
      KNOWN_TO_GROW.forEach(database::execute);
      return meter.costs();
    }
  }

  private static long buffersToPrune(int tasks) throws SQLException {
    TestDatabase database = server.createDatabase();
    Meter meter = new Meter(database);
    try (TestCluster cluster = new TestCluster(database);
        Connection snapshot = database.dataSource().getConnection()) {
      database.execute(
          """
          INSERT INTO muster.muster_runs (scheduler, job, state, cause, finished_at)
          VALUES ('billing', 'old', 'cancelled', 'trigger', now() - interval '1 year');
          INSERT INTO muster.muster_tasks (run_id, name, state) SELECT 1, i, 'cancelled' FROM generate_series(1, %s) i"""
              .formatted(tasks));
      snapshot.createStatement().execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
      meter.reset();

      cluster.start("node");

      await("pruning", () -> database.queryLong("SELECT count(*) FROM muster.muster_runs") == 0);
      long buffers = meter.costs().values().stream().mapToLong(Meter.Cost::buffers).sum();
      assertThat(database.queryLong("SELECT count(*) FROM muster.muster_tasks")).isZero();
      return buffers;
    }
  }
}
