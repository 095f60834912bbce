package dev.muster.chaos;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;

/** What the next handler on a node can be told to do. */
enum Misdeed {
  LINGER,
  LINGER_IN_BATCH(Place.BATCH),
  LINGER_WITH_LOCK(Place.LOCK),
  HANG {
    @Override
    void commit(DataSource pool) throws InterruptedException {
      new CountDownLatch(1).await();
    }
  },
  IGNORE_INTERRUPTS {
    @Override
    void commit(DataSource pool) {
      new CompletableFuture<Boolean>().completeOnTimeout(true, 10, TimeUnit.SECONDS).join();
    }
  },
  HOLD_POOL {
    @Override
    void commit(DataSource pool) throws Exception {
      int size = pool.unwrap(HikariDataSource.class).getMaximumPoolSize();
      long end = System.nanoTime() + ChaosNode.LEASE.plusSeconds(1).toNanos();
      for (int i = 0; i < size; i++) {
        new Thread(() -> hold(pool, end)).start();
      }
      TimeUnit.NANOSECONDS.sleep(end - System.nanoTime());
    }
  },
  EXHAUST_HEAP {
    @Override
    void commit(DataSource pool) throws InterruptedException {
      // Filled to the last few bytes and kept full, so that other threads fail too.
      Object[] chain = null;
      OutOfMemoryError full = null;
      for (int size = 1 << 18; size > 1; size /= 64) {
        try {
          while (true) {
            Object[] link = new Object[size];
            link[0] = chain;
            chain = link;
          }
        } catch (OutOfMemoryError e) {
          full = e;
        }
      }
      Thread.sleep(400);
      java.lang.ref.Reference.reachabilityFence(chain);
      throw full;
    }
  },
  HALT {
    @Override
    void commit(DataSource pool) {
      Runtime.getRuntime().halt(9);
    }
  };

  /** What a handler holds while it misbehaves. */
  enum Place {
    TRANSACTION,
    /** A sweep's batch, with its rows changed and so locked. */
    BATCH,
    LOCK
  }

  final Place place;

  Misdeed() {
    this(Place.TRANSACTION);
  }

  Misdeed(Place place) {
    this.place = place;
  }

  /** Unless overridden, only stays there for a moment, for the harness to freeze the node. */
  void commit(DataSource pool) throws Exception {
    Thread.sleep(1_000);
  }

  private static void hold(DataSource pool, long end) {
    try (Connection unused = pool.getConnection()) {
      TimeUnit.NANOSECONDS.sleep(end - System.nanoTime());
    } catch (SQLException | InterruptedException e) {
      // The pool was empty already.
    }
  }
}
