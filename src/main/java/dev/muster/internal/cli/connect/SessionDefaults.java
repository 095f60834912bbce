package dev.muster.internal.cli.connect;

import dev.muster.internal.pool.OwnPool;
import dev.muster.internal.text.Texts;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Gives a pool's sessions the time zone and date order that psql's would have. The driver sends its
 * own at login, and those outrank every other source and hide it. The first session decides for
 * all, so that a process never has two kinds.
 */
final class SessionDefaults implements OwnPool.Setup {
  private static final Map<String, String> VARIABLES =
      Map.of("timezone", "PGTZ", "datestyle", "PGDATESTYLE", "geqo", "PGGEQO");
  private static final Pattern WORD = Pattern.compile("(?s)(?:[^\\s\\\\]|\\\\.)++");
  private static final Pattern OPTION = Pattern.compile("(?is)(?:-c|--)?(timezone|datestyle)=(.*)");
  private static final Pattern OUTPUT_STYLE =
      Pattern.compile("(?i)\\b(?:sql|postgres\\w*|german)\\b");
  private static final Pattern ORDER = Pattern.compile("(?i)\\b(?:ymd|dmy|mdy|us|euro|noneuro)");

  // The server's order: the role in this database, the role, the database, all roles.
  private static final String STORED =
      """
      SELECT substr(entry, strpos(entry, '=') + 1)
      FROM pg_catalog.pg_db_role_setting, unnest(setconfig) entry
      WHERE lower(split_part(entry, '=', 1)) = ?
        AND setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()))
        AND setrole IN (0, (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = session_user))
      ORDER BY setrole = 0, setdatabase = 0 LIMIT 1""";

  private static final String READS_FILES =
      """
      SELECT 1 WHERE has_table_privilege('pg_catalog.pg_file_settings', 'SELECT')
        AND has_function_privilege('pg_catalog.pg_show_all_file_settings()', 'EXECUTE')""";

  private static final String IN_FILES =
      "SELECT setting FROM pg_catalog.pg_file_settings WHERE lower(name) = ? AND applied ORDER BY seqno DESC LIMIT 1";

  private final Map<String, String> asked = new HashMap<>();
  private final boolean machineZoneChosen;
  private final List<String> notes = new ArrayList<>();
  private Map<String, String> decided = Map.of();

  SessionDefaults(String options, Map<String, String> environment) {
    for (Matcher word = WORD.matcher(options); word.find(); ) {
      Matcher option = OPTION.matcher(word.group().replaceAll("(?s)\\\\(.)", "$1"));
      if (option.matches()) {
        asked.put(option.group(1).toLowerCase(Locale.ROOT), option.group(2));
      } else if (word.group().equals("-e")) {
        asked.put("datestyle", "European");
      }
    }
    VARIABLES.forEach(
        (name, variable) -> {
          String value = environment.getOrDefault(variable, "");
          if (!value.isBlank() && !value.equalsIgnoreCase("default")) {
            asked.put(name, value);
          }
        });
    machineZoneChosen = !environment.getOrDefault("TZ", "").isBlank();
  }

  @Override
  public synchronized void apply(Connection connection) throws SQLException {
    if (decided.isEmpty()) {
      notes.clear();
      Map<String, String> settings = new HashMap<>(asked);
      settings.put("timezone", zone(connection));
      settings.put("datestyle", inIso(find(connection, "datestyle").orElse("ISO")));
      decided = settings;
    }
    for (Map.Entry<String, String> setting : decided.entrySet()) {
      query(connection, "SELECT set_config(?, ?, false)", setting.getKey(), setting.getValue());
    }
  }

  /** How the sessions differ from psql's, or may. Known once one has connected. */
  synchronized List<String> notes() {
    return List.copyOf(notes);
  }

  private String zone(Connection connection) throws SQLException {
    Optional<String> known = find(connection, "timezone");
    String machine = show(connection, "timezone");
    // initdb writes one zone for both, and every role may read this one.
    String likely = known.isPresent() ? known.get() : show(connection, "log_timezone");
    if (machineZoneChosen && !asked.containsKey("timezone")) {
      if (!withoutArea(machine).equalsIgnoreCase(withoutArea(likely))) {
        notes.add(
            "TZ makes this process's time zone %s, where psql would use %s. PGTZ chooses for both."
                .formatted(Texts.quote(machine), Texts.quote(likely)));
      }
      return machine;
    }
    if (known.isEmpty()) {
      notes.add(
          "The server does not show this role its time zone, so that of its log is used: %s. PGTZ chooses another."
              .formatted(Texts.quote(likely)));
    }
    return likely;
  }

  private static String withoutArea(String zone) {
    return zone.replaceFirst("^Etc/", "");
  }

  /** The driver closes a connection whose output is not ISO, so only the order is kept. */
  private String inIso(String style) {
    Matcher output = OUTPUT_STYLE.matcher(style);
    if (!output.find()) {
      return style;
    }
    notes.add(
        "DateStyle is %s. Dates are read in its order, but as text they are ISO; use to_char for another form."
            .formatted(Texts.quote(style)));
    boolean dayFirst = output.group().equalsIgnoreCase("german") && !ORDER.matcher(style).find();
    return output.replaceAll("ISO") + (dayFirst ? ", DMY" : "");
  }

  private Optional<String> find(Connection connection, String name) throws SQLException {
    if (asked.containsKey(name)) {
      return Optional.of(asked.get(name));
    }
    Optional<String> stored = query(connection, STORED, name);
    return stored.isPresent() || query(connection, READS_FILES).isEmpty()
        ? stored
        : query(connection, IN_FILES, name);
  }

  private static String show(Connection connection, String name) throws SQLException {
    return query(connection, "SELECT current_setting(?)", name).orElseThrow();
  }

  private static Optional<String> query(Connection connection, String sql, String... values)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setString(i + 1, values[i]);
      }
      try (ResultSet rows = statement.executeQuery()) {
        return rows.next() ? Optional.ofNullable(rows.getString(1)) : Optional.empty();
      }
    }
  }
}
