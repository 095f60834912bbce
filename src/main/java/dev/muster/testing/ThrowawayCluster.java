package dev.muster.testing;

import dev.muster.DistributeFeature;
import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.admin.Admin;
import dev.muster.admin.ClusterInfo;
import dev.muster.admin.JobInfo;
import dev.muster.admin.JobQuery;
import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.migration.Migrations;
import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.run.RunStore;
import dev.muster.internal.text.Texts;
import dev.muster.internal.wiring.NodeRecipe;
import dev.muster.job.HandlerWrapper;
import dev.muster.job.Job;
import dev.muster.job.Run;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** One test's schema and nodes. */
final class ThrowawayCluster {
  private static final String PREFIX = "muster_test";

  private final DataSource shared;
  private final String schema;
  private final String scheduler;
  private final @Nullable NodeRecipe application;
  private final PostgresDistributeFeature distribute;
  private final QueueDriver queues;
  private final Map<String, CrashableNode> nodes = new LinkedHashMap<>();

  private final Map<String, Instant> lastFirings = new HashMap<>();
  private final Set<String> fatalTasks = ConcurrentHashMap.newKeySet();

  @SuppressWarnings("ThreadLocalUsage") // one for each cluster, and cleared after each handler
  private final ThreadLocal<String> handling = new ThreadLocal<>();

  private UnaryOperator<ManagerBuilder> settings = UnaryOperator.identity();
  private boolean closed;

  ThrowawayCluster(DataSource shared) {
    this(shared, PREFIX + "_" + UUID.randomUUID().toString().replace("-", ""), "test", null);
  }

  private ThrowawayCluster(
      DataSource shared, String schema, String scheduler, @Nullable NodeRecipe application) {
    this.shared = shared;
    this.schema = schema;
    this.scheduler = scheduler;
    this.application = application;
    this.distribute = PostgresDistributeFeature.builder(shared).schema(schema).build();
    if (application != null) {
      dropSchema();
    }
    distribute.migrate();
    this.queues =
        new QueueDriver(
            new Sql(shared, schema).forScheduler(scheduler), distribute.admin(scheduler));
  }

  /** In the application's own schema, emptied, so that its beans reach this cluster. */
  static ThrowawayCluster of(NodeRecipe application) {
    if (application.joins() || !application.schema().startsWith(PREFIX)) {
      throw new IllegalStateException(
          "the test's nodes take the place of the application's, and its schema is emptied for each test; give the test the properties muster.trigger-only=true and muster.schema="
              + PREFIX);
    }
    return new ThrowawayCluster(
        application.dataSource(), application.schema(), application.scheduler(), application);
  }

  synchronized void start(int size, UnaryOperator<ManagerBuilder> change, List<Job> given) {
    if (hasStarted()) {
      throw new IllegalStateException(
          "the cluster has started; pass all jobs to one call of start");
    }
    settings =
        builder -> {
          given.forEach(builder::addJob);
          return change.apply(
              application == null ? builder : application.settings().apply(builder));
        };

    for (int i = 0; i < size; i++) {
      addNode();
    }
    awaitHeartbeats();
    queues.nodesStarted();
  }

  synchronized Run fire(String name, @Nullable Instant given) {
    JobInfo job =
        admin()
            .findJob(name)
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        "the cluster has no job %s; pass it to start, or name one of %s"
                            .formatted(
                                Texts.quote(name),
                                admin().jobs(JobQuery.all()).stream()
                                    .map(JobInfo::name)
                                    .toList())));
    Instant firing = given == null ? nextFiring(job) : given.truncatedTo(ChronoUnit.SECONDS);
    lastFirings.put(name, firing);
    var runs = new RunStore(new Sql(shared, schema).forScheduler(scheduler));
    return admin().run(runs.open(name, firing).orElseThrow());
  }

  void crashAfterHandling(String task) {
    fatalTasks.add(task);
  }

  void crashThisNode() {
    String name = handling.get();
    if (name == null) {
      throw new IllegalStateException(
          "this thread is not running a handler; call crash(node) instead");
    }
    crash(name);
    throw CrashableNode.endHandler();
  }

  synchronized boolean hasStarted() {
    return !nodes.isEmpty();
  }

  synchronized void crash(String name) {
    CrashableNode node = nodes.get(name);
    if (node == null) {
      throw new IllegalArgumentException(
          "there is no node %s; name one of %s".formatted(Texts.quote(name), liveNodes()));
    }
    if (!node.hasCrashed() && !closed) {
      // The caller may be one of the node's handlers, which the crash is about to interrupt.
      node.cutOff();
      try {
        addNode();
      } finally {
        node.stopThreads();
      }
    }
  }

  synchronized List<String> liveNodes() {
    return nodes.entrySet().stream()
        .filter(node -> !node.getValue().hasCrashed())
        .map(Map.Entry::getKey)
        .toList();
  }

  Admin admin() {
    return distribute.admin(scheduler);
  }

  QueueDriver queues() {
    return queues;
  }

  DistributeFeature distribute() {
    return distribute;
  }

  void close() throws InterruptedException {
    synchronized (this) {
      closed = true;
    }
    try (distribute) {
      for (CrashableNode node : nodes.values()) {
        node.stop();
      }
    } finally {
      dropSchema();
    }
    if (application != null) {
      // The context is cached, and its beans may serve other tests.
      new Migrations(shared, schema).migrate();
    }
  }

  private void dropSchema() {
    try (Connection connection = Borrowing.briefly(shared);
        Statement statement = connection.createStatement()) {
      connection.setAutoCommit(true);
      statement.execute("DROP SCHEMA IF EXISTS " + Identifiers.quote(schema) + " CASCADE");
    } catch (SQLException e) {
      throw Sql.failure(e);
    }
  }

  /** A test whose crash never came would pass without having shown anything. */
  void requireCrashesHappened() {
    if (!fatalTasks.isEmpty()) {
      throw new AssertionError(
          "no node crashed after handling "
              + fatalTasks
              + ", because no handler returned from a task of that name");
    }
  }

  private Instant nextFiring(JobInfo job) {
    Instant after = lastFirings.computeIfAbsent(job.name(), name -> admin().cluster().now());
    Optional<Instant> next = job.schedule().flatMap(schedule -> schedule.next(after));
    if (next.isEmpty()) {
      throw new IllegalArgumentException(
          "job %s has no next firing; give it a schedule, or call run(job)"
              .formatted(Texts.quote(job.name())));
    }
    return next.get();
  }

  /**
   * Nodes notice a crash quickly only if they saw that node's last heartbeat. Else it takes a
   * lease.
   */
  private void awaitHeartbeats() {
    Instant since = admin().cluster().now().plus(CrashableNode.HEARTBEAT);
    for (int i = 0; i < 50; i++) {
      ClusterInfo cluster = admin().cluster();
      if (cluster.members().stream()
          .allMatch(member -> cluster.now().minus(member.heartbeatAge()).isAfter(since))) {
        return;
      }
      LockSupport.parkNanos(CrashableNode.HEARTBEAT.toNanos() / 2);
    }
  }

  private void addNode() {
    String name = "node-" + (nodes.size() + 1);
    HandlerWrapper crashing =
        (task, next) -> {
          handling.set(name);
          try {
            next.handle(task);
          } finally {
            handling.remove();
          }
          if (fatalTasks.remove(task.name())) {
            crash(name);
          }
        };
    var node =
        new CrashableNode(
            shared,
            schema,
            scheduler,
            builder -> settings.apply(builder.addWrapper(crashing)).nodeName(name));
    nodes.put(name, node);
    node.start();
  }
}
