package dev.muster.internal.sweep.key;

import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.RunContext;
import dev.muster.sweep.RowReader;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Walks a table in the order of its pages. A row moves when it is updated, so one pass may meet it
 * twice or never: this serves only statements that take their rows out of the filter, repeated
 * until a count finds none.
 */
record PositionReader(KeyedTable table, KeyQueries queries) implements RangeReader {
  /** The first release that can read a range of pages. */
  private static final int LEAST_VERSION = 140_000;

  /** A batch passes over no more pages than this, however empty they are. */
  private static final int MAX_PAGES = 8_192;

  @Override
  public Optional<KeyRange> extent(SweepSettings settings, RunContext run, String name)
      throws SQLException {
    String sql =
        "SELECT current_setting('server_version_num')::int, pg_relation_size(%1$s::oid) / current_setting('block_size')::int, relkind = 'r' FROM pg_class WHERE oid = %1$s::oid";
    RowReader<Long> reader =
        row -> {
          if (row.getInt(1) < LEAST_VERSION || !row.getBoolean(3)) {
            throw new DoNotRetryException(
                "table %s cannot be walked by position, which needs PostgreSQL 14 and a table that is not foreign; give it an index, or exclude it"
                    .formatted(Texts.quote(name)));
          }
          return row.getLong(2);
        };
    long pages = read(new BoundSql(sql.formatted(table.route().oid())), reader);
    return Optional.of(new KeyRange(start(0), true, start(pages))).filter(range -> pages > 0);
  }

  @Override
  public boolean missesRows() {
    return false;
  }

  @Override
  public BatchKeys next(KeyRange range, int size) throws SQLException {
    long farthest = page(range.low()) + MAX_PAGES;
    return first(farthest < page(range.high()) ? range.upTo(start(farthest)) : range, size);
  }

  @Override
  public Optional<List<String>> keyAt(KeyRange range, int n) throws SQLException {
    return Optional.of(first(range, n).range().high()).filter(key -> !key.equals(range.high()));
  }

  @Override
  public int count(KeyRange range, int most) throws SQLException {
    return first(range, most).rows();
  }

  @Override
  public long estimate(KeyRange range, double share) throws SQLException {
    return new KeyReader(table, queries).estimate(range, share);
  }

  @Override
  public List<List<String>> cuts(KeyRange range, int parts, double share) {
    long pages = page(range.high());
    return IntStream.range(1, parts).mapToObj(i -> start(pages * i / parts)).distinct().toList();
  }

  private BatchKeys first(KeyRange range, int size) throws SQLException {
    BoundSql sql =
        new BoundSql("SELECT count(*), max(ctid)::text FROM (SELECT t.ctid" + table.fromWhere())
            .add(table.between(range, "t."))
            .add(" LIMIT " + size + ") k");
    return read(
        sql,
        row ->
            new BatchKeys(
                row.getInt(1) < size ? range : range.upTo(List.of(row.getString(2))),
                row.getInt(1)));
  }

  private <T> T read(BoundSql sql, RowReader<T> reader) throws SQLException {
    return queries.under(KeyQueries.NO_SCAN, sql, reader).get(0);
  }

  /** No row has this position, which comes before all of that page's. */
  private static List<String> start(long page) {
    return List.of("(" + page + ",0)");
  }

  private static long page(List<String> position) {
    String text = position.get(0);
    return Long.parseLong(text, 1, text.indexOf(','), 10);
  }
}
