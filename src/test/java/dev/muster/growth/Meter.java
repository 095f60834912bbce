package dev.muster.growth;

import dev.muster.fixture.TestDatabase;
import java.util.Map;
import java.util.stream.Collectors;

/** What pg_stat_statements has counted for one database's statements. */
record Meter(TestDatabase database) {
  private static final String OID =
      "(SELECT oid FROM pg_database WHERE datname = current_database())";

  /** What one statement has cost in all. */
  record Cost(long calls, long buffers, long rows) {
    /**
     * Whether it costs over twice as much, both in all and for each call. Timing decides how often
     * a poll is sent and how much a batch holds, but for the same work it cannot raise both.
     */
    boolean exceeds(Cost small) {
      return exceeds(buffers, small.buffers, small.calls, 40)
          || exceeds(rows, small.rows, small.calls, 20);
    }

    Cost plus(Cost other) {
      return new Cost(calls + other.calls, buffers + other.buffers, rows + other.rows);
    }

    private boolean exceeds(long mine, long theirs, long theirCalls, int slack) {
      return mine > 2 * theirs + slack * calls && mine / calls > 2 * theirs / theirCalls + slack;
    }
  }

  Meter {
    database.execute("CREATE EXTENSION pg_stat_statements SCHEMA public");
  }

  void reset() {
    database.execute("SELECT pg_stat_statements_reset(0, " + OID + ", 0)");
  }

  /** By each statement's text. */
  Map<String, Cost> costs() {
    return database
        .rows(
            """
            SELECT query, sum(calls)::bigint AS calls, sum(shared_blks_hit + shared_blks_read)::bigint AS buffers, sum(rows)::bigint AS rows
            FROM pg_stat_statements WHERE query LIKE '%%muster%%' AND dbid = %s GROUP BY query"""
                .formatted(OID))
        .stream()
        .collect(
            Collectors.toMap(
                row -> withoutValues((String) row.get("query")),
                row ->
                    new Cost(
                        (Long) row.get("calls"), (Long) row.get("buffers"), (Long) row.get("rows")),
                Cost::plus));
  }

  /** The extension shows a statement's constants or not, by whether it was already prepared. */
  static String withoutValues(String statement) {
    return statement.replaceAll(
        "(interval )?('[^']*'|\\$\\d+)|-?\\b(\\d+(\\.\\d+)?|true|false|NULL)\\b", "?");
  }
}
