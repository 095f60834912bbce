package dev.muster.control;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.ClusterLock;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.RunInfo;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RetentionTest extends OnCluster {
  private static final Duration AGE = Duration.ofSeconds(1);

  @Test
  void oldRunsGoWithAllTheirRowsButTheLastFewAndOpenOnesStay() {
    start(
        "a",
        node -> node.retention(AGE, 2),
        gated("open"),
        Job.named("job")
            .handler(
                task -> {
                  task.progress(1, 2);
                  task.checkpoint("half");
                  throw new DoNotRetryException("broken");
                }));
    Run open = admin.trigger("open");
    List<Long> ids =
        IntStream.range(0, 4).mapToObj(i -> result(admin.trigger("job")).runId()).toList();
    await(
        "two runs left",
        () -> database.queryLong("SELECT count(*) FROM muster_runs WHERE job = 'job'") == 2);

    assertThat(runs("job")).extracting(RunInfo::number).containsExactly(3L, 4L);
    assertThat(open.state()).isEqualTo(RunState.RUNNING);
    for (String table : List.of("tasks", "attempts", "reports", "checkpoints")) {
      assertThat(
              database.queryStrings(
                  "SELECT DISTINCT run_id FROM muster_" + table + " WHERE run_id <> ?", open.id()))
          .as(table)
          .containsExactlyInAnyOrder(ids.get(2).toString(), ids.get(3).toString());
    }
    assertThatThrownBy(() -> admin.retry(ids.get(0))).hasMessageContaining("pruned");
  }

  @Test
  void prunedFiringNeverRunsAgain() {
    gate.open();
    TaskSchedulerManager node =
        start("a", builder -> builder.retention(AGE, 0), gated("job").schedule(daily()));
    Instant next = awaitNextFiring("job");
    miss("job", 1);
    gate.awaitEntered(1);
    await("the run pruned", () -> database.queryLong("SELECT count(*) FROM muster_runs") == 0);

    assertThatThrownBy(() -> node.run("job", gate.entered.get(0).fireTime()))
        .hasMessageContaining("pruned");
    miss("job", 1);
    await("the leader past it", () -> awaitNextFiring("job").equals(next));
    assertThat(runs("job")).isEmpty();
    assertThat(result(admin.trigger("job")).runNumber()).isEqualTo(2);
  }

  @Test
  void firingThatIsStillAheadIsKeptSoThatItBarsNoOther() {
    TaskSchedulerManager node = start("a", builder -> builder.retention(AGE, 0), idle("job"));
    node.run("job", Instant.parse("2099-01-01T00:00:00Z"));
    long later = result(admin.trigger("job")).runId();
    await("the later run pruned", () -> admin.findRun(later).isEmpty());

    assertThat(node.run("job", admin.cluster().now()).succeeded()).isTrue();
  }

  @Test
  void locksThatWereNeverReleasedGoOnceTheirLeaseIsLongOver() {
    database.execute(
        """
        INSERT INTO muster_locks
        SELECT name, nextval('muster_lock_tokens'), gen_random_uuid(), now() + remaining::interval
        FROM (VALUES ('held', '1h'), ('just over', '-1h'), ('long over', '-2d')) l (name, remaining)""");
    long last = database.queryLong("SELECT max(token) FROM muster_locks");
    start("a", builder -> builder.retention(Duration.ofDays(1), 0), idle("job"));
    await("a lock pruned", () -> database.queryLong("SELECT count(*) FROM muster_locks") < 3);

    assertThat(database.queryStrings("SELECT name FROM muster_locks"))
        .containsExactlyInAnyOrder("held", "just over");
    try (var other = PostgresDistributeFeature.connect(database.url());
        ClusterLock lock = other.tryLock("long over", Duration.ofMinutes(1)).orElseThrow()) {
      assertThat(lock.token()).isGreaterThan(last);
    }
  }

  @Test
  void progressRowsGoWithTheirRun() {
    try (TestDatabase tenant = TestDatabase.create()) {
      tenant.execute("CREATE TABLE visits (run bigint)");
      Databases databases = Databases.of("eu", tenant.pool(4)).withProgressTable();
      TaskSchedulerManager node =
          start(
              "a",
              builder -> builder.retention(AGE, 1),
              Job.named("job")
                  .tasks(databases.eachDatabase())
                  .handler(
                      task -> {
                        try (Statement statement = task.transaction().createStatement()) {
                          statement.execute("INSERT INTO visits VALUES (" + task.runNumber() + ")");
                        }
                      }));
      result(admin.trigger("job"));
      assertThat(tenant.queryLong("SELECT count(*) FROM muster_progress WHERE done")).isEqualTo(1);
      long kept = result(admin.trigger("job")).runId();
      List<String> uuid = database.queryStrings("SELECT uuid FROM muster_runs WHERE id = ?", kept);

      await(
          "only the kept run's row",
          () -> tenant.queryStrings("SELECT DISTINCT run FROM muster_progress").equals(uuid));
      node.close();
    }
  }
}
