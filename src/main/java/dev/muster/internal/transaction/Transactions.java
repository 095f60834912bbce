package dev.muster.internal.transaction;

import dev.muster.internal.pool.Borrowing;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import javax.sql.DataSource;

/** Opens task transactions. A framework supplies its own through {@link TransactionOpeners}. */
public interface Transactions {
  /** Begins a transaction on the calling thread. */
  Open begin(DataSource dataSource) throws SQLException;

  /** The connection of the application's own transaction on this thread, for a trigger to join. */
  default Optional<Connection> current() {
    return Optional.empty();
  }

  /** A transaction, and those that follow it. */
  interface Open {
    /** The current transaction's connection. It may be another after {@link #beginNext}. */
    Connection connection();

    void commit() throws SQLException;

    /**
     * Writes whatever is still held in memory, then makes the fenced write, then commits. It runs
     * {@code afterCommit} before the connection goes back to its pool.
     */
    default void commit(Runnable fencedWrite, Runnable afterCommit) throws SQLException {
      fencedWrite.run();
      commit();
      afterCommit.run();
    }

    /** Whether it still has its connection, which a framework gives back at each commit. */
    default boolean isActive() {
      return true;
    }

    /** Whether {@link #commit} does nothing but commit, so that the fenced write may do that. */
    default boolean isPlain() {
      return false;
    }

    /** Whether the connection was lost, as opposed to given back by a commit. */
    default boolean isBroken() {
      try {
        return connection().isClosed();
      } catch (SQLException e) {
        return true;
      }
    }

    /** Begins another after a commit. */
    void beginNext() throws SQLException;

    /** Rolls back what is not committed, and frees the connection. */
    void close() throws SQLException;
  }

  /** With plain JDBC. */
  static Open jdbc(DataSource dataSource) throws SQLException {
    Connection connection = Borrowing.forWork(dataSource);
    try {
      boolean autoCommit = connection.getAutoCommit();
      connection.setAutoCommit(false);
      return new Open() {
        @Override
        public Connection connection() {
          return connection;
        }

        @Override
        public void commit() throws SQLException {
          connection.commit();
        }

        @Override
        public boolean isPlain() {
          return true;
        }

        @Override
        public void beginNext() {
          // The driver begins one at the next statement.
        }

        @Override
        public void close() throws SQLException {
          try (connection) {
            connection.rollback();
            connection.setAutoCommit(autoCommit);
          }
        }
      };
    } catch (SQLException | RuntimeException e) {
      connection.close();
      throw e;
    }
  }
}
