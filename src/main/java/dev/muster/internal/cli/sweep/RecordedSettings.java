package dev.muster.internal.cli.sweep;

import dev.muster.internal.cli.connect.Session;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * The session settings that change what a statement does. They differ between machines and roles,
 * so a cast such as {@code created_at::date} would otherwise depend on who took the batch.
 */
public record RecordedSettings(Map<String, String> settings) {
  static final String ZONE = "TimeZone";
  private static final String DATE_STYLE = "DateStyle";

  /** The search path is taken as it resolves, since "$user" is another schema for another role. */
  private static final String CURRENT =
      """
      SELECT name, current_setting(name) FROM unnest(ARRAY[
        'TimeZone', 'DateStyle', 'IntervalStyle', 'timezone_abbreviations', 'lc_monetary', 'lc_numeric',
        'lc_time', 'default_text_search_config', 'extra_float_digits', 'bytea_output', 'xmlbinary',
        'xmloption', 'array_nulls', 'transform_null_equals', 'session_replication_role']) name
      UNION ALL
      SELECT 'search_path', coalesce(string_agg(quote_ident(name), ', ' ORDER BY place), '')
      FROM unnest(current_schemas(false)) WITH ORDINALITY AS path (name, place)""";

  /** The driver's start-up value, which leaves out a date order set for the database or role. */
  private static final String FIRST_DATE_STYLE =
      "SELECT reset_val FROM pg_settings WHERE name = 'DateStyle'";

  /** Those of this process's sessions, in PostgreSQL's words. */
  public static RecordedSettings of(Session session) {
    Map<String, String> settings = new TreeMap<>();
    session
        .sql()
        .statement(CURRENT)
        .read(row -> Map.entry(row.getString(1), row.getString(2)))
        .forEach(setting -> settings.put(setting.getKey(), setting.getValue()));
    return new RecordedSettings(settings);
  }

  /** Those of these recorded settings that the process's own sessions lack. */
  public RecordedSettings missingFrom(Session session) {
    Map<String, String> missing = new TreeMap<>(settings);
    // 0.1.0 recorded only the zone, and its batches read dates in the start-up order.
    missing.computeIfAbsent(
        DATE_STYLE,
        name -> session.sql().statement(FIRST_DATE_STYLE).read(row -> row.getString(1)).get(0));
    Map<String, String> own = of(session).settings();
    missing.keySet().retainAll(own.keySet());
    missing.entrySet().removeAll(own.entrySet());
    return new RecordedSettings(missing);
  }

  public String describe() {
    return settings.entrySet().stream()
        .map(setting -> setting.getKey() + " '" + setting.getValue() + "'")
        .collect(Collectors.joining(" and "));
  }
}
