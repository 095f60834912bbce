package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.Sorting;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.job.RunContext;
import dev.muster.sweep.RowReader;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Walks a table by an index that need not be unique, either way. A batch ends between two of the
 * index's values, so that finding its end reads the index alone. Only a tie that is longer than a
 * batch is cut, by the table's unique key; without one it is a batch of its own.
 */
final class IndexReader implements RangeReader {
  private static final Pattern PLANNED_ROWS = Pattern.compile(" rows=(\\d+)");

  private final KeyedTable table;
  private final KeyQueries queries;
  private final IndexBounds bounds;
  private final int indexed;

  /** A key, with how many of the rows that were read lie up to it, and how many were read. */
  private record End(List<String> key, int upTo, int read) {}

  IndexReader(KeyedTable table, KeyQueries queries) {
    this.table = table;
    this.queries = queries;
    bounds = new IndexBounds(table, "t.");
    indexed = table.sorting().size();
  }

  @Override
  public Optional<KeyRange> extent(SweepSettings settings, RunContext run, String name)
      throws SQLException {
    if (settings.walk().by().isEmpty()) {
      return new KeyReader(table, queries)
          .extent(settings, run, name)
          .map(upwards -> new KeyRange(/* low= */ upwards.high(), true, /* high= */ upwards.low()));
    }
    // The filter must mean what it will in the statement, so the settings change only afterwards.
    String select = "SELECT %s, %s, %s FROM (";
    BoundSql stretch = settings.stretch(table.columnNames().subList(0, indexed), run);
    BoundSql ends =
        new BoundSql(
            select.formatted(
                "concat(" + KeyQueries.EXACT_TEXT + ")",
                text("low.", indexed),
                text("high.", indexed)));
    ends.add(ordered(stretch, false)).add(" LIMIT 1) low, (");
    ends.add(ordered(stretch, true)).add(" LIMIT 1) high");
    RowReader<KeyRange> reader =
        row ->
            new KeyRange(
                KeyQueries.key(row, 1, indexed), true, KeyQueries.key(row, 1 + indexed, indexed));
    return queries.under(KeyQueries.NO_SORT, ends, reader).stream().findFirst();
  }

  @Override
  public boolean missesRows() throws SQLException {
    return new KeyReader(table, queries).missesRows();
  }

  @Override
  public BatchKeys next(KeyRange range, int size) throws SQLException {
    if (range.low().size() > indexed) {
      return withinTie(range, range, size);
    }
    // Most batches end where they would if the index were unique, which two rows show.
    List<End> ends = lastWhole(range, size - 1, size);
    if (!ends.isEmpty() && ends.get(0).upTo() == 1) {
      return new BatchKeys(ends.get(0).read() == 1 ? range : range.upTo(ends.get(0).key()), size);
    }
    ends = lastWhole(range, 0, size);
    if (ends.isEmpty() || ends.get(0).read() <= size) {
      return new BatchKeys(range, ends.isEmpty() ? 0 : ends.get(0).read());
    }
    End end = ends.get(0);
    if (end.upTo() <= size) {
      return new BatchKeys(range.upTo(end.key()), end.upTo());
    }
    if (indexed < table.key().size()) {
      return withinTie(range, new KeyRange(end.key(), true, range.high()), size);
    }
    KeyRange tie = range.upTo(end.key());
    return new BatchKeys(tie, count(tie, Integer.MAX_VALUE));
  }

  /**
   * The last value whose rows all lie within the range's first {@code size}, or else the first
   * value. Its counts leave out the rows that are skipped.
   */
  private List<End> lastWhole(KeyRange range, int skipped, int size) throws SQLException {
    String select =
        "SELECT %s, upto, read FROM (SELECT *, count(*) OVER (ORDER BY %s) AS upto, count(*) OVER () AS read FROM (SELECT * FROM ("
            .formatted(
                text("k.", indexed), each(indexed, i -> "c" + i + table.sorting().get(i).sql()));
    BoundSql sql = new BoundSql(select).add(keys(range, size + 1));
    sql.add(
        ") k OFFSET %s) k) k ORDER BY upto > %s, upto DESC LIMIT 1"
            .formatted(skipped, size - skipped));
    return queries.ordered(sql, row -> end(row, indexed));
  }

