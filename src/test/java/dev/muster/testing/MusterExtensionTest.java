package dev.muster.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.wiring.NodeRecipe;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.RunResult;
import dev.muster.job.Schedule;
import dev.muster.sweep.Sweep;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class MusterExtensionTest {
  private static TestDatabase database;
  private static HikariDataSource pool;

  @RegisterExtension final MusterExtension muster = MusterExtension.on(() -> pool);

  @BeforeAll
  static void createDatabase() {
    database = TestDatabase.create();
    database.execute("CREATE TABLE notes (note text)");
    pool = database.pool(10);
  }

  @AfterAll
  static void leavesNothingBehind() {
    try {
      assertThat(
              database.queryStrings(
                  "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'muster%'"))
          .isEmpty();
      assertThat(pool.getHikariPoolMXBean().getActiveConnections()).isZero();
    } finally {
      database.close();
    }
  }

  @Test
  void firesAScheduleWithoutWaitingForIt() {
    List<Instant> firings = new CopyOnWriteArrayList<>();
    Schedule schedule = Schedule.cron("0 0 3 1 1 ? 2098-2099", ZoneOffset.UTC);
    muster.start(
        Job.named("yearly")
            .schedule(schedule)
            .handler(task -> firings.add(task.fireTime()))
            .build());

    muster.fire("yearly");
    RunResult second = muster.fire("yearly");

    assertThat(muster.fire("yearly", second.fireTime()).runId()).isEqualTo(second.runId());
    assertThat(firings)
        .containsExactly(
            Instant.parse("2098-01-01T03:00:00Z"), Instant.parse("2099-01-01T03:00:00Z"));
    assertThatThrownBy(() -> muster.fire("yearly")).hasMessageContaining("no next firing");
    assertThatThrownBy(() -> muster.fire("daily")).hasMessageContaining("[yearly]");
  }

  @Test
  void aCrashRepeatsPlainWorkAndNotTransactionalWork() {
    List<String> nodes = new CopyOnWriteArrayList<>();
    muster.start(
        Job.named("charge")
            .retry(RetryPolicy.NONE)
            .handler(
                task -> {
                  nodes.add(task.node());
                  task.connection().createStatement().execute("INSERT INTO notes VALUES ('plain')");
                  task.transaction()
                      .createStatement()
                      .execute("INSERT INTO notes VALUES ('transactional')");
                })
            .build());
    muster.crashAfterHandling("charge");

    assertThat(muster.run("charge").succeeded()).isTrue();

    assertThat(database.queryStrings("SELECT note FROM notes"))
        .containsExactlyInAnyOrder("plain", "plain", "transactional");
    assertThat(nodes).hasSize(2).doesNotHaveDuplicates();
    assertThat(muster.liveNodes()).hasSize(2).doesNotContain(nodes.get(0));
  }

  @Test
  void aSweepOnTheTestsOwnPoolSurvivesACrashInMidBatch() {
    database.execute(
        "CREATE TABLE orders AS SELECT id, 0 AS cents FROM generate_series(1, 50) id; ALTER TABLE orders ADD PRIMARY KEY (id)");
    AtomicInteger batches = new AtomicInteger();
    AtomicInteger finished = new AtomicInteger();
    AtomicInteger rows = new AtomicInteger();
    muster.start(
        Sweep.over(Databases.of("db", database.pool(4)))
            .tables("orders")
            .batchSize(10)
            .job(
                "backfill",
                batch -> {
                  rows.addAndGet(batch.size());
                  batch.execute("UPDATE {table} SET cents = cents + 1 WHERE {range}");
                  if (batches.incrementAndGet() == 3) {
                    muster.crashThisNode();
                  }
                  finished.incrementAndGet();
                })
            .build());

    assertThat(muster.run("backfill").succeeded()).isTrue();

    assertThat(database.queryStrings("SELECT DISTINCT cents FROM orders")).containsExactly("1");
    assertThat(muster.liveNodes()).contains("node-3");
    assertThat(finished).as("nothing runs after the crash").hasValue(batches.get() - 1);
    assertThat(rows).as("the batch is repeated").hasValueGreaterThan(50);
  }

  @Test
  void anApplicationsOwnSchemaIsNeverEmptied() {
    for (NodeRecipe unfit :
        List.of(
            new NodeRecipe(pool, "muster", "shop", false, same -> same),
            new NodeRecipe(pool, "muster_test", "shop", true, same -> same))) {
      assertThatThrownBy(() -> ThrowawayCluster.of(unfit))
          .hasMessageContaining("muster.trigger-only=true and muster.schema=muster_test");
    }
  }

  @Test
  void aSettingAfterTheStartIsRefused() {
    muster.start();

    assertThatThrownBy(() -> muster.nodes(3)).hasMessageContaining("nodes before start");
    assertThatThrownBy(() -> muster.configure(builder -> builder))
        .hasMessageContaining("before start");
  }

  @Test
  void aCrashThatNeverCameFailsTheTest() {
    MusterExtension other = MusterExtension.on(database.url());
    other.beforeEach(null);
    other.crashAfterHandling("mispelt");

    assertThatThrownBy(() -> other.afterEach(null))
        .isInstanceOf(AssertionError.class)
        .hasMessageContaining("mispelt");
    assertThatThrownBy(other::admin).hasMessageContaining("@RegisterExtension");
  }
}
