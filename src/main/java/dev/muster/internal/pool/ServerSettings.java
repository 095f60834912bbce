package dev.muster.internal.pool;

import static dev.muster.internal.pool.SessionUse.PATH;
import static dev.muster.internal.pool.SessionUse.ROLE;
import static dev.muster.internal.pool.SessionUse.USER;
import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.regex.Pattern;
import org.postgresql.PGConnection;

/**
 * Reads and writes a session's settings with {@code SHOW} and {@code SET}. Unlike a query they take
 * no snapshot, so the handler can still choose its isolation level.
 */
final class ServerSettings {
  private static final Pattern LIST_ITEM = Pattern.compile("\"((?:[^\"]|\"\")*+)\"|[^,\\s]++");
  private static final Map<PGConnection, Map<String, String>> INITIAL =
      Collections.synchronizedMap(new WeakHashMap<>());

  private ServerSettings() {}

  /** The settings that the connection had when Muster first saw it, after the pool's init SQL. */
  static Map<String, String> initial(Connection connection) throws SQLException {
    PGConnection driver = connection.unwrap(PGConnection.class);
    Map<String, String> settings = INITIAL.get(driver);
    if (settings == null) {
      settings = all(connection);
      INITIAL.put(driver, settings);
    }
    return settings;
  }

  static Map<String, String> all(Connection connection) throws SQLException {
    Map<String, String> settings = new HashMap<>();
    try (PreparedStatement statement = RoundTrip.prepare(connection, "SHOW ALL");
        ResultSet rows = statement.executeQuery()) {
      while (rows.next()) {
        settings.put(rows.getString(1).toLowerCase(Locale.ROOT).intern(), rows.getString(2));
      }
    }
    // These belong to one transaction, or to the server.
    settings.keySet().removeIf(name -> name.matches("transaction_(?!timeout).*|is_superuser"));
    return settings;
  }

  static Map<String, String> show(Connection connection, Collection<String> names)
      throws SQLException {
    Map<String, String> values = new HashMap<>();
    String sql = names.stream().map(name -> "SHOW \"" + name + '"').collect(joining(";"));
    try (PreparedStatement statement = RoundTrip.prepare(connection, sql)) {
      statement.execute();
      for (String name : names) {
        ResultSet row = statement.getResultSet();
        row.next();
        values.put(name, row.getString(1));
        statement.getMoreResults();
      }
    }
    return values;
  }

  /** An application's own setting. If the session lacks it, a rolled-back RESET defines it. */
  static String showCustom(Connection connection, String name) throws SQLException {
    boolean inTransaction = !connection.getAutoCommit() || Borrowing.isBusy(connection);
    execute(
        connection,
        (inTransaction
                ? "SAVEPOINT muster_show; RESET \"%s\"; ROLLBACK TO muster_show; RELEASE muster_show"
                : "BEGIN; RESET \"%s\"; ROLLBACK")
            .formatted(name));
    return show(connection, List.of(name)).getOrDefault(name, "");
  }

  /** Statements that give the values. The role comes last, as a new user resets it. */
  static String assign(String command, Map<String, String> values) {
    return values.entrySet().stream()
        .sorted(Comparator.comparing(each -> List.of(USER, ROLE).indexOf(each.getKey())))
        .map(
            each ->
                command
                    + " \""
                    + each.getKey()
                    + "\" = "
                    + value(each.getKey(), each.getValue())
                    + ";")
        .collect(joining());
  }

  static void execute(Connection connection, String sql) throws SQLException {
    if (!sql.isEmpty()) {
      try (PreparedStatement statement = RoundTrip.prepare(connection, sql)) {
        statement.execute();
      }
    }
  }

  /** A pooler makes up the pid that it tells the driver. */
  static boolean isBehindPooler(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("SELECT pg_backend_pid()")) {
      return row.next() && row.getInt(1) != connection.unwrap(PGConnection.class).getBackendPID();
    }
  }

  private static String value(String name, String shown) {
    if (shown.isBlank() || !(name.equals(PATH) || name.equals("temp_tablespaces"))) {
      return literal(shown);
    }
    return LIST_ITEM
        .matcher(shown)
        .results()
        .map(
            item ->
                item.group(1) == null
                    ? item.group().toLowerCase(Locale.ROOT)
                    : item.group(1).replace("\"\"", "\""))
        .map(ServerSettings::literal)
        .collect(joining(", "));
  }

  private static String literal(String text) {
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'";
  }
}
