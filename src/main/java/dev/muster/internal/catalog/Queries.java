package dev.muster.internal.catalog;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Plain JDBC on a connection that the caller holds, with {@code ?} for each value. */
public final class Queries {
  /** Makes a value from the current row. */
  public interface RowValue<T> {
    T of(ResultSet row) throws SQLException;
  }

  private Queries() {}

  /** The value of each row. */
  public static <T> List<T> list(
      Connection connection, String sql, RowValue<T> reader, Object... values) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setObject(i + 1, values[i]);
      }
      List<T> rows = new ArrayList<>();
      ResultSet row = statement.executeQuery();
      while (row.next()) {
        rows.add(reader.of(row));
      }
      return rows;
    }
  }

  /** The first column of each row, as text. */
  public static List<String> texts(Connection connection, String sql, Object... values)
      throws SQLException {
    return list(connection, sql, row -> row.getString(1), values);
  }

  /** Runs statements that take no values. */
  public static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
