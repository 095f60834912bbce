package dev.muster.internal.sql;

import dev.muster.internal.pool.Proxies;
import java.sql.Array;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.generic.GenericType;
import org.jdbi.v3.core.mapper.RowMapper;
import org.jdbi.v3.core.mapper.reflect.ConstructorMapper;
import org.jdbi.v3.core.statement.StatementContext;
import org.jspecify.annotations.Nullable;

/**
 * Fills records from rows with Jdbi's constructor mapper: {@code started_at} goes to {@code
 * startedAt}, a missing column is an error, and a spare one is passed over.
 *
 * <p>NULL makes an {@code Optional} or a list of text empty, and a primitive zero. A {@code
 * Duration} is read from seconds, and a map of text from an array of names and values in turn.
 */
public final class Rows<T> implements SqlCall.Mapper<T> {
  private static final StatementContext CONTEXT = context();

  /** Matching columns to components takes reflection, so it is done once for each shape. */
  private static final Map<Shape, RowMapper<?>> MAPPERS = new ConcurrentHashMap<>();

  private final Class<? extends T> type;
  private volatile @Nullable Positions last;

  private record Shape(Class<?> type, List<String> columns) {}

  private record Positions(ResultSet result, RowMapper<?> mapper) {}

  private Rows(Class<? extends T> type) {
    this.type = type;
  }

  /** Make one for each call, since it holds on to the last result that it read. */
  public static <T> SqlCall.Mapper<T> of(Class<? extends T> type) {
    return new Rows<>(type);
  }

  @Override
  public T map(ResultSet row) throws SQLException {
    Positions known = last;
    if (known == null || !known.result().equals(row)) {
      known = new Positions(row, mapperFor(row));
      last = known;
    }
    return type.cast(known.mapper().map(row, CONTEXT));
  }

  private RowMapper<?> mapperFor(ResultSet row) throws SQLException {
    ResultSetMetaData result = row.getMetaData();
    List<String> columns = new ArrayList<>();
    for (int i = 1; i <= result.getColumnCount(); i++) {
      columns.add(result.getColumnLabel(i));
    }
    Shape shape = new Shape(type, columns);
    RowMapper<?> mapper = MAPPERS.get(shape);
    if (mapper == null) {
      mapper = ConstructorMapper.of(type).specialize(row, CONTEXT);
      MAPPERS.put(shape, mapper);
    }
    return mapper;
  }

  /**
   * Mappers take their settings from a context, which only a handle gives out. This handle has no
   * real connection, so Jdbi can neither join a transaction nor put a bound value in a message.
   */
  private static StatementContext context() {
    return Jdbi.create(Proxies.of(Connection.class, (method, arguments) -> false))
        .registerColumnMapper(Instant.class, (row, column, context) -> instant(row, column))
        .registerColumnMapper(Duration.class, (row, column, context) -> seconds(row, column))
        .registerColumnMapper(
            new GenericType<List<String>>() {}, (row, column, context) -> texts(row, column))
        .registerColumnMapper(
            new GenericType<Map<String, String>>() {},
            (row, column, context) -> pairs(texts(row, column)))
        .open()
        .createQuery("")
        .getContext();
  }

  /** Jdbi's own goes through {@code Timestamp}, which shifts dates before 1582 by days. */
  private static @Nullable Instant instant(ResultSet row, int column) throws SQLException {
    OffsetDateTime time = row.getObject(column, OffsetDateTime.class);
    return time == null ? null : time.toInstant();
  }

  private static @Nullable Duration seconds(ResultSet row, int column) throws SQLException {
    double seconds = row.getDouble(column);
    return row.wasNull() ? null : Duration.of(Math.round(seconds * 1e6), ChronoUnit.MICROS);
  }

  private static List<String> texts(ResultSet row, int column) throws SQLException {
    Array array = row.getArray(column);
    return array == null ? List.of() : Arrays.asList((String[]) array.getArray());
  }

  private static Map<String, String> pairs(List<String> flat) {
    Map<String, String> map = new LinkedHashMap<>();
    for (int i = 0; i + 1 < flat.size(); i += 2) {
      map.put(flat.get(i), flat.get(i + 1));
    }
    return Collections.unmodifiableMap(map);
  }
}
