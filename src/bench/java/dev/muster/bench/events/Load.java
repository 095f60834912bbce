package dev.muster.bench.events;

import dev.muster.bench.queue.Report;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jdbi.v3.core.Jdbi;

/** Eight producers, each inserting an order and enqueuing its event in one transaction. */
final class Load implements AutoCloseable {
  private static final int PRODUCERS = 8;

  private final Broker broker;
  private final AtomicLong orders = new AtomicLong();
  private final ExecutorService threads = Executors.newFixedThreadPool(PRODUCERS);
  private final List<Future<?>> producers = new ArrayList<>();
  private volatile boolean stopped;

  /** Events a second, as produced and as handled. */
  record Rates(double produced, double handled) {
    /** A queue that only catches up gets no credit for that. */
    double rate() {
      return Math.min(produced, handled);
    }

    @Override
    public String toString() {
      return Report.format("%,.0f produced and %,.0f handled a second", produced, handled);
    }
  }

  /** With a rate of 0, they go as fast as they can. */
  Load(String url, Broker broker, double rate) {
    this.broker = broker;
    Jdbi.create(url)
        .useHandle(
            handle ->
                handle.execute(
                    "CREATE TABLE IF NOT EXISTS orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, total integer)"));
    for (int i = 0; i < PRODUCERS; i++) {
      producers.add(
          threads.submit(() -> produce(url, rate == 0 ? 0 : (long) (1e9 * PRODUCERS / rate))));
    }
  }

  Rates measure(Duration warmUp, Duration time) throws Exception {
    Thread.sleep(warmUp.toMillis());
    long start = System.nanoTime();
    long produced = orders.get();
    long handled = broker.handled();
    Thread.sleep(time.toMillis());
    double seconds = (System.nanoTime() - start) / 1e9;
    return new Rates((orders.get() - produced) / seconds, (broker.handled() - handled) / seconds);
  }

  @Override
  public void close() throws ExecutionException {
    stopped = true;
    threads.shutdown();
    for (Future<?> producer : producers) {
      try {
        producer.get();
      } catch (InterruptedException e) {
        throw new IllegalStateException(e);
      }
    }
  }

  private Void produce(String url, long gapNanos) throws Exception {
    try (Connection connection = DriverManager.getConnection(url);
        PreparedStatement insert =
            connection.prepareStatement("INSERT INTO orders (total) VALUES (100)")) {
      connection.setAutoCommit(false);
      Broker.Producer producer = broker.producer(connection);
      for (long next = System.nanoTime() + ThreadLocalRandom.current().nextLong(gapNanos + 1);
          !stopped;
          next += gapNanos) {
        LockSupport.parkNanos(next - System.nanoTime());
        insert.execute();
        producer.enqueue(orders.incrementAndGet());
        connection.commit();
        producer.committed();
      }
    }
    return null;
  }
}
