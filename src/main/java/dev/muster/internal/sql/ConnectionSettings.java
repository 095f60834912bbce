package dev.muster.internal.sql;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The driver-side settings that Muster changes on a borrowed connection. */
record ConnectionSettings(boolean autoCommit, int networkTimeout) {
  private static final Logger LOG = LoggerFactory.getLogger(ConnectionSettings.class);

  /** Turns auto-commit on and bounds every wait for the network. Returns the former settings. */
  static ConnectionSettings replace(Connection connection, Duration timeout) throws SQLException {
    var before = new ConnectionSettings(connection.getAutoCommit(), connection.getNetworkTimeout());
    connection.setNetworkTimeout(
        Runnable::run, (int) Math.min(timeout.toMillis(), Integer.MAX_VALUE));
    connection.setAutoCommit(true);
    return before;
  }

  void restore(Connection connection) {
    try {
      connection.setAutoCommit(autoCommit);
      connection.setNetworkTimeout(Runnable::run, networkTimeout);
    } catch (SQLException e) {
      LOG.debug("The connection broke before its settings were restored", e);
    }
  }
}
