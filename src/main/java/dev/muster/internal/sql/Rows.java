package dev.muster.internal.sql;

import dev.muster.internal.pool.Proxies;
import java.sql.Array;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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

  private final RowMapper<? extends T> byName;
  private volatile @Nullable Positions<T> last;

  /** Columns are matched to components once for each result, not for each row. */
  private record Positions<T>(ResultSet result, RowMapper<? extends T> mapper) {}

  private Rows(RowMapper<? extends T> byName) {
    this.byName = byName;
  }

  /** Make one for each call, since it holds on to the last result that it read. */
  public static <T> SqlCall.Mapper<T> of(Class<? extends T> type) {
    return new Rows<>(ConstructorMapper.of(type));
  }

  @Override
  public T map(ResultSet row) throws SQLException {
    Positions<T> known = last;
    if (known == null || !known.result().equals(row)) {
      known = new Positions<T>(row, byName.specialize(row, CONTEXT));
      last = known;
    }
    return known.mapper().map(row, CONTEXT);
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
