package dev.muster.internal.pool;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.pool.ProxyConnection;
import dev.muster.internal.text.SqlStates;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import javax.sql.DataSource;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/**
 * Where Muster gets its connections, none of which may be the one that the application is using.
 *
 * <p>An open transaction does not prove that, since a pool with auto-commit off leaves its own init
 * SQL or test query uncommitted. A source that lends the same connection twice at once does.
 */
public final class Borrowing {
  private static final String SPRING_PROXY =
      "org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy";

  /** Sources whose own connections come with auto-commit off. */
  private static final Set<DataSource> MANUAL =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  private Borrowing() {}

  /** The pool behind Spring's proxy, which would lend the caller's connection; else the source. */
  public static DataSource pool(DataSource source) {
    for (Class<?> type = source.getClass(); type != null; type = type.getSuperclass()) {
      if (type.getName().equals(SPRING_PROXY)) {
        try {
          return type.getMethod("getTargetDataSource").invoke(source) instanceof DataSource target
              ? pool(target)
              : source;
        } catch (ReflectiveOperationException e) {
          throw new LinkageError(SPRING_PROXY + " has changed", e);
        }
      }
    }
    return source;
  }

  /** For Muster's own statements, until the call that needs them returns. */
  public static Connection briefly(DataSource source) throws SQLException {
    DataSource pool = pool(source);
    Connection connection = pool.getConnection();
    return isCallers(pool, connection, c -> isBusy(c) || isEnlisted(c)) ? toKeep(pool) : connection;
  }

  /** For a node to keep. It is asked for on a new thread, to which nothing can be bound. */
  public static Connection toKeep(DataSource source) throws SQLException {
    DataSource pool = pool(source);
    if (pool instanceof HikariDataSource) {
      return pool.getConnection();
    }
    var lent = new CompletableFuture<Connection>();
    Thread thread = new Thread(null, () -> lend(pool, lent), "muster-connect", 0, false);
    thread.setDaemon(true);
    thread.start();
    try {
      return lent.get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof RuntimeException unchecked) {
        throw unchecked;
      }
      throw e.getCause() instanceof SQLException sql ? sql : new SQLException(e.getCause());
    } catch (InterruptedException e) {
      thread.interrupt();
      Thread.currentThread().interrupt();
      var interrupted =
          new SQLException(
              "interrupted while waiting for a connection", SqlStates.UNABLE_TO_CONNECT, e);
      if (lent.completeExceptionally(interrupted) || lent.isCompletedExceptionally()) {
        throw interrupted;
      }
      return lent.join();
    }
  }

  /** For a handler's work. It is asked for on this thread, which may have chosen a tenant. */
  public static Connection forWork(DataSource source) throws SQLException {
    DataSource pool = pool(source);
    Connection connection = pool.getConnection();
    // A transaction that has sent nothing yet shows only as auto-commit being off. Asking twice
    // each time is safe only with HikariCP, whose size Muster knows and does not use up.
    if (isCallers(
        pool,
        connection,
        c -> isBusy(c) || (!c.getAutoCommit() && (!MANUAL.contains(pool) || isHikari(pool))))) {
      throw refusal();
    }
    return connection;
  }

  /** Whether PostgreSQL has a transaction open on the connection. It sends nothing. */
  public static boolean isBusy(Connection connection) throws SQLException {
    return connection.isWrapperFor(BaseConnection.class)
        && connection.unwrap(BaseConnection.class).getTransactionState() != TransactionState.IDLE;
  }

  private static void lend(DataSource pool, CompletableFuture<Connection> lent) {
    try {
      Connection connection = pool.getConnection();
      if (isCallers(pool, connection, Borrowing::isBusy)) {
        throw refusal();
      } else if (!lent.complete(connection)) {
        connection.close();
      }
    } catch (SQLException | RuntimeException | Error e) {
      lent.completeExceptionally(e);
    }
  }

  private interface Suspicion {
    boolean of(Connection connection) throws SQLException;
  }

  /** If it is the caller's, Muster's handle on it has been given up. */
  private static boolean isCallers(DataSource pool, Connection first, Suspicion suspicion)
      throws SQLException {
    try {
      // Closing HikariCP's own handle ends the loan, so no source can be sharing that.
      if (first instanceof ProxyConnection || !suspicion.of(first)) {
        return false;
      }
      Connection second;
      try {
        second = pool.getConnection();
      } catch (SQLException exhausted) {
        return false; // a source that shares its connection never runs out
      }
      if (second == first) {
        return true; // not a handle but the caller's very object, which must stay open
      }
      try (second) {
        if (physical(second) != physical(first)) {
          MANUAL.add(pool);
          return false;
        }
      }
      first.close();
      return true;
    } catch (SQLException | RuntimeException e) {
      first.close();
      throw e;
    }
  }

  /** A connection in a JTA transaction refuses auto-commit. With none open, trying ends nothing. */
  private static boolean isEnlisted(Connection idle) {
    try {
      if (idle.isWrapperFor(BaseConnection.class) && !idle.getAutoCommit()) {
        idle.setAutoCommit(true);
        idle.setAutoCommit(false);
        return false;
      }
      return !idle.getAutoCommit(); // other drivers do not tell whether one is open
    } catch (SQLException | RuntimeException refused) {
      return true;
    }
  }

  private static boolean isHikari(DataSource pool) {
    try {
      return pool.isWrapperFor(HikariDataSource.class);
    } catch (SQLException | RuntimeException e) {
      return false;
    }
  }

  private static Connection physical(Connection connection) throws SQLException {
    return connection.isWrapperFor(BaseConnection.class)
        ? connection.unwrap(BaseConnection.class)
        : connection.getMetaData().getConnection();
  }

  private static SQLException refusal() {
    return new SQLException(
        "the DataSource lends a connection that is in the application's own transaction, which Muster must not end; give Muster the pool behind that DataSource",
        SqlStates.ACTIVE_TRANSACTION);
  }
}
