package dev.muster.testing;

import dev.muster.DistributeFeature;
import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.admin.Admin;
import dev.muster.admin.ClusterInfo;
import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.run.RunStore;
import dev.muster.internal.text.Texts;
import dev.muster.job.HandlerWrapper;
import dev.muster.job.Job;
import dev.muster.job.Run;
import dev.muster.job.Schedule;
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
  private final DataSource shared;
  private final String schema = "muster_test_" + UUID.randomUUID().toString().replace("-", "");
  private final PostgresDistributeFeature distribute;
  private final Map<String, CrashableNode> nodes = new LinkedHashMap<>();
  private final Map<String, Job> jobs = new LinkedHashMap<>();
  private final Map<String, Instant> lastFirings = new HashMap<>();
  private final Set<String> fatalTasks = ConcurrentHashMap.newKeySet();

  @SuppressWarnings("ThreadLocalUsage") // one for each cluster, and cleared after each handler
  private final ThreadLocal<String> handling = new ThreadLocal<>();

  private UnaryOperator<ManagerBuilder> settings = UnaryOperator.identity();
  private boolean closed;

  ThrowawayCluster(DataSource shared) {
    this.shared = shared;
    this.distribute = PostgresDistributeFeature.builder(shared).schema(schema).build();
    distribute.migrate();
  }

  synchronized void start(int size, UnaryOperator<ManagerBuilder> change, List<Job> given) {
    if (hasStarted()) {
      throw new IllegalStateException(
          "the cluster has started; pass all jobs to one call of start");
    }
    settings =
        builder -> {
          given.forEach(builder::addJob);
          return change.apply(builder);
        };
    given.forEach(job -> jobs.put(job.name(), job));
    for (int i = 0; i < size; i++) {
      addNode();
    }
    awaitHeartbeats();
  }

  synchronized Run fire(String name, @Nullable Instant given) {
    Job job = jobs.get(name);
    if (job == null) {
      throw new IllegalArgumentException(
          "the cluster has no job %s; pass it to start, or name one of %s"
              .formatted(Texts.quote(name), jobs.keySet()));
    }
    Instant firing = given == null ? nextFiring(job) : given.truncatedTo(ChronoUnit.SECONDS);
    lastFirings.put(name, firing);
    var runs = new RunStore(new Sql(shared, schema).forScheduler(MusterExtension.SCHEDULER));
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
    return distribute.admin(MusterExtension.SCHEDULER);
  }

  DistributeFeature distribute() {
    return distribute;
  }

  void close() throws InterruptedException, SQLException {
    synchronized (this) {
      closed = true;
    }
    try (distribute) {
      for (CrashableNode node : nodes.values()) {
        node.stop();
      }
    } finally {
      try (Connection connection = Borrowing.briefly(shared);
          Statement statement = connection.createStatement()) {
        connection.setAutoCommit(true);
        statement.execute("DROP SCHEMA " + schema + " CASCADE");
      }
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

  private Schedule withCalendar(Schedule schedule) {
    return schedule.calendar().flatMap(admin()::findCalendar).map(schedule::using).orElse(schedule);
  }

  private Instant nextFiring(Job job) {
    Instant after = lastFirings.computeIfAbsent(job.name(), name -> admin().cluster().now());
    Optional<Instant> next =
        job.schedule().map(this::withCalendar).flatMap(schedule -> schedule.next(after));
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
            shared, schema, builder -> settings.apply(builder.addWrapper(crashing)).nodeName(name));
    nodes.put(name, node);
    node.start();
  }
}
