package dev.muster.internal.transaction;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.internal.claim.Claim;
import dev.muster.internal.pool.Borrowing;
import dev.muster.job.MusterException;
import java.sql.SQLException;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import javax.sql.DataSource;

/**
 * How a pool's connections are shared in this JVM. Each node keeps two. Tasks get the rest but one,
 * which only a task that needs a second connection may take, so that tasks cannot deadlock. Where
 * nodes use the pool, one more is left for shared data, locks and triggers.
 */
public final class PoolBudget {
  private static final int KEPT_BY_NODE = 2;
  private static final Map<DataSource, PoolBudget> BUDGETS = new WeakHashMap<>();

  private final ReentrantLock lock = new ReentrantLock(true);
  private final Condition freed = lock.newCondition();
  private final Condition freedForHolder = lock.newCondition();
  private final Reachability reachability = new Reachability();

  /** The claims that hold a connection. */
  final Set<Claim> holders = ConcurrentHashMap.newKeySet();

  private final int size;
  private int kept;
  private int lent;

  private PoolBudget(int size) {
    this.size = size;
  }

  public static PoolBudget of(DataSource dataSource) {
    synchronized (BUDGETS) {
      return BUDGETS.computeIfAbsent(
          Borrowing.pool(dataSource), source -> new PoolBudget(size(source)));
    }
  }

  /** The connections that one node would leave to its handlers and the application. */
  public int sharedWithANode() {
    return size - KEPT_BY_NODE;
  }

  /** Sets a node's connections aside. */
  public void addNode() {
    lock.lock();
    try {
      int needed = kept + KEPT_BY_NODE + 2;
      if (size < needed) {
        throw new MusterException(
            "the connection pool's maximumPoolSize is %s; raise it to at least %s (each node keeps %s, and tasks need 2)"
                .formatted(size, needed, KEPT_BY_NODE));
      }
      kept += KEPT_BY_NODE;
    } finally {
      lock.unlock();
    }
  }

  public void removeNode() {
    lock.lock();
    try {
      kept -= KEPT_BY_NODE;
      freed.signalAll();
    } finally {
      lock.unlock();
    }
  }

  Reachability reachability() {
    return reachability;
  }

  /** Waits until a task may take one more connection. False if it should stop first. */
  boolean admit(int held, BooleanSupplier shouldStop, Runnable whileWaiting)
      throws InterruptedException {
    lock.lockInterruptibly();
    try {
      Condition turn = held == 0 ? freed : freedForHolder;
      // A newcomer queues behind those already waiting, or a quick task could starve them.
      boolean mustWait = lock.hasWaiters(turn);
      while (mustWait || lent - held >= Math.max(1, size - kept - (kept > 0 ? 2 : 1))) {
        if (shouldStop.getAsBoolean()) {
          return false;
        }
        whileWaiting.run();
        turn.awaitNanos(TimeUnit.MILLISECONDS.toNanos(200));
        mustWait = false;
      }
      lent++;
      return true;
    } finally {
      lock.unlock();
    }
  }

  void release() {
    lock.lock();
    try {
      lent--;
      freedForHolder.signal();
      freed.signal();
    } finally {
      lock.unlock();
    }
  }

  /** Only HikariCP is asked. Any other pool is trusted to be large enough. */
  private static int size(DataSource dataSource) {
    try {
      if (dataSource.isWrapperFor(HikariDataSource.class)) {
        int size = dataSource.unwrap(HikariDataSource.class).getMaximumPoolSize();
        return size > 0 ? size : 10; // its default, until it has started
      }
      return Integer.MAX_VALUE;
    } catch (SQLException | RuntimeException e) {
      return Integer.MAX_VALUE;
    }
  }
}
