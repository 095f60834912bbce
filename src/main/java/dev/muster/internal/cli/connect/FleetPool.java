package dev.muster.internal.cli.connect;

import dev.muster.internal.pool.Proxies;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.text.SqlStates;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Connections to any number of databases, of which only so many are open at once. To reach another
 * database, it closes the connection that has been idle longest.
 */
public final class FleetPool implements AutoCloseable {
  private static final long TRUSTED_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final int PATIENCE_SECONDS = 60;

  private final Function<String, DatabaseUrl> urls;
  private final int size;
  private final Semaphore free;
  private final Map<String, DataSource> sources = new ConcurrentHashMap<>();
  private final Deque<Idle> idle = new ArrayDeque<>();
  private int open;

  private record Idle(DataSource dialler, Connection connection, long since) {}

  public FleetPool(Function<String, DatabaseUrl> urls, int size) {
    this.urls = urls;
    this.size = size;
    free = new Semaphore(size, true);
  }

  /** The same source each time. */
  public DataSource source(String database) {
    return sources.computeIfAbsent(database, name -> lender(urls.apply(name).unpooled()));
  }

  private DataSource lender(DataSource dialler) {
    return Proxies.of(
        DataSource.class,
        (method, arguments) ->
            method.getName().equals("getConnection")
                ? lend(dialler)
                : Proxies.forward(dialler, method, arguments));
  }

  private Connection lend(DataSource dialler) throws SQLException {
    try {
      if (!free.tryAcquire(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
        throw new SQLException(
            "all " + size + " connections to the databases stay in use",
            SqlStates.UNABLE_TO_CONNECT);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SQLException(
          "interrupted while waiting for a connection", SqlStates.UNABLE_TO_CONNECT, e);
    }
    try {
      return handle(dialler, connect(dialler));
    } catch (SQLException | RuntimeException e) {
      giveBack(null);
      throw e;
    }
  }

  private Connection connect(DataSource dialler) throws SQLException {
    Idle taken = take(dialler);
    if (taken != null) {
      boolean fits = taken.dialler() == dialler;
      if (fits
          && (System.nanoTime() - taken.since() < TRUSTED_NANOS || taken.connection().isValid(1))) {
        return taken.connection();
      }
      taken.connection().close();
    }
    return dialler.getConnection();
  }

  /** An idle connection to use or to replace, or null if there is room for one more. */
  private synchronized @Nullable Idle take(DataSource dialler) {
    Optional<Idle> own = idle.stream().filter(one -> one.dialler() == dialler).findFirst();
    if (own.isEmpty() && open < size) {
      open++;
      return null;
    }
    Idle taken = own.orElseGet(idle::getLast);
    idle.remove(taken);
    return taken;
  }

  private synchronized void giveBack(@Nullable Idle kept) {
    if (kept == null) {
      open--;
    } else {
      idle.addFirst(kept);
    }
    free.release();
  }

  private Connection handle(DataSource dialler, Connection connection) throws SQLException {
    int timeout = connection.getNetworkTimeout();
    AtomicBoolean closed = new AtomicBoolean();
    return Proxies.of(
        Connection.class,
        (method, arguments) -> {
          if (method.getName().equals("close")) {
            if (!closed.getAndSet(true)) {
              giveBack(
                  reset(connection, timeout)
                      ? new Idle(dialler, connection, System.nanoTime())
                      : null);
            }
            return null;
          } else if (!closed.get()) {
            return Proxies.forward(connection, method, arguments);
          } else if (method.getName().equals("isClosed")) {
            return true;
          }
          throw new SQLException("the connection is closed", SqlStates.CONNECTION_DOES_NOT_EXIST);
        });
  }

  /** False if it is broken, and now closed. */
  private static boolean reset(Connection connection, int timeout) throws SQLException {
    try {
      if (!connection.getAutoCommit()) {
        connection.rollback();
        connection.setAutoCommit(true);
      }
      connection.setNetworkTimeout(Runnable::run, timeout);
      return true;
    } catch (SQLException e) {
      connection.abort(Runnable::run);
      return false;
    }
  }

  @Override
  public synchronized void close() {
    try {
      while (!idle.isEmpty()) {
        idle.remove().connection().close();
      }
    } catch (SQLException e) {
      throw Sql.failure(e);
    }
  }
}
