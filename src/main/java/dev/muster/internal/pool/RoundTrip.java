package dev.muster.internal.pool;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.jdbc.PreferQueryMode;

/** Several statements that go to the server at once, however the driver is set up. */
public final class RoundTrip {
  private RoundTrip() {}

  /** Prepares them. Results come whole, since a later statement may end their transaction. */
  public static PreparedStatement prepare(Connection connection, String sql) throws SQLException {
    PgConnection driver = driver(connection);
    PreparedStatement statement =
        driver != null && (driver.getForceBinary() || driver.getPrepareThreshold() < 0)
            ? prepareUnforced(connection, driver, sql)
            : connection.prepareStatement(sql);
    statement.setFetchSize(0);
    return statement;
  }

  /** Whether the driver writes values into the SQL, where an array is a literal of no type. */
  public static boolean inlinesValues(Connection connection) throws SQLException {
    PgConnection driver = driver(connection);
    return driver != null && driver.getPreferQueryMode() == PreferQueryMode.SIMPLE;
  }

  /** Under {@code prepareThreshold=-1} the driver mixes up the columns of several results. */
  private static PreparedStatement prepareUnforced(
      Connection connection, PgConnection driver, String sql) throws SQLException {
    boolean forced = driver.getForceBinary();
    int threshold = driver.getPrepareThreshold();
    driver.setForceBinary(false);
    driver.setPrepareThreshold(Math.abs(threshold));
    try {
      return connection.prepareStatement(sql);
    } finally {
      driver.setForceBinary(forced);
      driver.setPrepareThreshold(threshold);
    }
  }

  private static @Nullable PgConnection driver(Connection connection) throws SQLException {
    return connection.isWrapperFor(PgConnection.class)
        ? connection.unwrap(PgConnection.class)
        : null;
  }
}
