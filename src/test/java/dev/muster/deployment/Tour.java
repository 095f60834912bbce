package dev.muster.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariConfig;
import dev.muster.ClusterLock;
import dev.muster.DistributeFeature;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.Schedule;
import dev.muster.job.Task;
import dev.muster.job.TaskHandler;
import dev.muster.job.TaskSource;
import dev.muster.queue.TaskQueue;
import dev.muster.sweep.Sweep;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import javax.sql.DataSource;

/** Takes two nodes through every kind of statement that Muster sends, on a given set-up. */
final class Tour {
  private static final int TASKS = 64;
  private static final TaskQueue<String> MAIL = TaskQueue.of("mail", String.class);

  private final TestDatabase own;
  private final TestDatabase remote;
  private String ownUrl;
  private String remoteUrl;
  private Consumer<HikariConfig> pools = config -> {};
  private int threads = 4;

  /** Creates the application's tables. */
  Tour(TestDatabase own, TestDatabase remote) {
    this.own = own;
    this.remote = remote;
    this.ownUrl = own.url();
    this.remoteUrl = remote.url();
    own.execute("CREATE TABLE payments (task text)");
    for (TestDatabase database : List.of(own, remote)) {
      database.execute(
          "CREATE TABLE orders AS SELECT id, 0 AS n FROM generate_series(1, 2000) id; ALTER TABLE orders ADD PRIMARY KEY (id); ANALYZE orders");
    }
  }

  Tour urls(String toOwn, String toRemote) {
    ownUrl = toOwn;
    remoteUrl = toRemote;
    return this;
  }

  Tour pools(Consumer<HikariConfig> changes) {
    pools = changes;
    return this;
  }

  Tour threads(int count) {
    threads = count;
    return this;
  }

  void run() throws Exception {
    try (FaultProxy proxy = FaultProxy.to(ownUrl);
        PostgresDistributeFeature first = feature(proxy.url());
        PostgresDistributeFeature second = feature(ownUrl)) {
      CompletableFuture<Void> alongside =
          CompletableFuture.runAsync(first::migrate, work -> new Thread(work).start());
      second.migrate();
      alongside.get();
      CountDownLatch held = new CountDownLatch(1);
      try (TaskSchedulerManager doomed =
              node(
                  "doomed",
                  first,
                  task -> {
                    held.countDown();
                    new CountDownLatch(1).await();
                  });
          TaskSchedulerManager survivor = node("survivor", second, task -> {})) {
        doomed.start();
        Run orphaned = second.admin(TestCluster.SCHEDULER).trigger("orphaned");
        assertThat(held.await(1, TimeUnit.MINUTES)).isTrue();
        survivor.start();
        work(survivor);
        proxy.refuse();
        assertThat(TestCluster.result(orphaned).succeeded()).isTrue();
        TestCluster.await("a new leader", survivor::isLeader);
        proxy.heal();
        TestCluster.await(
            "the node's return",
            () -> own.queryLong("SELECT count(*) FROM muster.muster_members") == 2);
        TestCluster.await(
            "a pruned firing",
            () ->
                own.queryBoolean(
                    "SELECT pruned_through > '-infinity' AND last_number > (SELECT count(number) FROM muster.muster_runs WHERE job = name) FROM muster.muster_jobs WHERE name = 'tick'"));
        share(second);
        enqueue(second);
      }
    }
  }

  private void work(TaskSchedulerManager node) {
    for (Run run : List.of(node.trigger("pay"), node.trigger("backfill"))) {
      RunResult result = TestCluster.result(run);
      assertThat(result.succeeded()).as(result.toString()).isTrue();
    }
    assertThat(own.queryStrings("SELECT task FROM payments"))
        .hasSize(2 * TASKS)
        .doesNotHaveDuplicates();
    assertThat(own.queryStrings("SELECT DISTINCT n FROM orders")).containsExactly("1");
    assertThat(remote.queryStrings("SELECT DISTINCT n FROM orders")).containsExactly("1");
    assertThat(
            own.queryStrings("SELECT error FROM muster.muster_attempts WHERE outcome = 'failed'"))
        .allMatch(error -> error.contains("declined"))
        .isNotEmpty();
  }

