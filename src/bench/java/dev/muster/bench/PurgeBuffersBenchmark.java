package dev.muster.bench;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.PostgresDistributeFeature;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.job.Databases;
import dev.muster.sweep.Sweep;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiConsumer;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;

/**
 * The buffers that it takes to purge a table's oldest 10,000 rows, by a sweep of four threads and
 * by two hand-written loops. The table has uuid keys. Its pages are in order of age, or shuffled.
 *
 * <p>Arguments: the rows (2,000,000), and {@code shuffled}.
 */
public final class PurgeBuffersBenchmark {
  private static final int PURGED = 10_000;
  private static final String OLDEST = "FROM events WHERE %s ORDER BY created_at LIMIT 1000";
  private static final String BUFFERS =
      """
      SELECT heap_blks_hit + heap_blks_read + idx_blks_hit + idx_blks_read AS own,
             (SELECT blks_hit + blks_read FROM pg_stat_database WHERE datname = current_database()) AS everything
      FROM pg_statio_user_tables WHERE relname = 'events'""";

  private final TestDatabase database;
  private int rounds;

  private PurgeBuffersBenchmark(TestDatabase database) {
    this.database = database;
  }

  public static void main(String[] arguments) {
    int rows = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 2_000_000;
    try (var server =
            TestPostgres.startPrivate(
                Map.of("autovacuum", "off", "maintenance_work_mem", "512MB"));
        TestDatabase database = server.createDatabase()) {
      database.execute(
          """
          CREATE UNLOGGED TABLE events (id uuid, created_at timestamptz, kind int);
          INSERT INTO events SELECT md5(i::text)::uuid, timestamptz '2020-01-01Z' + i * interval '1 s', i %% 7
          FROM (SELECT generate_series(0, %s) i) numbers %s;
          ALTER TABLE events ADD PRIMARY KEY (id); CREATE INDEX ON events (created_at)"""
              .formatted(rows - 1, arguments.length > 1 ? "ORDER BY random()" : ""));
      try (HikariDataSource pool = database.pool(4);
          var distribute = PostgresDistributeFeature.builder(pool).build()) {
        distribute.migrate();
      }
      new PurgeBuffersBenchmark(database).compare();
    }
  }

  private void compare() {
    long byKey =
        measure(
            "loop by key",
            (pool, old) -> loop(pool, "id IN (SELECT id " + OLDEST.formatted(old) + ")"));
    long byPosition =
        measure(
            "loop by ctid",
            (pool, old) ->
                loop(pool, "ctid = ANY (ARRAY(SELECT ctid " + OLDEST.formatted(old) + "))"));
    long sweep =
        measure(
            "sweep",
            (pool, old) ->
                OneSweep.run(
                    pool,
                    4,
                    Sweep.over(Databases.of("db", pool))
                        .tables("events")
                        .by("created_at")
                        .where(old)
                        .job("purge", "DELETE FROM {table} WHERE {range}")));
    System.out.printf(
        Locale.ROOT,
        "sweep over the loop by key: %.2f, over the loop by ctid: %.2f (target 1.50)%n",
        (double) sweep / byKey,
        (double) sweep / byPosition);
  }

  private static void loop(DataSource pool, String rows) {
    Jdbi.create(pool)
        .useHandle(
            handle -> {
              int deleted;
              do {
                deleted = handle.execute("DELETE FROM events WHERE " + rows);
              } while (deleted > 0);
            });
  }

  private long measure(String method, BiConsumer<DataSource, String> purge) {
    String old =
        "created_at < timestamptz '2020-01-01Z' + interval '%s s'".formatted(++rounds * PURGED);
    database.execute("VACUUM (ANALYZE, INDEX_CLEANUP ON) events");
    Map<String, Object> before = buffers();
    try (HikariDataSource pool = database.pool(10)) {
      purge.accept(pool, old);
    }
    Map<String, Object> after = buffers();
    if (database.queryLong("SELECT count(*) FROM events WHERE " + old) > 0) {
      throw new IllegalStateException(method + " left rows");
    }
    long own = (Long) after.get("own") - (Long) before.get("own");
    System.out.printf(
        Locale.ROOT,
        "%-13s %,9d buffers of the table and its indexes, %,9d in all%n",
        method,
        own,
        (Long) after.get("everything") - (Long) before.get("everything"));
    return own;
  }

  /** A backend reports its counts as it ends. */
  private Map<String, Object> buffers() {
    TestCluster.await(
        "the other sessions to end",
        () ->
            database.queryLong(
                    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")
                == 1);
    return database.rows(BUFFERS).get(0);
  }
}
