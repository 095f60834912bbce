package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.sweep.RowReader;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Reads keys from a table, in an open transaction and in one round trip a call.
 *
 * <p>Each query runs in a savepoint with settings of its own, which the handler's statements never
 * see. They make a key's text the same in every session, and keep the query on the index even if
 * the table was never analyzed.
 */
public final class KeyReader {
  private static final String ENTER =
      """
      SAVEPOINT muster_key;
      SELECT set_config('TimeZone', 'UTC', true), set_config('IntervalStyle', 'postgres', true),
             set_config('extra_float_digits', '3', true), set_config('bytea_output', 'hex', true),
             set_config('enable_sort', 'off', true), set_config('jit', 'off', true),
             set_config('max_parallel_workers_per_gather', '0', true);
      """;
  private static final String LEAVE = "; ROLLBACK TO muster_key; RELEASE muster_key";

  private final KeyedTable table;
  private final Connection connection;
  private BoundSql pending;

  /**
   * Prepares to read.
   *
   * @param opening statements that set the transaction up; they and the table's guard go with the
   *     first query
   */
  public KeyReader(KeyedTable table, Connection connection, BoundSql opening) {
    this.table = table;
    this.connection = connection;
    this.pending = new BoundSql().add(opening).add(table.guard());
  }

  /** A range with its number of rows. */
  public record Counted(KeyRange range, int rows) {}

  /** The range from the least key to the greatest, within bounds on the key's leading columns. */
  Optional<KeyRange> extent(List<String> from, List<String> to) throws SQLException {
    BoundSql bounds = new BoundSql().add(table.part("t.") + "true");
    if (!from.isEmpty()) {
      bounds.add(" AND ").add(table.compare("t.", ">=", from, 0, from.size()));
    }
    if (!to.isEmpty()) {
      bounds.add(" AND ").add(table.compare("t.", "<=", to, 0, to.size()));
    }
    BoundSql ends =
        new BoundSql()
            .add("SELECT %s, %s FROM (".formatted(asText("low."), asText("high.")))
            .add(ordered(bounds, ""))
            .add(" LIMIT 1) low, (")
            .add(ordered(bounds, " DESC"))
            .add(" LIMIT 1) high");
    return query(ends, row -> new KeyRange(key(row, 0), true, key(row, table.key().size())))
        .stream()
        .findFirst();
  }

  /** Whether any of these columns holds a null, which no range would take in. */
  boolean hasNulls(Collection<String> columns) throws SQLException {
    String any =
        columns.stream()
            .map(name -> "t." + Identifiers.quote(name) + " IS NULL")
            .collect(Collectors.joining(" OR "));
    return !columns.isEmpty()
        && !query(
                new BoundSql()
                    .add(
                        "SELECT FROM "
                            + table.sql()
                            + " t WHERE "
                            + table.part("t.")
                            + "("
                            + any
                            + ") LIMIT 1"),
                row -> true)
            .isEmpty();
  }

  /** Whether one bound sorts after the other, in the leading columns that both have. */
  boolean isAbove(List<String> from, List<String> to) throws SQLException {
    int columns = Math.min(from.size(), to.size());
    if (columns == 0) {
      return false;
    }
    // The union gives the values their columns' names and collations.
    BoundSql names = new BoundSql();
    BoundSql values = new BoundSql();
    for (int i = 0; i < columns; i++) {
      String before = i == 0 ? "SELECT " : ", ";
      names.add(before + Identifiers.quote(table.key().get(i).name()));
      values
          .add(before)
          .bind(table.key().get(i).parameter(), SqlValues.key(table.key().get(i), from.get(i)));
    }
    BoundSql sql =
        new BoundSql()
            .add("SELECT ")
            .add(table.compare("t.", ">", to, 0, columns))
            .add(" FROM (")
            .add(names)
            .add(" FROM " + table.sql() + " WHERE false UNION ALL ")
            .add(values)
            .add(") t");
    return query(sql, row -> row.getBoolean(1)).get(0);
  }

  /** The start of the range, with {@code size} rows or as many as there are. */
  public Counted next(KeyRange range, int size) throws SQLException {
    Optional<List<String>> last = keyAt(range, size);
    return last.isPresent()
        ? new Counted(range.upTo(last.get()), size)
        : new Counted(range, count(range, size));
  }

  /** The range's nth key, counting from 1. */
  public Optional<List<String>> keyAt(KeyRange range, int n) throws SQLException {
    BoundSql sql =
        new BoundSql()
            .add("SELECT " + asText("k.") + " FROM (")
            .add(ordered(table.within(range, "t."), ""))
            .add(" OFFSET " + (n - 1) + " LIMIT 1) k");
    return query(sql, row -> key(row, 0)).stream().findFirst();
  }

  /** How many rows the range has, looking at no more than {@code most}. */
  public int count(KeyRange range, int most) throws SQLException {
    BoundSql sql =
        new BoundSql()
            .add("SELECT count(*) FROM (")
            .add(ordered(table.within(range, "t."), ""))
            .add(" LIMIT " + most + ") k");
    return query(sql, row -> row.getInt(1)).get(0);
  }

  /** How many rows the range has, judging by that share of the table's pages. */
  public long estimate(KeyRange range, double share) throws SQLException {
    BoundSql sql = new BoundSql().add("SELECT count(*)").add(sampled(range, share));
    return Math.round(query(sql, row -> row.getLong(1)).get(0) / share);
  }

  /** Rising keys that cut the range into about equal parts, judging by that share of the pages. */
  public List<List<String>> cuts(KeyRange range, int parts, double share) throws SQLException {
    BoundSql sql =
        new BoundSql()
            .add("SELECT " + asText("k.") + " FROM (SELECT " + aliased())
            .add(
                ", row_number() OVER (ORDER BY "
                    + table.order("t.", "")
                    + ") AS n, count(*) OVER () AS total")
            .add(sampled(range, share))
            .add(
                ") k WHERE n < total AND n * %1$s / total > (n - 1) * %1$s / total ORDER BY n"
                    .formatted(parts));
    return query(sql, row -> key(row, 0));
  }

  private BoundSql sampled(KeyRange range, double share) {
    return new BoundSql()
        .bind(" FROM " + table.sql() + " t TABLESAMPLE SYSTEM (?) WHERE ", share * 100)
        .add(table.within(range, "t."));
  }

  private BoundSql ordered(BoundSql condition, String direction) {
    return new BoundSql()
        .add("SELECT " + aliased() + " FROM " + table.sql() + " t WHERE ")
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
    List<String> key = new ArrayList<>();
    for (int i = 1; i <= table.key().size(); i++) {
      key.add(row.getString(offset + i));
    }
    return List.copyOf(key);
  }

  private <T> List<T> query(BoundSql sql, RowReader<T> reader) throws SQLException {
    BoundSql whole = new BoundSql().add(pending).add(ENTER).add(sql).add(LEAVE);
    pending = new BoundSql();
    return whole.query(connection, reader);
  }
}
