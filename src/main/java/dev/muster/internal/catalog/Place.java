package dev.muster.internal.catalog;

import dev.muster.internal.text.SqlStates;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * Which database a connection reaches. A restart, a failover and a new name leave it the same; a
 * dump and restore or {@code pg_upgrade} does not.
 *
 * @param server the server's system identifier, or empty where that is kept secret
 */
public record Place(String server, long database) {
  private static final String DATABASE =
      """
      SELECT oid, pg_catalog.has_function_privilege('pg_catalog.pg_control_system()', 'EXECUTE')
      FROM pg_catalog.pg_database WHERE datname = current_database()""";

  private static final String SERVER =
      "SELECT system_identifier FROM pg_catalog.pg_control_system()";

  /** Asks an auto-commit connection. */
  public static Place of(Connection connection) throws SQLException {
    Queries.RowValue<Place> place =
        row -> new Place(row.getBoolean(2) ? server(connection) : "", row.getLong(1));
    return Queries.list(connection, DATABASE, place).get(0);
  }

  /** Reads {@link #toString}. */
  public static Place parse(String text) {
    int slash = text.indexOf('/');
    return new Place(text.substring(0, slash), Long.parseLong(text.substring(slash + 1)));
  }

  /** Whether nothing that both know tells them apart. */
  public boolean matches(Place other) {
    return database == other.database
        && (server.isEmpty() || other.server.isEmpty() || server.equals(other.server));
  }

  @Override
  public String toString() {
    return server + "/" + database;
  }

  private static String server(Connection connection) throws SQLException {
    try {
      return Queries.texts(connection, SERVER).get(0);
    } catch (SQLException e) {
      if (SqlStates.FEATURE_NOT_SUPPORTED.equals(
          e.getSQLState())) { // a managed server without the function
        return "";
      }
      throw e;
    }
  }
}
