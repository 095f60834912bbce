package dev.muster.internal.sql;

import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Conversions between columns and Java values. */
public final class Columns {
  private Columns() {}

  public static Instant instant(ResultSet row, String column) throws SQLException {
    return row.getObject(column, OffsetDateTime.class).toInstant();
  }

  /** Reads a column that holds seconds; zero for null. */
  public static Duration seconds(ResultSet row, String column) throws SQLException {
    return Duration.of(Math.round(row.getDouble(column) * 1e6), ChronoUnit.MICROS);
  }

  /** Reads a text array, whose elements may be null; empty for null. */
  public static List<String> texts(ResultSet row, String column) throws SQLException {
    Array array = row.getArray(column);
    return array == null ? List.of() : Arrays.asList((String[]) array.getArray());
  }

  /**
   * Before version 15, PostgreSQL reads each field as 32 bits, which is 25 days of milliseconds.
   */
  public static String interval(Duration duration) {
    long millis = duration.toMillis();
    return millis / 3_600_000 + " hours " + millis % 3_600_000 + " milliseconds";
  }

  public static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  public static <T> long[] longs(Collection<T> items, ToLongFunction<T> value) {
    return items.stream().mapToLong(value).toArray();
  }

  public static <T> String[] strings(
      Collection<T> items, Function<T, ? extends @Nullable Object> value) {
    return items.stream()
        .map(item -> Objects.toString(value.apply(item), null))
        .toArray(String[]::new);
  }

  public static String[] flatten(Map<String, String> map) {
    return map.entrySet().stream()
        .flatMap(e -> Stream.of(e.getKey(), e.getValue()))
        .toArray(String[]::new);
  }
}
