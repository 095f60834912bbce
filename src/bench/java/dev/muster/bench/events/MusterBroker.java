package dev.muster.bench.events;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.bench.queue.Bench;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Task;
import dev.muster.queue.QueuedTask;
import dev.muster.queue.TaskQueue;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;

/** One node at its defaults, and producers that share its pool for their hints. */
final class MusterBroker implements Broker {
  static final TaskQueue<Event> EVENTS = TaskQueue.of("events", Event.class);
  static final long BLOCKS = -1;
  static final long LATE = -2;

  /** By order, when it was committed and when it was handled. Either may come first. */
  final Map<Long, Long> committedAt = new ConcurrentHashMap<>();

  final Map<Long, Long> handledAt = new ConcurrentHashMap<>();
  final Admin admin;
  volatile boolean timing;
  volatile boolean fromSql;

  private final HikariDataSource pool;
  private final PostgresDistributeFeature distribute;
  private final TaskSchedulerManager node;
  private final int groups;
  private final AtomicInteger producers = new AtomicInteger();
  private final LongAdder handled = new LongAdder();
  private final AtomicLongArray lastOfGroup;
  private volatile String fault;

  record Event(long order, String kind) {}

  /** With groups, each producer has its own, so that their order can be checked. */
  MusterBroker(String url, int groups) {
    this(url, groups, Duration.ofDays(1));
  }

  MusterBroker(String url, int groups, Duration keepFinished) {
    this.groups = groups;
    this.lastOfGroup = new AtomicLongArray(groups);
    this.pool = Bench.pool(url, Bench.POOL);
    this.distribute = Bench.muster(pool);
    this.admin = distribute.admin(Bench.SCHEDULER);
    Job job =
        EVENTS
            .job(this::handle)
            .keepFinished(keepFinished)
            .retry(RetryPolicy.attempts(2).withBackoff(Duration.ofHours(1), Duration.ofHours(1)))
            .build();
    this.node =
        TaskSchedulerManager.builder(Bench.SCHEDULER, distribute)
            .threads(Bench.THREADS)
            .addJob(job)
            .build();
  }

  static QueuedTask task(long order) {
    return EVENTS.task(new Event(order, "order.created"));
  }

  MusterBroker start() {
    node.start();
    return this;
  }

  @Override
  public Producer producer(Connection connection) throws SQLException {
    int number = producers.getAndIncrement() % 8;
    PreparedStatement sql =
        connection.prepareStatement("SELECT muster_enqueue('bench', 'events', ?)");
    return new Producer() {
      private long last;

      @Override
      public void enqueue(long order) throws SQLException {
        last = order;
        if (fromSql) {
          sql.setString(1, task(order).payload());
          sql.execute();
        } else {
          admin
              .within(connection)
              .enqueue(
                  groups == 0
                      ? task(order)
                      : task(order)
                          .group(
                              "" + (8 * ThreadLocalRandom.current().nextInt(groups / 8) + number)));
        }
      }

      @Override
      public void committed() {
        if (timing) {
          committedAt.put(last, System.nanoTime());
        }
      }
    };
  }

  @Override
  public long handled() {
    if (fault != null) {
      throw new IllegalStateException(fault);
    }
    return handled.sum();
  }

  @Override
  public void close() {
    node.close();
    distribute.close();
    pool.close();
  }

  private void handle(Task task, Event event) {
    if (event.order() == BLOCKS) {
      throw new IllegalStateException("the endpoint is dead");
    }
    if (timing || event.order() == LATE) {
      handledAt.put(event.order(), System.nanoTime());
    }
    if (groups > 0
        && lastOfGroup.getAndSet(Integer.parseInt(task.group().orElseThrow()), event.order())
            >= event.order()) {
      fault = "order " + event.order() + " was handled twice, or after a later one of its group";
    }
    handled.increment();
  }
}
