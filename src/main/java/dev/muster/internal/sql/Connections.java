package dev.muster.internal.sql;

import dev.muster.internal.pool.Borrowing;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import javax.sql.DataSource;

/** Where a statement gets its connection. */
public interface Connections {
  <T> T with(Work<T> work) throws SQLException;

  /** Something done with a borrowed connection. */
  interface Work<T> {
    T on(Connection connection) throws SQLException;
  }

  /** Borrows from the pool for each statement. */
  static Connections pooled(DataSource dataSource, Duration timeout) {
    return new Connections() {
      @Override
      public <T> T with(Work<T> work) throws SQLException {
        try (Connection connection = Borrowing.briefly(dataSource)) {
          return borrowed(connection, timeout).with(work);
        }
      }
    };
  }

  /** Uses a connection that has no open transaction, and leaves it as it was. */
  static Connections borrowed(Connection connection, Duration timeout) {
    return new Connections() {
      @Override
      public <T> T with(Work<T> work) throws SQLException {
        ConnectionSettings before = ConnectionSettings.replace(connection, timeout);
        try {
          return work.on(connection);
        } finally {
          before.restore(connection);
        }
      }
    };
  }

  /** Uses a connection as it is, inside its owner's transaction. */
  static Connections within(Connection connection) {
    return new Connections() {
      @Override
      public <T> T with(Work<T> work) throws SQLException {
        return work.on(connection);
      }
    };
  }
}
