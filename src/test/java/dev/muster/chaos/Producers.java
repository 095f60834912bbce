package dev.muster.chaos;

import dev.muster.PostgresDistributeFeature;
import dev.muster.admin.Admin;
import dev.muster.fixture.TestCluster;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.job.RetryPolicy;
import dev.muster.job.TaskHandler;
import dev.muster.queue.QueueHandler;
import dev.muster.queue.QueuedTask;
import dev.muster.queue.TaskQueue;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import javax.sql.DataSource;

/**
 * Enqueues from outside the cluster while the faults run. Each transaction notes its task in the
 * ledger, and may commit late or roll back. A group belongs to one producer, so its order is known.
 */
final class Producers implements AutoCloseable {
  static final TaskQueue<Long> FREE = TaskQueue.of("free", Long.class);
  static final TaskQueue<Long> LIMITED = TaskQueue.of("limited", Long.class);
  static final int MAX_RUNNING = 2;
  static final int STARTS_A_SECOND = 6;
  private static final int PRODUCERS = 3;

  private final Servers servers;
  private final AtomicLong numbers = new AtomicLong();
  private final List<Thread> threads = new ArrayList<>();
  private volatile boolean stopped;

  Producers(Servers servers) {
    this.servers = servers;
  }

  /** What the nodes do with the tasks. */
  static List<Job.Builder> jobs(TaskHandler afterEffect) {
    QueueHandler<Long> handler =
        (task, number) -> {
          try (PreparedStatement insert =
              task.transaction()
                  .prepareStatement("INSERT INTO ledger.handled (number) VALUES (?)")) {
            insert.setLong(1, number);
            insert.execute();
          }
          afterEffect.handle(task);
          Thread.sleep(30);
          if (number % 5 == 0 && task.attempt() == 1) {
            throw new IllegalStateException("the first attempt fails");
          }
        };
    return Stream.of(
            FREE.job(handler),
            LIMITED
                .job(handler)
                .maxRunning(MAX_RUNNING)
                .rateLimit(STARTS_A_SECOND, Duration.ofSeconds(1)))
        .map(
            job ->
                job.retry(
                        RetryPolicy.attempts(1_000)
                            .withBackoff(Duration.ofMillis(100), Duration.ofMillis(500)))
                    .stallTimeout(Duration.ofSeconds(5)))
        .toList();
  }

  void start() {
    for (int i = 0; i < PRODUCERS; i++) {
      int producer = i;
      threads.add(new Thread(() -> produce(producer), "producer-" + i));
      threads.get(i).start();
    }
  }

  @Override
  public void close() {
    stopped = true;
    TestCluster.await("the producers to stop", () -> threads.stream().noneMatch(Thread::isAlive));
  }

  private void produce(int producer) {
    Random random = new Random(producer);
    while (!stopped) {
      DataSource source = servers.source("own");
      try (var distribute = PostgresDistributeFeature.builder(source).build();
          Connection connection = source.getConnection()) {
        connection.setAutoCommit(false);
        while (!stopped) {
          // Two in a row, so that some of a group's tasks wait behind others.
          enqueue(distribute.admin(ChaosNode.SCHEDULER), connection, producer, random);
          enqueue(distribute.admin(ChaosNode.SCHEDULER), connection, producer, random);
          pause(random.nextInt(3) == 0 ? 1_800 : 0);
          if (random.nextInt(5) == 0) {
            connection.rollback();
          } else {
            connection.commit();
          }
          pause(600);
        }
      } catch (SQLException | MusterException e) {
        pause(200); // the server has crashed, and the ledger tells whether the last commit was in
        // time
      }
    }
  }

  /** The first producer goes through SQL. */
  private void enqueue(Admin admin, Connection connection, int producer, Random random)
      throws SQLException {
    long number = numbers.incrementAndGet();
    TaskQueue<Long> queue = random.nextInt(3) == 0 ? LIMITED : FREE;
    String group = random.nextBoolean() ? queue.name() + producer : null;
    try (PreparedStatement note =
        connection.prepareStatement(
            "INSERT INTO ledger.enqueued SELECT ?, g, CASE WHEN ? THEN muster.muster_enqueue(?, ?, ?, group_name => g) ELSE ? END FROM (SELECT ?::text) v (g)")) {
      QueuedTask task = queue.task(number);
      task =
          group != null
              ? task.group(group)
              : task.after(Duration.ofMillis(random.nextBoolean() ? 0 : 300));
      note.setLong(1, number);
      note.setBoolean(2, producer == 0);
      note.setString(3, ChaosNode.SCHEDULER);
      note.setString(4, queue.name());
      note.setString(5, task.payload());
      note.setLong(6, producer == 0 ? 0 : admin.within(connection).enqueue(task).taskId());
      note.setString(7, group);
      note.execute();
    }
  }

  private static void pause(long millis) {
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
  }
}
