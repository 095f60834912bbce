package dev.muster.testing;

import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.internal.transaction.TransactionOpeners;
import java.time.Duration;
import java.util.function.UnaryOperator;
import javax.sql.DataSource;

/** A node of a {@link MusterExtension}'s cluster. */
final class CrashableNode {
  static final Duration HEARTBEAT = Duration.ofMillis(100);

  private final SeverableDataSource source;
  private final PostgresDistributeFeature distribute;
  private final TaskSchedulerManager manager;
  private final Thread closing;
  private final Runnable unregister;

  CrashableNode(
      DataSource shared, String schema, String scheduler, UnaryOperator<ManagerBuilder> settings) {
    source = new SeverableDataSource(shared);
    DataSource view = source.view();
    distribute =
        PostgresDistributeFeature.builder(view).schema(schema).heartbeat(HEARTBEAT).build();
    ManagerBuilder builder =
        TaskSchedulerManager.builder(scheduler, distribute)
            .threads(2)
            .gracePeriod(Duration.ZERO)
            .addWrapper(
                (task, next) -> {
                  requireAlive();
                  next.handle(task);
                  // A transaction on another of the test's pools could otherwise still commit.
                  requireAlive();
                });
    manager = settings.apply(builder).build();
    unregister = TransactionOpeners.register(view, source.transactions());
    closing = new Thread(this::close, "muster-" + manager.nodeName() + "-close");
    closing.setDaemon(true);
  }

  void start() {
    manager.start();
  }

  boolean hasCrashed() {
    return source.isSevered();
  }

  void cutOff() {
    source.sever();
  }

  /** After {@link #cutOff}, and from another thread, since the caller may be one of the node's. */
  void stopThreads() {
    closing.start();
  }

  void stop() throws InterruptedException {
    if (hasCrashed()) {
      closing.join();
    } else {
      close();
    }
  }

  private void close() {
    try (distribute) {
      manager.close();
    } finally {
      unregister.run();
    }
  }

  private void requireAlive() {
    if (hasCrashed()) {
      throw endHandler();
    }
  }

  /**
   * What ends a crashed node's handler: an error, so that {@code catch (Exception e)} does not go
   * on. It waits for the interrupt, so that the log does not take the crash for a failure.
   */
  static Error endHandler() {
    try {
      Thread.sleep(2_000);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return new Error("the test has crashed this node");
  }
}
