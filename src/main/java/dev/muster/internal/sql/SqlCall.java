package dev.muster.internal.sql;

import dev.muster.internal.pool.RoundTrip;
import dev.muster.internal.text.Errors;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jdbi.v3.core.statement.ParsedSql;
import org.jspecify.annotations.Nullable;

/** One round trip. It returns the rows of the last statement in it that gives any result set. */
public final class SqlCall {
  /** Leaves index and ctid scans as the only plans. It precedes each statement on the queue. */
  public static final String BY_INDEX =
      """
      SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
             set_config('plan_cache_mode', 'force_generic_plan', true)""";

  private static final String BEGIN =
      """
      BEGIN ISOLATION LEVEL READ COMMITTED;
      SELECT set_config('statement_timeout', :statementTimeout, true), set_config('lock_timeout', '0', true),
             set_config('idle_in_transaction_session_timeout', '2s', true), set_config('jit', 'off', true)""";
  private static final Pattern PARAMETER = Pattern.compile("(?<!:):(\\w+)");
  private static final String LOST = "MU001";

  private final Sql sql;
  private List<String> statements;
  private final Map<String, @Nullable Object> arguments = new HashMap<>();

  /** Makes a value from the current row. */
  public interface Mapper<T> {
    T map(ResultSet row) throws SQLException;
  }

  SqlCall(Sql sql, List<String> statements) {
    this.sql = sql;
    this.statements = statements;
  }

  /**
   * Binds a string, number, boolean, UUID, instant, array of strings or longs, or a duration (cast
   * it to {@code interval}). A null is sent as text, so cast whatever may be null.
   */
  public SqlCall bind(String name, @Nullable Object value) {
    // No value is left untyped, or the driver would split the round trip to ask for its type.
    Object sent =
        value instanceof Instant instant
            ? instant.atOffset(ZoneOffset.UTC)
            : value instanceof Duration duration ? Columns.interval(duration) : value;
    arguments.put(name, sent);
    return this;
  }

  /** Adds statements after those so far. */
  public SqlCall then(String... more) {
    statements = Stream.concat(statements.stream(), Stream.of(more)).toList();
    return this;
  }

  /** Sends the statements bare: ones that change nothing, or in someone else's transaction. */
  public <T> List<T> read(Mapper<T> mapper) {
    if (sql.isJoined()) {
      sql.addEnding(this);
    }
    return sql.withConnection(connection -> send(connection, statements, mapper));
  }

  /** Adds a statement before those so far. */
  public SqlCall first(String statement) {
    statements = Stream.concat(Stream.of(statement), statements.stream()).toList();
    return this;
  }

  /** As {@link #read(Mapper)}; true if there was a row. */
  public boolean read() {
    return !read(row -> true).isEmpty();
  }

  /** As {@link #read}, for one row at most. */
  public <T> Optional<T> readFirst(Mapper<T> mapper) {
    return read(mapper).stream().findFirst();
  }

  /** As {@link #read}, with {@link #BY_INDEX}, which needs a transaction around it. */
  public <T> List<T> readByIndex(Mapper<T> mapper) {
    return first(BY_INDEX).write(mapper);
  }

  /** Sends the statements as one whole READ COMMITTED transaction. */
  public <T> List<T> write(Mapper<T> mapper) {
    sql.addEnding(this);
    List<String> whole =
        Stream.of(List.of(BEGIN), statements, List.of("COMMIT")).flatMap(List::stream).toList();
    // The server gives up a little before the client, so that no abandoned statement runs on.
    bind("statementTimeout", Long.toString(sql.timeout().toMillis() * 9 / 10));
    return sql.withConnection(
        connection -> {
          try {
            return send(connection, whole, mapper);
          } catch (SQLException e) {
            Sql.rollBack(connection, e);
            throw e;
          }
        });
  }

  /** Writes in the transaction that it has joined, or else in one of its own. */
  public <T> List<T> writeOrJoin(Mapper<T> mapper) {
    return sql.isJoined() ? read(mapper) : write(mapper);
  }

  /** As {@link #write(Mapper)}; true if there was a row. */
  public boolean write() {
    return !write(row -> true).isEmpty();
  }

  /** As {@link #write(Mapper)}, for one row at most. */
  public <T> Optional<T> writeFirst(Mapper<T> mapper) {
    return write(mapper).stream().findFirst();
  }

  /** As {@link #write(Mapper)}; false if a statement called {@code muster_lost()}. */
  public boolean writeIfOwner() {
    return writeIfOwner(row -> true).isPresent();
  }

  /** As {@link #write(Mapper)}; empty if a statement called {@code muster_lost()}. */
  public <T> Optional<List<T>> writeIfOwner(Mapper<T> mapper) {
    return ifOwner(() -> write(mapper));
  }

  /** In someone else's transaction; false if a statement called {@code muster_lost()}. */
  public boolean inlineIfOwner() {
    return ifOwner(() -> read(row -> true)).isPresent();
  }

  private static <T> Optional<T> ifOwner(Supplier<T> call) {
    try {
      return Optional.of(call.get());
    } catch (MusterException e) {
      if (LOST.equals(Errors.sqlState(e))) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private <T> List<T> send(Connection connection, List<String> parts, Mapper<T> mapper)
      throws SQLException {
    String text = sql.text(parts);
    ParsedSql parsed = Sql.parse(RoundTrip.inlinesValues(connection) ? typeArrays(text) : text);
    try (PreparedStatement statement = RoundTrip.prepare(connection, parsed.getSql())) {
      int position = 0;
      for (String name : parsed.getParameters().getParameterNames()) {
        Object value = arguments.get(name);
        if (value != null) {
          statement.setObject(++position, value);
        } else if (arguments.containsKey(name)) {
          statement.setNull(++position, Types.VARCHAR);
        } else {
          throw new IllegalStateException("nothing is bound to :" + name);
        }
      }
      statement.execute();
      return lastRows(statement, mapper);
    }
  }

  private String typeArrays(String text) {
    return PARAMETER
        .matcher(text)
        .replaceAll(
            name -> {
              Object value = arguments.get(name.group(1));
              return value instanceof String[]
                  ? "($0::text[])"
                  : value instanceof long[] ? "($0::bigint[])" : "$0";
            });
  }

  private static <T> List<T> lastRows(PreparedStatement statement, Mapper<T> mapper)
      throws SQLException {
    ResultSet last = statement.getResultSet();
    while (statement.getMoreResults(Statement.KEEP_CURRENT_RESULT)
        || statement.getUpdateCount() != -1) {
      ResultSet next = statement.getResultSet();
      last = next == null ? last : next;
    }
    List<T> rows = new ArrayList<>();
    while (last != null && last.next()) {
      rows.add(mapper.map(last));
    }
    return rows;
  }
}
