package dev.muster.internal.transaction;

import dev.muster.internal.pool.Borrowing;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.sql.DataSource;

/**
 * Which framework opens each pool's transactions. It goes by the pool, not by the manager: a
 * handler's framework code must join its task transaction on any manager that uses that pool, even
 * one that the framework did not build.
 */
public final class TransactionOpeners {
  private static final Map<DataSource, Transactions> BY_POOL = new ConcurrentHashMap<>();

  private TransactionOpeners() {}

  /** The framework's, or else plain JDBC. */
  public static Transactions of(DataSource pool) {
    return BY_POOL.getOrDefault(Borrowing.pool(pool), Transactions::jdbc);
  }

  /** Whether a framework opens the pool's transactions. */
  public static boolean isRegistered(DataSource pool) {
    return BY_POOL.containsKey(Borrowing.pool(pool));
  }

  /** Holds until the returned action is run. */
  public static Runnable register(DataSource pool, Transactions opener) {
    BY_POOL.put(Borrowing.pool(pool), opener);
    return () -> BY_POOL.remove(Borrowing.pool(pool), opener);
  }
}