  private void enqueue(PostgresDistributeFeature distribute) throws SQLException {
    Admin admin = distribute.admin(TestCluster.SCHEDULER);
    admin.enqueue(
        List.of(
            MAIL.task("first").group("g"),
            MAIL.task("x".repeat(300)).group("h"),
            MAIL.task("old").key("k").after(Duration.ofDays(1))));
    try (Connection caller = distribute.dataSource().getConnection()) {
      caller.setAutoCommit(false);
      Admin mine = admin.within(caller);
      mine.enqueue(MAIL.task("plain"));
      mine.enqueue(MAIL.task("new").key("k").replacing());
      mine.enqueue(MAIL.task("cancelled").key("c"));
      assertThat(mine.cancel(MAIL, "c")).isTrue();
      caller.commit();
    }
    own.queryLong(
        "SELECT muster.muster_enqueue(?, 'mail', 'second', group_name => 'g')",
        TestCluster.SCHEDULER);
    TestCluster.await(
        "the queue's tasks",
        () -> own.queryLong("SELECT count(*) FROM payments WHERE task LIKE 'mail%'") == 5);
    assertThat(own.queryStrings("SELECT task FROM payments WHERE task LIKE 'mail%'"))
        .containsExactlyInAnyOrder("mail 5", "mail 300", "mail 5", "mail 3", "mail 6");
    TestCluster.await(
        "their pruning",
        () ->
            own.queryLong("SELECT count(*) FROM muster.muster_tasks WHERE enqueued_at IS NOT NULL")
                == 0);
  }

  private static void share(DistributeFeature distribute) {
    assertThat(distribute.getData("paid")).hasSize(TASKS);
    assertThat(distribute.compareAndSetData("note", "a", null, "b")).isTrue();
    distribute.deleteData("paid");
    try (ClusterLock lock = distribute.tryLock("books", Duration.ofMinutes(1)).orElseThrow()) {
      assertThat(lock.isHeld()).isTrue();
      assertThat(distribute.tryLock("books", Duration.ofMinutes(1))).isEmpty();
    }
  }

  private TaskSchedulerManager node(
      String name, PostgresDistributeFeature distribute, TaskHandler orphaned) {
    Databases databases =
        Databases.of(Map.of("own", distribute.dataSource(), "remote", pool(remoteUrl)))
            .withProgressTable();
    return TaskSchedulerManager.builder(TestCluster.SCHEDULER, distribute)
        .nodeName(name)
        .threads(threads)
        .gracePeriod(Duration.ofSeconds(1))
        .retention(Duration.ofSeconds(1), 1)
        .addJob(
            MAIL.job((task, text) -> insert(task, "" + text.length(), "mail"))
                .rateLimit(100, Duration.ofSeconds(1))
                .keepFinished(Duration.ofSeconds(1))
                .build())
        .addJob(Job.named("orphaned").handler(orphaned).build())
        .addJob(
            Job.named("tick")
                .schedule(Schedule.fixedRate(Duration.ofSeconds(1)))
                .maxRunning(1)
                .handler(task -> {})
                .build())
        .addJob(
            Job.named("pay")
                .tasks(
                    TaskSource.of(IntStream.range(0, TASKS).mapToObj(Integer::toString).toList()))
                .handler(task -> pay(task, distribute))
                .build())
        .addJob(
            Sweep.over(databases)
                .tables("*.orders")
                .batchSize(200)
                .job("backfill", "UPDATE {table} SET n = n + 1 WHERE {range}")
                .build())
        .build();
  }

  private static void pay(Task task, DistributeFeature distribute) throws SQLException {
    if (task.name().equals("0") && task.attempt() == 1) {
      throw new IllegalStateException("declined");
    }
    if (task.lastCheckpoint().isEmpty()) {
      insert(task, "reserved");
      task.checkpoint("reserved");
    }
    insert(task, "charged");
    task.progress(1, 1);
    distribute.incrementData(
        "paid", task.name(), 1); // a second connection, while the first is held
  }

  private static void insert(Task task, String step) throws SQLException {
    insert(task, step, task.name());
  }

  private static void insert(Task task, String step, String name) throws SQLException {
    try (PreparedStatement insert =
        task.transaction().prepareStatement("INSERT INTO payments VALUES (?)")) {
      insert.setString(1, name + " " + step);
      insert.execute();
    }
  }

  private PostgresDistributeFeature feature(String url) {
    return PostgresDistributeFeature.builder(pool(url))
        .heartbeat(Duration.ofMillis(500))
        .lease(Duration.ofSeconds(3))
        .build();
  }

  private DataSource pool(String url) {
    return own.pool(
        8,
        config -> {
          config.setJdbcUrl(url);
          pools.accept(config);
        });
  }
}
