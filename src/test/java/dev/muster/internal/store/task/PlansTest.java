package dev.muster.internal.store.task;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.admin.StagedCluster;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.internal.admin.ClusterAdmin;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.store.run.ClosingStore;
import dev.muster.internal.store.run.TallyStore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The hot statements touch a batch's worth of a large queue, whatever the planner believes. The
 * work is read from the plans that they really ran, as {@code auto_explain} logs them.
 */
@Tag("ci")
class PlansTest {
  private static final int BATCH = 20;
  private static final int LARGE = 60_000;
  private static final long TERM = 1;
  private static final ObjectMapper JSON = new ObjectMapper();

  private static PostgresServer server;

  enum Statistics {
    MISSING,
    FRESH,
    /** Taken while the table was nearly empty. */
    OF_A_TINY_TABLE,
    /** Taken while every task was finished. */
    OF_HISTORY_ALONE,
    /** Taken while every task was waiting, in one run. */
    OF_ONE_WAITING_RUN
  }

  @BeforeAll
  static void startServer() {
    server =
        TestPostgres.startPrivate(
            Map.of(
                "autovacuum", "off",
                "shared_preload_libraries", "auto_explain",
                "auto_explain.log_analyze", "on",
                "auto_explain.log_buffers", "on",
                "auto_explain.log_timing", "off",
                "auto_explain.log_format", "json"));
  }

  @AfterAll
  static void stopServer() {
    server.close();
  }

  @ParameterizedTest
  @EnumSource
  void statementsPlannedAnewTouchOnlyTheirBatch(Statistics statistics) {
    try (TestDatabase database = server.createDatabase()) {
      Staged queue = new Staged(database, "&prepareThreshold=0", "auto");
      queue.exercise(queue.fill(statistics, () -> {}), PlansTest::assertBounded);
    }
  }

  @ParameterizedTest
  @EnumSource
  void genericPlansKeptWhileTheQueueGrewTouchOnlyTheirBatch(Statistics statistics) {
    try (TestDatabase database = server.createDatabase()) {
      Staged queue = new Staged(database, "&prepareThreshold=1", "force_generic_plan");
      long run =
          queue.fill(
              statistics,
              () ->
                  queue.exercise(
                      queue.run("early", 2 * BATCH), (name, statement) -> statement.run()));
      queue.exercise(run, PlansTest::assertBounded);
    }
  }

  @ParameterizedTest
  @EnumSource
  void theTimelineReadsOnlyASampleOfALargeRun(Statistics statistics) {
    try (TestDatabase database = server.createDatabase()) {
      Staged queue = new Staged(database, "", "auto");
      long run = queue.fill(statistics, () -> {});
      assertBounded(
          "timeline", LARGE / 2, () -> new ClusterAdmin(queue.sql, "plans").timeline(run));
    }
  }

  @Test
  void theCheckNoticesAScanOfTheTableOrOfAnIndex() {
    try (TestDatabase database = server.createDatabase()) {
      Staged queue = new Staged(database, "", "auto");
      queue.fill(Statistics.FRESH, () -> {});
      Sql sql = queue.sql;
      assertThatThrownBy(
              () ->
                  assertBounded(
                      "scan",
                      () ->
                          sql.statement("SELECT 1 FROM muster_tasks WHERE name = 'x'")
                              .write(row -> 1)))
          .hasMessageContaining("Seq Scan");
      assertThatThrownBy(
              () ->
                  assertBounded(
                      "scan",
                      () ->
                          sql.statement(
                                  SqlCall.BY_INDEX,
                                  "SELECT 1 FROM muster_tasks WHERE run_id > 0 AND id % 2 = 2")
                              .write(row -> 1)))
          .hasMessageContaining("rows that scan");
    }
  }

  private static void assertBounded(String name, Runnable statement) {
    assertBounded(name, 5 * BATCH, statement);
  }

  private static void assertBounded(String name, int mostRows, Runnable statement) {
    int from = server.log().length();
    statement.run();
    String log = server.log().substring(from);
    List<JsonNode> scans =
        Stream.of(log.split("ms  plan:"))
            .skip(1)
            .map(PlansTest::parse)
            .flatMap(PlansTest::nodes)
            .filter(node -> node.path("Relation Name").asText().equals("muster_tasks"))
            .filter(node -> node.path("Node Type").asText().endsWith("Scan"))
            .toList();
    assertThat(scans).as("scans by %s", name).isNotEmpty();
    assertThat(scans.stream().map(scan -> scan.path("Node Type").asText()))
        .as("scans by %s: %s", name, scans)
        .doesNotContain("Seq Scan");
    double rows =
        scans.stream()
            .mapToDouble(
                scan ->
                    scan.path("Actual Loops").asDouble()
                        * (scan.path("Actual Rows").asDouble()
                            + scan.path("Rows Removed by Filter").asDouble()))
            .sum();
    assertThat(rows).as("rows that %s touched: %s", name, scans).isLessThanOrEqualTo(mostRows);
    // Pages too, since entries passed over inside an index are not counted as rows.
    long pages =
        scans.stream()
            .mapToLong(
                scan ->
                    scan.path("Shared Hit Blocks").asLong()
                        + scan.path("Shared Read Blocks").asLong())
            .sum();
    assertThat(pages).as("pages that %s read: %s", name, scans).isLessThanOrEqualTo(2L * mostRows);
  }

