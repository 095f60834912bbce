package dev.muster.internal.sweep.key;

import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.sweep.RowReader;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Sends a reader's queries, each in one round trip and in a savepoint with settings of its own,
 * which the handler's statements never see. They make a key's text the same in every session, and
 * keep the query on the index even if the table was never analyzed.
 */
final class KeyQueries {
  /** Calls after which any value's text reads back as the same value, in any session. */
  static final String EXACT_TEXT =
      "set_config('TimeZone', 'UTC', true), set_config('IntervalStyle', 'postgres', true), set_config('extra_float_digits', '3', true), set_config('bytea_output', 'hex', true)";

  static final String NO_SORT = "set_config('enable_sort', 'off', true)";
  static final String NO_SCAN = "set_config('enable_seqscan', 'off', true)";

  private static final String ENTER =
      "SAVEPOINT muster_key; SELECT %s, set_config('jit', 'off', true), set_config('max_parallel_workers_per_gather', '0', true); ";
  private static final String LEAVE = "; ROLLBACK TO muster_key; RELEASE muster_key";

  private final Connection connection;
  private BoundSql pending;

  /** The opening statements, and the lock and check of the table, go with the first query. */
  KeyQueries(KeyedTable table, Connection connection, BoundSql opening) {
    this.connection = connection;
    this.pending = new BoundSql().add(opening).add(table.guard());
  }

  Connection connection() {
    return connection;
  }

  /** Runs a query that must follow an index. */
  <T> List<T> ordered(BoundSql sql, RowReader<T> reader) throws SQLException {
    return under(EXACT_TEXT + ", " + NO_SORT, sql, reader);
  }

  <T> List<T> under(String settings, BoundSql sql, RowReader<T> reader) throws SQLException {
    BoundSql whole = new BoundSql().add(pending).add(ENTER.formatted(settings)).add(sql).add(LEAVE);
    pending = new BoundSql();
    return whole.query(connection, reader);
  }

  /** That many columns of a row as a key, from the one after {@code offset}. */
  static List<String> key(ResultSet row, int offset, int columns) throws SQLException {
    List<String> key = new ArrayList<>();
    for (int i = 1; i <= columns; i++) {
      key.add(Objects.requireNonNullElse(row.getString(offset + i), KeyRange.NULL));
    }
    return List.copyOf(key);
  }
}
