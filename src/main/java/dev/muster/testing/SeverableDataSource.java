package dev.muster.testing;

import dev.muster.internal.pool.Borrowing;
import java.io.PrintWriter;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import javax.sql.DataSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One node's way to the database, which can be cut for good as if its process had been killed. */
final class SeverableDataSource implements DataSource {
  private static final Logger LOG = LoggerFactory.getLogger(SeverableDataSource.class);

  private final DataSource shared;
  private final Set<Connection> lent = Collections.newSetFromMap(new IdentityHashMap<>());
  private volatile boolean severed;

  SeverableDataSource(DataSource shared) {
    this.shared = Borrowing.pool(shared);
  }

  /** Drops every socket with no goodbye, and refuses new connections. */
  synchronized void sever() {
    severed = true;
    for (Connection connection : lent) {
      try {
        connection.abort(Runnable::run);
      } catch (SQLException e) {
        LOG.debug("The connection was gone already", e);
      }
    }
  }

  boolean isSevered() {
    return severed;
  }

  @Override
  public Connection getConnection() throws SQLException {
    if (!severed) {
      Connection connection = shared.getConnection();
      if (lend(connection)) {
        return watched(connection);
      }
      connection.close();
    }
    throw new SQLException("the test has crashed this node", "08006");
  }

  @Override
  public Connection getConnection(String user, String password) throws SQLException {
    throw new SQLFeatureNotSupportedException("a node has one login");
  }

  private synchronized boolean lend(Connection connection) {
    return !severed && lent.add(connection);
  }

  /** Before the pool has it back, or a crash could hit the next borrower. */
  private synchronized void forget(Connection connection) {
    lent.remove(connection);
  }

  private Connection watched(Connection connection) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          if (method.getName().equals("equals")) {
            return proxy == arguments[0];
          }
          if (method.getName().equals("close")) {
            forget(connection);
          }
          try {
            return method.invoke(connection, arguments);
          } catch (InvocationTargetException e) {
            throw e.getTargetException();
          }
        };
    return (Connection)
        Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {Connection.class}, handler);
  }

  @Override
  public PrintWriter getLogWriter() throws SQLException {
    return shared.getLogWriter();
  }

  @Override
  public void setLogWriter(PrintWriter out) throws SQLException {
    shared.setLogWriter(out);
  }

  @Override
  public int getLoginTimeout() throws SQLException {
    return shared.getLoginTimeout();
  }

  @Override
  public void setLoginTimeout(int seconds) throws SQLException {
    shared.setLoginTimeout(seconds);
  }

  @Override
  public java.util.logging.Logger getParentLogger() throws SQLFeatureNotSupportedException {
    return shared.getParentLogger();
  }

  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    return shared.unwrap(type);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    return shared.isWrapperFor(type);
  }
}