  private static JsonNode parse(String entry) {
    try {
      return JSON.readTree(entry).path("Plan");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Stream<JsonNode> nodes(JsonNode plan) {
    return Stream.concat(
        Stream.of(plan), plan.path("Plans").valueStream().flatMap(PlansTest::nodes));
  }

  /** A queue, and one connection to it whose plans are logged. */
  private static final class Staged {
    private final TestDatabase database;
    private final StagedCluster cluster;
    private final Sql sql;
    private final long member;

    Staged(TestDatabase database, String urlOptions, String planCacheMode) {
      this.database = database;
      this.cluster = new StagedCluster(database, database.pool(1), "plans");
      cluster.member("node", "working", 0, "0s");
      cluster.elect("node", TERM);
      this.member = database.queryLong("SELECT id FROM muster_members");
      DataSource pool =
          database.pool(
              1,
              config -> {
                config.setJdbcUrl(database.url() + urlOptions);
                config.setConnectionInitSql(
                    "SET auto_explain.log_min_duration = 0; SET plan_cache_mode = "
                        + planCacheMode);
              });
      this.sql = new Sql(pool, "public").forScheduler("plans");
    }

    /** Stages history, tasks that back off and a large run, whose id it returns. */
    long fill(Statistics statistics, Runnable early) {
      long tiny = run("tiny", 3);
      finish(tiny);
      if (statistics == Statistics.OF_A_TINY_TABLE) {
        database.execute("VACUUM ANALYZE");
      }
      early.run();
      long old = run("old", LARGE);
      if (statistics == Statistics.OF_ONE_WAITING_RUN) {
        database.execute("VACUUM ANALYZE");
      }
      finish(old);
      if (statistics == Statistics.OF_HISTORY_ALONE) {
        database.execute("VACUUM ANALYZE");
      }
      long run = run("large", LARGE);
      cluster.execute(
          "INSERT INTO muster_tasks (run_id, name, due_at) SELECT ?, -i, now() + interval '1 day' FROM generate_series(1, ?) i",
          run,
          LARGE / 3);
      if (statistics == Statistics.FRESH) {
        database.execute("VACUUM ANALYZE");
      }
      return run;
    }

    long run(String job, int tasks) {
      cluster.job(job);
      cluster.setJob(
          job,
          "policies = policies || jsonb_build_object('on_finish', false, 'stall_ms', 3600000)");
      long run = cluster.run(job, "1min");
      cluster.execute(
          "INSERT INTO muster_tasks (run_id, name) SELECT ?, i FROM generate_series(1, ?) i",
          run,
          tasks);
      return run;
    }

    /** Takes tasks through their lives, checking that each statement also did its work. */
    void exercise(long run, BiConsumer<String, Runnable> check) {
      ClaimStore claims = new ClaimStore(sql);
      RequeueStore requeues = new RequeueStore(sql);
      List<ClaimKey> held = new ArrayList<>();
      Runnable claim =
          () -> {
            held.clear();
            claims
                .claim(
                    member,
                    List.of(new ClaimStore.Request(run, 0, BacklogStore.EARLIEST, BATCH)),
                    new ClaimStore.Admits(BATCH, true))
                .forEach(task -> held.add(task.key()));
            assertThat(held).hasSize(BATCH);
          };
      check.accept("claim", claim);
      check.accept(
          "backlog probe",
          () ->
              assertThat(
                      new BacklogStore(sql)
                          .probe(
                              List.of(
                                  new BacklogStore.Place(
                                      run, held.get(0).id(), BacklogStore.EARLIEST, false)))
                          .get(0)
                          .fresh())
                  .isTrue());
      check.accept("hand back", () -> requeues.handBack(member, held));
      check.accept("claims taken", () -> assertThat(requeues.taken(held)).isEmpty());
      check.accept(
          "inspection",
          () ->
              assertThat(requeues.inspect(Map.of(run, BacklogStore.EARLIEST)).get(0).safeFor())
                  .isPositive());
      check.accept(
          "requeue of none",
          () -> assertThat(requeues.requeue(TERM, List.of(run)).orElseThrow()).isEmpty());
      cluster.execute("UPDATE muster_tasks SET owner_id = -1 WHERE state = 'running'");
      check.accept(
          "requeue",
          () -> assertThat(requeues.requeue(TERM, List.of(run)).orElseThrow()).hasSize(BATCH));
      check.accept("claim of requeued tasks", claim);
      check.accept(
          "complete",
          () -> assertThat(new OutcomeStore(sql).succeed(held)).hasSize(BATCH).containsOnly(true));
      long ended = run("ended-" + run, BATCH);
      cluster.execute("UPDATE muster_tasks SET state = 'succeeded' WHERE run_id = ?", ended);
      check.accept(
          "close",
          () ->
              assertThat(
                      new ClosingStore(sql)
                          .close(
                              TERM,
                              new TallyStore(sql).advance(List.of(TallyStore.Tally.start(ended))),
                              List.of())
                          .orElseThrow())
                  .extracting(ClosingStore.Closed::runId)
                  .containsExactly(ended));
    }

    private void finish(long run) {
      cluster.execute("UPDATE muster_tasks SET state = 'succeeded' WHERE run_id = ?", run);
      cluster.close(run, "succeeded", "1s");
    }
  }
}
