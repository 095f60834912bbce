package dev.muster.internal.migration;

import dev.muster.internal.catalog.Queries;
import dev.muster.internal.pool.Proxies;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Keeps Flyway inside a transaction that is already open. Every connection it asks for is that one,
 * and its commits and rollbacks move a savepoint.
 */
final class EnclosedDataSource {
  private final Connection connection;
  private boolean autoCommit = true;

  private EnclosedDataSource(Connection connection) {
    this.connection = connection;
  }

  static DataSource within(Connection transaction) throws SQLException {
    var enclosed = new EnclosedDataSource(transaction);
    Queries.execute(transaction, "SAVEPOINT flyway");
    Connection view = Proxies.of(Connection.class, enclosed::call);
    return Proxies.of(
        DataSource.class,
        (method, args) ->
            switch (method.getName()) {
              case "getConnection" -> view;
              case "toString" -> "an open transaction";
              default -> throw new SQLFeatureNotSupportedException(method.getName());
            });
  }

  private @Nullable Object call(Method method, Object[] args) throws Throwable {
    switch (method.getName()) {
      case "close" -> {}
      case "commit" -> Queries.execute(connection, "RELEASE SAVEPOINT flyway; SAVEPOINT flyway");
      case "rollback" -> Queries.execute(connection, "ROLLBACK TO SAVEPOINT flyway");
      case "setAutoCommit" -> autoCommit = (Boolean) args[0];
      case "getAutoCommit" -> {
        return autoCommit;
      }
      case "getMetaData" -> {
        return withoutUrlParameters(connection.getMetaData());
      }
      default -> {
        return Proxies.forward(connection, method, args);
      }
    }
    return null;
  }

  /** Flyway logs the URL, whose parameters may hold secrets. */
  private static DatabaseMetaData withoutUrlParameters(DatabaseMetaData metaData) {
    return Proxies.of(
        DatabaseMetaData.class,
        (method, args) ->
            method.getName().equals("getURL")
                ? metaData.getURL().replaceFirst("(?s)\\?.*", "")
                : Proxies.forward(metaData, method, args));
  }
}
