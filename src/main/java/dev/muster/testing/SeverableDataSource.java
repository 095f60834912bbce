package dev.muster.testing;

import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.pool.Proxies;
import dev.muster.internal.text.SqlStates;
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
final class SeverableDataSource {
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

  /** What the node is given. */
  DataSource view() {
    return Proxies.of(
        DataSource.class,
        (method, arguments) ->
            switch (method.getName()) {
              case "getConnection" -> connect(arguments != null);
              case "toString" -> toString();
              default -> Proxies.forward(shared, method, arguments);
            });
  }

  private Connection connect(boolean asAnotherUser) throws SQLException {
    if (asAnotherUser) {
      throw new SQLFeatureNotSupportedException("a node has one login");
    }
    if (!severed) {
      Connection connection = shared.getConnection();
      if (lend(connection)) {
        return watched(connection);
      }
      connection.close();
    }
    throw new SQLException("the test has crashed this node", SqlStates.CONNECTION_FAILURE);
  }

  private synchronized boolean lend(Connection connection) {
    return !severed && lent.add(connection);
  }

  /** Before the pool has it back, or a crash could hit the next borrower. */
  private synchronized void forget(Connection connection) {
    lent.remove(connection);
  }

  private Connection watched(Connection connection) {
    return Proxies.of(
        Connection.class,
        (method, arguments) -> {
          if (method.getName().equals("close")) {
            forget(connection);
          }
          return Proxies.forward(connection, method, arguments);
        });
  }
}
