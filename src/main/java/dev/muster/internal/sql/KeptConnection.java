package dev.muster.internal.sql;

import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A connection that a node keeps for itself, so that its handlers cannot starve it. */
public final class KeptConnection implements Connections, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(KeptConnection.class);

  private final DataSource dataSource;
  private final Duration timeout;
  private final ReentrantLock lock = new ReentrantLock(true);
  private volatile @Nullable Open open;
  private long opened;
  private volatile boolean closed;

  private record Open(Connection connection, ConnectionSettings before) {}

  public KeptConnection(DataSource dataSource, Duration timeout) {
    this.dataSource = dataSource;
    this.timeout = timeout;
  }

  Duration timeout() {
    return timeout;
  }

  @Override
  public <T> T with(Work<T> work) throws SQLException {
    lock.lock();
    try {
      Connection connection = connection();
      try {
        return work.on(connection);
      } catch (SQLException e) {
        // 25006: after a failover this server is a standby, and a new connection finds the primary.
        if (Errors.isConnectionLoss(e)
            || SqlStates.READ_ONLY_TRANSACTION.equals(e.getSQLState())
            || connection.isClosed()) {
          discard();
        }
        throw e;
      } catch (Error e) {
        discard(); // the driver may have stopped half-way through a message
        throw e;
      }
    } finally {
      lock.unlock();
    }
  }

  /** Connects if need be. Returns a number that changes with each new connection. */
  public long generation() {
    return call(connection -> opened);
  }

  /** The backend's pid as the driver was told it. A pooler makes one up. */
  public int driverPid() {
    return call(
        connection ->
            connection.isWrapperFor(PGConnection.class) ? driver(connection).getBackendPID() : 0);
  }

  /** Subscribes this connection to a channel, until it is replaced. */
  public void listen(Channel channel) {
    call(connection -> execute(connection, "LISTEN " + channel.name()));
  }

  /** Waits for notifications, and returns their payloads. */
  public Set<String> awaitNotifications(Duration wait) {
    return call(
        connection -> {
          PGNotification[] all =
              driver(connection).getNotifications((int) Math.max(1, wait.toMillis()));
          return all == null
              ? Set.of()
              : Arrays.stream(all).map(PGNotification::getParameter).collect(Collectors.toSet());
        });
  }

  /** Breaks off whatever is waiting on the connection. */
  public void abort() {
    Open current = open;
    if (current != null) {
      try {
        current.connection().abort(Runnable::run);
      } catch (SQLException e) {
        LOG.debug("Could not abort a connection", e);
      }
    }
  }

  /** Gives the connection back as it was. */
  @Override
  public void close() {
    closed = true;
    if (!lock.tryLock()) {
      abort();
      lock.lock();
    }
    try {
      Open current = open;
      if (current != null) {
        execute(current.connection(), "UNLISTEN *");
        current.before().restore(current.connection());
        open = null;
        current.connection().close();
      }
    } catch (SQLException e) {
      discard();
    } finally {
      lock.unlock();
    }
  }

  private <T> T call(Work<T> work) {
    try {
      return with(work);
    } catch (SQLException e) {
      throw Sql.failure(e);
    }
  }

  private Connection connection() throws SQLException {
    if (closed) {
      throw new SQLException("this node has left the cluster", SqlStates.CONNECTION_DOES_NOT_EXIST);
    }
    Open current = open;
    if (current == null) {
      Connection connection = Borrowing.toKeep(dataSource);
      try {
        current = new Open(connection, ConnectionSettings.replace(connection, timeout));
      } catch (SQLException | RuntimeException e) {
        connection.close();
        throw e;
      }
      open = current;
      opened = opened + 1;
    }
    return current.connection();
  }

  private void discard() {
    abort();
    Open current = open;
    open = null;
    if (current != null) {
      try {
        current.connection().close();
      } catch (SQLException e) {
        LOG.debug("Closed a broken connection", e);
      }
    }
  }

  private static PGConnection driver(Connection connection) throws SQLException {
    return connection.unwrap(PGConnection.class);
  }

  private static boolean execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return statement.execute(sql);
    }
  }
}
