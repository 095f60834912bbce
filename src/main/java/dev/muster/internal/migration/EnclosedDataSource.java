package dev.muster.internal.migration;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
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
    enclosed.execute("SAVEPOINT flyway");
    Connection view = proxy(Connection.class, (self, method, args) -> enclosed.call(method, args));
    return proxy(
        DataSource.class,
        (self, method, args) ->
            switch (method.getName()) {
              case "getConnection" -> view;
              case "equals", "hashCode", "toString" -> forward(enclosed, method, args);
              default -> throw new SQLFeatureNotSupportedException(method.getName());
            });
  }

  private @Nullable Object call(Method method, Object[] args) throws Throwable {
    switch (method.getName()) {
      case "close" -> {}
      case "commit" -> execute("RELEASE SAVEPOINT flyway; SAVEPOINT flyway");
      case "rollback" -> execute("ROLLBACK TO SAVEPOINT flyway");
      case "setAutoCommit" -> autoCommit = (Boolean) args[0];
      case "getAutoCommit" -> {
        return autoCommit;
      }
      case "getMetaData" -> {
        return withoutUrlParameters(connection.getMetaData());
      }
      default -> {
        return forward(connection, method, args);
      }
    }
    return null;
  }

  /** Flyway logs the URL, whose parameters may hold secrets. */
  private static DatabaseMetaData withoutUrlParameters(DatabaseMetaData metaData) {
    return proxy(
        DatabaseMetaData.class,
        (self, method, args) ->
            method.getName().equals("getURL")
                ? metaData.getURL().replaceFirst("(?s)\\?.*", "")
                : forward(metaData, method, args));
  }

  private void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  private static @Nullable Object forward(Object target, Method method, Object[] args)
      throws Throwable {
    try {
      return method.invoke(target, args);
    } catch (InvocationTargetException e) {
      throw e.getTargetException();
    }
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    ClassLoader loader = EnclosedDataSource.class.getClassLoader();
    return type.cast(Proxy.newProxyInstance(loader, new Class<?>[] {type}, handler));
  }
}
