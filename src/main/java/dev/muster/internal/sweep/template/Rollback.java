package dev.muster.internal.sweep.template;

import dev.muster.internal.sql.Connections;
import java.sql.Connection;
import java.sql.SQLException;

/** Does work in a transaction that leaves no write, lock or setting behind. */
public final class Rollback {
  private Rollback() {}

  public static <T> T after(Connection connection, Connections.Work<T> work) throws SQLException {
    boolean autoCommit = connection.getAutoCommit();
    connection.setAutoCommit(false);
    try {
      return work.on(connection);
    } finally {
      if (!connection.isClosed()) {
        connection.rollback();
        connection.setAutoCommit(autoCommit);
      }
    }
  }
}