  /** The planner chooses between reading the key's index and sorting the tie. */
  private BatchKeys withinTie(KeyRange range, KeyRange tie, int size) throws SQLException {
    int columns = table.key().size();
    String order = table.list(indexed, columns, column -> column.expression("t."));
    String numbers =
        IntStream.range(indexed, columns)
            .mapToObj(i -> "k.c" + i + " DESC")
            .collect(Collectors.joining(", "));
    BoundSql sql =
        new BoundSql(
                "SELECT %s, 0, count(*) OVER () FROM (SELECT %s"
                    .formatted(text("k.", columns), aliased(columns)))
            .add(table.fromWhere())
            .add(bounds.tie(tie))
            .add(" ORDER BY %s LIMIT %s) k ORDER BY %s LIMIT 1".formatted(order, size, numbers));
    List<End> last =
        queries.under(
            KeyQueries.EXACT_TEXT + ", " + KeyQueries.NO_SCAN, sql, row -> end(row, columns));
    int rows = last.isEmpty() ? 0 : last.get(0).read();
    if (rows == size) {
      return new BatchKeys(range.upTo(last.get(0).key()), rows);
    }
    List<String> value = tie.low().subList(0, indexed);
    return new BatchKeys(count(range.after(value), 1) == 0 ? range : range.upTo(value), rows);
  }

  @Override
  public Optional<List<String>> keyAt(KeyRange range, int n) throws SQLException {
    return Optional.of(next(range, n).range().high()).filter(key -> !key.equals(range.high()));
  }

  @Override
  public int count(KeyRange range, int most) throws SQLException {
    BoundSql sql = new BoundSql("SELECT count(*) FROM (").add(keys(range, most)).add(") k");
    return queries.ordered(sql, row -> row.getInt(1)).get(0);
  }

  /** Asks the planner, since a sample would read pages outside the stretch. */
  @Override
  public long estimate(KeyRange range, double share) throws SQLException {
    BoundSql sql = new BoundSql("EXPLAIN SELECT" + table.fromWhere()).add(bounds.covering(range));
    Matcher rows = PLANNED_ROWS.matcher(queries.ordered(sql, row -> row.getString(1)).get(0));
    return rows.find() ? Long.parseLong(rows.group(1)) : 0;
  }

  /** None, for the same reason. Splits share the range out as soon as it starts. */
  @Override
  public List<List<String>> cuts(KeyRange range, int parts, double share) {
    return List.of();
  }

  /**
   * The index's values for the range's first rows. A slice is read only if those before run out.
   */
  private BoundSql keys(KeyRange range, int most) {
    BoundSql sql = new BoundSql("SELECT * FROM (");
    String joint = "(";
    for (BoundSql slice : bounds.slices(range)) {
      sql.add(joint).add(ordered(slice, false)).add(" LIMIT " + most + ")");
      joint = " UNION ALL (";
    }
    return sql.add(") slices LIMIT " + most);
  }

  private BoundSql ordered(BoundSql condition, boolean backwards) {
    IntFunction<Sorting> way =
        i -> backwards ? table.sorting().get(i).reversed() : table.sorting().get(i);
    return new BoundSql("SELECT " + aliased(indexed) + table.fromWhere())
        .add(condition)
        .add(
            " ORDER BY "
                + each(indexed, i -> table.key().get(i).expression("t.") + way.apply(i).sql()));
  }

  private String aliased(int columns) {
    return each(columns, i -> table.key().get(i).expression("t.") + " AS c" + i);
  }

  private static String text(String qualifier, int columns) {
    return each(columns, i -> qualifier + "c" + i + "::text");
  }

  private static String each(int columns, IntFunction<String> sql) {
    return IntStream.range(0, columns).mapToObj(sql).collect(Collectors.joining(", "));
  }

  private static End end(ResultSet row, int columns) throws SQLException {
    return new End(
        KeyQueries.key(row, 0, columns), row.getInt(columns + 1), row.getInt(columns + 2));
  }
}
