package dev.muster.control;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.ClusterLock;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.event.ClusterListener;
import dev.muster.event.RunEvent;
import dev.muster.event.TaskEvent;
import dev.muster.fixture.TestCluster;
import dev.muster.job.Job;
import dev.muster.job.MisfirePolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NothingStaysStuckTest extends OnCluster {
  @Test
  @Tag("ci")
  void aRunWhoseOnFinishWasDroppedFailsAndSaysSo() {
    TaskSchedulerManager old =
        start(
            "old", idle("job").onFinish((task, result) -> task.suspendFor(Duration.ofMillis(50))));
    Run run = old.trigger("job");
    await("onFinish queued", () -> database.queryBoolean("SELECT finishing FROM muster_runs"));
    old.close();

    try (var quick =
            PostgresDistributeFeature.builder(cluster.distribute().dataSource())
                .heartbeat(Duration.ofMillis(200))
                .lease(Duration.ofSeconds(1))
                .build();
        var node =
            TaskSchedulerManager.builder(TestCluster.SCHEDULER, quick)
                .addJob(idle("job").build())
                .build()) {
      node.start();
      RunResult result = result(run);
      assertThat(result.state()).isEqualTo(RunState.FAILED);
      assertThat(result.failures().get(0).error()).contains("onFinish has not run");

      admin.retry(run.id());
      assertThat(result(run).succeeded()).isTrue();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag("ci")
  void aLockOutlastsASlowDuty(boolean poolIsFull) throws SQLException {
    List<Connection> taken = new ArrayList<>();
    try (HikariDataSource pool = database.pool(4);
        var feature = TestCluster.feature(pool);
        var node =
            TaskSchedulerManager.builder(TestCluster.SCHEDULER, feature)
                .addJob(idle("job").schedule(EVERY_SECOND).build())
                .build()) {
      node.start();
      try (ClusterLock lock = feature.tryLock("lock", Duration.ofSeconds(2)).orElseThrow();
          Connection slow = holding("SELECT FROM muster_schedulers FOR NO KEY UPDATE")) {
        awaitBlocked(1, "muster_schedulers");
        while (poolIsFull && taken.size() < 2) {
          taken.add(pool.getConnection());
        }
        String expiry = database.queryString("SELECT expires_at FROM muster_locks");
        await(
            "the lease's end",
            () -> database.queryBoolean("SELECT now() > ?::timestamptz", expiry));
        assertThat(cluster.distribute().isLockHeld("lock", lock.token())).isTrue();
        for (Connection connection : taken) {
          connection.close();
        }
      }
    }
  }

  @Test
  void listenersHearEverySkippedFiring() {
    Job.Builder[] jobs =
        IntStream.range(0, 400)
            .mapToObj(i -> idle("job" + i).schedule(daily()).misfire(MisfirePolicy.SKIP))
            .toArray(Job.Builder[]::new);
    Heard heard = new Heard();
    start("a", builder -> builder.addListener(heard), jobs);
    await(
        "next firings",
        () -> database.queryLong("SELECT count(next_fire_at) FROM muster_jobs") == 400);
    database.execute("UPDATE muster_jobs SET next_fire_at = next_fire_at - interval '24h'");
    await("400 skipped firings heard", () -> heard.runs.size() == 400);
    assertThat(heard.runs).extracting(RunEvent::runId).doesNotHaveDuplicates();
  }

  @Test
  void listenersHearEveryRequeuedTaskAndClosedRun() {
    Heard heard = new Heard();
    start("a", builder -> builder.addListener(heard), idle("job"));
    database.execute(
        """
        WITH runs AS (
          INSERT INTO muster_runs (scheduler, job, cause, state, planned, number, started_at)
          SELECT 'billing', 'job', 'trigger', 'running', true, n, now() FROM generate_series(1, 1102) n RETURNING id, number)
        INSERT INTO muster_tasks (run_id, name, state, owner_id, node, token, claimed_at, heartbeat_at)
        SELECT id, 't' || n, 'running', -1, 'dead', 1, now(), now() FROM runs, generate_series(1, 300) n WHERE number = 1""");
    await("1,102 closed runs heard", () -> heard.runs.size() == 1102);
    assertThat(heard.tasks)
        .filteredOn(event -> event.type() == TaskEvent.Type.REQUEUED)
        .hasSize(300);
  }

  @ParameterizedTest
  @ValueSource(strings = {"handler", "source", "listener", "onFinish"})
  void aNodeMayBeClosedFromItsOwn(String caller) throws Exception {
    AtomicReference<TaskSchedulerManager> node = new AtomicReference<>();
    CompletableFuture<Boolean> interrupted = new CompletableFuture<>();
    Consumer<String> close =
        from -> {
          if (from.equals(caller)) {
            node.get().close();
            interrupted.complete(Thread.currentThread().isInterrupted());
          }
        };
    ClusterListener listener =
        new ClusterListener() {
          @Override
          public void onRun(RunEvent event) {
            close.accept("listener");
          }
        };
    Job.Builder job =
        Job.named("job")
            .tasks(
                plan -> {
                  close.accept("source");
                  plan.add("only");
                })
            .handler(task -> close.accept("handler"))
            .onFinish((task, result) -> close.accept("onFinish"));
    node.set(
        start(
            "a", builder -> builder.addListener(listener).gracePeriod(Duration.ofMinutes(2)), job));
    node.get().trigger("job");

    assertThat(interrupted.get(1, TimeUnit.MINUTES)).isFalse();
    await("the node gone", () -> admin.cluster().members().isEmpty());
    if (caller.equals("handler")) {
      assertThat(database.queryString("SELECT state FROM muster_tasks WHERE kind = 'work'"))
          .isEqualTo("succeeded");
    }
  }

  private static final class Heard implements ClusterListener {
    final List<RunEvent> runs = new CopyOnWriteArrayList<>();
    final List<TaskEvent> tasks = new CopyOnWriteArrayList<>();

    @Override
    public void onRun(RunEvent event) {
      runs.add(event);
    }

    @Override
    public void onTask(TaskEvent event) {
      tasks.add(event);
    }
  }
}
