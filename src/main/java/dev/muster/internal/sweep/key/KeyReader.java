package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.catalog.TableKeys;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.RunContext;
import dev.muster.sweep.RowReader;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Walks a table by a unique key without nulls, upwards. */
final class KeyReader implements RangeReader {
  private static final String CORRECT_BOUNDS =
      ErrorCode.BOUNDS_UNFIT.advise("correct fromKey and toKey");

  private final KeyedTable table;
  private final KeyQueries queries;

  KeyReader(KeyedTable table, KeyQueries queries) {
    this.table = table;
    this.queries = queries;
  }

  @Override
  public Optional<KeyRange> extent(SweepSettings settings, RunContext run, String name)
      throws SQLException {
    if (Math.max(settings.fromKey().size(), settings.toKey().size()) > table.key().size()) {
      throw badBounds(name, "they have more values than it has columns", CORRECT_BOUNDS);
    }
    try {
      Optional<KeyRange> extent = ends(settings.fromKey(), settings.toKey());
      if (extent.isEmpty() && isAbove(settings.fromKey(), settings.toKey())) {
        String advice = "fromKey sorts after toKey, so correct them";
        throw badBounds(name, "they are reversed", ErrorCode.BOUNDS_REVERSED.advise(advice));
      }
      return extent;
    } catch (SQLException e) {
      if (Errors.sqlState(e).startsWith(SqlStates.DATA_CLASS)) {
        throw badBounds(name, Errors.summary(e), CORRECT_BOUNDS);
      }
      throw e;
    }
  }

  private DoNotRetryException badBounds(String name, String why, String advice) {
    String key = Texts.quote(KeyRange.show(table.columnNames()));
    return new DoNotRetryException(
        "the key bounds do not fit the key %s of table %s: %s; %s, or exclude the table"
            .formatted(key, Texts.quote(name), why, advice));
  }

  private Optional<KeyRange> ends(List<String> from, List<String> to) throws SQLException {
    BoundSql bounds = table.bounded(from, to);
    BoundSql ends = new BoundSql("SELECT %s, %s FROM (".formatted(asText("low."), asText("high.")));
    ends.add(ordered(bounds, "")).add(" LIMIT 1) low, (");
    ends.add(ordered(bounds, " DESC")).add(" LIMIT 1) high");
    int columns = table.key().size();
    return query(ends, row -> new KeyRange(key(row, 0), true, key(row, columns))).stream()
        .findFirst();
  }

  /** Old rows can have nulls in the key, under a NOT NULL that was never validated. */
  @Override
  public boolean missesRows() throws SQLException {
    Set<String> unproven = TableKeys.unprovenNotNull(table.route().oid(), queries.connection());
    String any =
        table.columnNames().stream()
            .skip(table.sorting().size())
            .filter(unproven::contains)
            .map(name -> "t." + Identifiers.quote(name) + " IS NULL")
            .collect(Collectors.joining(" OR "));
    BoundSql sql = new BoundSql("SELECT" + table.fromWhere() + "(" + any + ") LIMIT 1");
    return !any.isEmpty() && !query(sql, row -> true).isEmpty();
  }

  /** Whether one bound sorts after the other, in the leading columns that both have. */
  private boolean isAbove(List<String> from, List<String> to) throws SQLException {
    int columns = Math.min(from.size(), to.size());
    if (columns == 0) {
      return false;
    }
    // The union gives the values their columns' names and collations.
    String names = table.list(0, columns, column -> Identifiers.quote(column.name()));
    String union =
        " FROM (SELECT " + names + " FROM " + table.sql() + " WHERE false UNION ALL SELECT ";
    BoundSql sql = new BoundSql("SELECT ").add(table.compare("t.", ">", to, 0, columns));
    sql.add(table.values(union, from, 0, columns)).add(") t");
    return query(sql, row -> row.getBoolean(1)).get(0);
  }

  @Override
  public Optional<List<String>> keyAt(KeyRange range, int n) throws SQLException {
    BoundSql sql = select(asText("k."), range, "OFFSET " + (n - 1) + " LIMIT 1");
    return query(sql, row -> key(row, 0)).stream().findFirst();
  }

  @Override
  public int count(KeyRange range, int most) throws SQLException {
    return query(select("count(*)", range, "LIMIT " + most), row -> row.getInt(1)).get(0);
  }

  @Override
  public long estimate(KeyRange range, double share) throws SQLException {
    BoundSql sql = sampled("SELECT count(*)", range, share);
    return Math.round(query(sql, row -> row.getLong(1)).get(0) / share);
  }

  @Override
  public List<List<String>> cuts(KeyRange range, int parts, double share) throws SQLException {
    String numbered =
        "SELECT %s FROM (SELECT %s, row_number() OVER (ORDER BY %s) AS n, count(*) OVER () AS total"
            .formatted(asText("k."), aliased(), table.order("t.", ""));
    String ends = ") k WHERE n < total AND n * %1$s / total > (n - 1) * %1$s / total ORDER BY n";
    return query(sampled(numbered, range, share).add(ends.formatted(parts)), row -> key(row, 0));
  }

  private BoundSql sampled(String select, KeyRange range, double share) {
    return new BoundSql(select)
        .bind(" FROM " + table.sql() + " t TABLESAMPLE SYSTEM (?) WHERE ", share * 100)
        .add(table.part("t."))
        .add(table.between(range, "t."));
  }

  private BoundSql select(String what, KeyRange range, String limit) {
    BoundSql keys = ordered(table.between(range, "t."), "");
    return new BoundSql("SELECT " + what + " FROM (").add(keys).add(" " + limit + ") k");
  }

  private BoundSql ordered(BoundSql condition, String direction) {
    return new BoundSql("SELECT " + aliased() + table.fromWhere())
        .add(condition)
        .add(" ORDER BY " + table.order("t.", direction));
  }

  private String aliased() {
    return eachColumn(i -> table.key().get(i).expression("t.") + " AS c" + i);
  }

  private String asText(String qualifier) {
    return eachColumn(i -> qualifier + "c" + i + "::text");
  }

  private String eachColumn(IntFunction<String> sql) {
    return IntStream.range(0, table.key().size()).mapToObj(sql).collect(Collectors.joining(", "));
  }

  private List<String> key(ResultSet row, int offset) throws SQLException {
    return KeyQueries.key(row, offset, table.key().size());
  }

  private <T> List<T> query(BoundSql sql, RowReader<T> reader) throws SQLException {
    return queries.ordered(sql, reader);
  }
}
