package dev.muster.internal.sweep.template;

import dev.muster.internal.pool.RoundTrip;
import dev.muster.sweep.RowReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** SQL for JDBC with the values of its parameters, built from left to right. */
public final class BoundSql {
  private static final String EXPECTED = "muster_expected";

  private final StringBuilder text = new StringBuilder();
  private final List<@Nullable Object> values = new ArrayList<>();

  private final List<Expectation> expectations = new ArrayList<>();

  private record Expectation(String value, String otherwise) {}

  public BoundSql() {}

  /** Starts with SQL that has a parameter for each value. */
  public BoundSql(String sql, Object... values) {
    text.append(sql);
    this.values.addAll(List.of(values));
  }

  public BoundSql add(String sql) {
    text.append(sql);
    return this;
  }

  public BoundSql add(BoundSql sql) {
    text.append(sql.text);
    values.addAll(sql.values);
    expectations.addAll(sql.expectations);
    return this;
  }

  /** Adds SQL that has one parameter. */
  public BoundSql bind(String sql, @Nullable Object value) {
    values.add(value);
    return add(sql);
  }

  /** This expression as a statement that must give that text, or its round trip throws. */
  public BoundSql mustGive(String value, String otherwise) {
    BoundSql check = new BoundSql("SELECT (").add(this).add(")::text AS " + EXPECTED + "; ");
    check.expectations.add(new Expectation(value, otherwise));
    return check;
  }

  /** The SQL with each value as a literal, for COPY, which takes no parameters. */
  public String withLiterals() {
    StringBuilder sql = new StringBuilder();
    Iterator<@Nullable Object> value = values.iterator();
    List<SqlLexer.Token> tokens = SqlLexer.tokens(text());
    int at = 0;
    while (at < tokens.size()) {
      SqlLexer.Token token = tokens.get(at++);
      boolean escaped = token.is("?") && at < tokens.size() && tokens.get(at).is("?");
      sql.append(token.is("?") && !escaped ? SqlValues.literal(value.next()) : token.text());
      at += escaped ? 1 : 0;
    }
    return sql.toString();
  }

  String text() {
    return text.toString();
  }

  /** Runs the statements in one round trip, and returns how many rows they changed or returned. */
  public long execute(Connection connection) throws SQLException {
    try (PreparedStatement statement = RoundTrip.prepare(connection, text())) {
      List<ResultSet> results = new ArrayList<>();
      long count = run(statement, results);
      for (ResultSet result : results) {
        count += read(result, row -> true).size();
      }
      return count;
    }
  }

  /** Runs the statements in one round trip, and returns the rows of the last that has a result. */
  public <T> List<T> query(Connection connection, RowReader<T> reader) throws SQLException {
    try (PreparedStatement statement = RoundTrip.prepare(connection, text())) {
      List<ResultSet> results = new ArrayList<>();
      run(statement, results);
      return results.isEmpty() ? List.of() : read(results.get(results.size() - 1), reader);
    }
  }

  /** As {@link #query}, for a result that always has one row. */
  public <T> T one(Connection connection, RowReader<T> reader) throws SQLException {
    return query(connection, reader).get(0);
  }

  /** Runs it, checks the expectations, collects the other results, and counts changed rows. */
  private long run(PreparedStatement statement, List<ResultSet> results) throws SQLException {
    for (int i = 0; i < values.size(); i++) {
      SqlValues.set(statement, i + 1, values.get(i));
    }
    Iterator<Expectation> expected = expectations.iterator();
    long changed = 0;
    boolean hasRows = statement.execute();
    while (hasRows || statement.getLargeUpdateCount() >= 0) {
      ResultSet result = hasRows ? statement.getResultSet() : null;
      if (result == null) {
        changed += statement.getLargeUpdateCount();
      } else if (expected.hasNext() && isExpectation(result.getMetaData())) {
        Expectation expectation = expected.next();
        if (!result.next() || !expectation.value().equals(result.getString(1))) {
          throw new TableChangedException(expectation.otherwise());
        }
      } else {
        results.add(result);
      }
      hasRows = statement.getMoreResults(Statement.KEEP_CURRENT_RESULT);
    }
    return changed;
  }

  private static boolean isExpectation(ResultSetMetaData columns) throws SQLException {
    return columns.getColumnCount() == 1 && columns.getColumnLabel(1).equals(EXPECTED);
  }

  private static <T> List<T> read(ResultSet result, RowReader<T> reader) throws SQLException {
    List<T> rows = new ArrayList<>();
    while (result.next()) {
      rows.add(reader.read(result));
    }
    return rows;
  }
}
