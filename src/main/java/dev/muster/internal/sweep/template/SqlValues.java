package dev.muster.internal.sweep.template;

import dev.muster.internal.catalog.KeyColumn;
import dev.muster.internal.text.Checks;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.Period;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Collection;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PGobject;

/** Users' Java values as PostgreSQL reads them, including common ones that its driver refuses. */
public final class SqlValues {
  /** Types that the driver knows without asking the server. */
  private static final Set<String> BUILT_IN =
      Set.of(
          "int2",
          "int4",
          "int8",
          "numeric",
          "text",
          "varchar",
          "uuid",
          "bytea",
          "date",
          "timestamp",
          "timestamptz");

  private static final Map<Class<?>, String> TYPES =
      Map.ofEntries(
          Map.entry(Short.class, "int2"),
          Map.entry(Integer.class, "int4"),
          Map.entry(Long.class, "int8"),
          Map.entry(Float.class, "float4"),
          Map.entry(Double.class, "float8"),
          Map.entry(BigDecimal.class, "numeric"),
          Map.entry(Boolean.class, "bool"),
          Map.entry(UUID.class, "uuid"),
          Map.entry(byte[].class, "bytea"),
          Map.entry(LocalDate.class, "date"),
          Map.entry(LocalDateTime.class, "timestamp"),
          Map.entry(Instant.class, "timestamptz"),
          Map.entry(OffsetDateTime.class, "timestamptz"),
          Map.entry(ZonedDateTime.class, "timestamptz"));

  private SqlValues() {}

  /**
   * A key's value, typed if that is safe. The driver gives a query with an untyped value a round
   * trip of its own.
   */
  public static Object key(KeyColumn column, String text) {
    return column.typeSchema().equals("pg_catalog") && BUILT_IN.contains(column.type())
        ? typed(column.type(), text)
        : text;
  }

  /** Text for the type's own input function to read, whatever casts the database defines. */
  public static Object typed(String type, String text) {
    PGobject value = new PGobject();
    value.setType(type);
    try {
      value.setValue(text);
    } catch (SQLException e) {
      throw new IllegalStateException(e); // only subclasses throw
    }
    return value;
  }

  /** Text is sent untyped, so that the server reads it as it would a quoted literal. */
  static void set(PreparedStatement statement, int index, @Nullable Object value)
      throws SQLException {
    if (value == null) {
      statement.setNull(index, Types.OTHER);
    } else if (value instanceof CharSequence
        || value instanceof Enum<?>
        || value instanceof Duration
        || value instanceof Period
        || value instanceof Collection<?>) {
      statement.setObject(index, text(value), Types.OTHER);
    } else if (value instanceof Instant instant) {
      statement.setObject(index, instant.atOffset(ZoneOffset.UTC));
    } else if (value instanceof ZonedDateTime time) {
      statement.setObject(index, time.toOffsetDateTime());
    } else {
      statement.setObject(index, value);
    }
  }

  /** A literal that the server reads as it would the value that {@link #set} sends. */
  static String literal(@Nullable Object value) {
    if (value == null) {
      return "NULL";
    }
    String text = Checks.text("a value of the sweep", text(value));
    String quoted = " E'" + text.replace("\\", "\\\\").replace("'", "''") + "' ";
    String type = value instanceof PGobject typed ? typed.getType() : TYPES.get(value.getClass());
    return type == null ? quoted : "CAST(" + quoted + "AS " + type + ")";
  }

  /** What would stand between the quotes of a literal. A collection is an array. */
  public static String text(Object value) {
    if (value instanceof byte[] bytes) {
      return "\\x" + HexFormat.of().formatHex(bytes);
    } else if (value instanceof Enum<?> constant) {
      return constant.name();
    } else if (value instanceof ZonedDateTime time) {
      return time.toOffsetDateTime().toString();
    } else if (value.getClass().isArray()) {
      return text(
          IntStream.range(0, Array.getLength(value)).mapToObj(i -> Array.get(value, i)).toList());
    } else if (value instanceof Collection<?> elements) {
      return elements.stream().map(SqlValues::element).collect(Collectors.joining(",", "{", "}"));
    }
    return value.toString();
  }

  private static String element(@Nullable Object value) {
    return value == null
        ? "NULL"
        : '"' + text(value).replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}
