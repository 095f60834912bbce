package dev.muster.testing;

import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.pool.Proxies;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.transaction.TransactionOpeners;
import dev.muster.internal.transaction.Transactions;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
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

  /** Opens task transactions as the shared pool's framework does, where a crash can cut them. */
  Transactions transactions() {
    return view ->
        TransactionOpeners.isRegistered(shared)
            ? watched(TransactionOpeners.of(shared).begin(shared))
            : Transactions.jdbc(view);
  }

  /** A framework gives its connection back at each commit, and takes another for the next. */
  private Transactions.Open watched(Transactions.Open open) throws SQLException {
    var held = new AtomicReference<>(open.connection());
    Transactions.Open watched =
        Proxies.of(
            Transactions.Open.class,
            (method, arguments) -> {
              if (method.getName().equals("commit") || method.getName().equals("close")) {
                forget(Objects.requireNonNull(held.get()));
              }
              Object result = Proxies.forward(open, method, arguments);
              if (method.getName().equals("beginNext")) {
                held.set(open.connection());
                requireLent(Objects.requireNonNull(held.get()), open);
              }
              return result;
            });
    requireLent(Objects.requireNonNull(held.get()), open);
    return watched;
  }

  private void requireLent(Connection connection, Transactions.Open open) throws SQLException {
    if (!lend(connection)) {
      open.close();
      throw crashed();
    }
  }

  private static SQLException crashed() {
    return new SQLException("the test has crashed this node", SqlStates.CONNECTION_FAILURE);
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
    throw crashed();
  }

  private synchronized boolean lend(Connection connection) {
    if (!severed) {
      lent.add(connection);
    }
    return !severed;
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
