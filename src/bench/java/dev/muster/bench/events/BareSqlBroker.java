package dev.muster.bench.events;

import dev.muster.fixture.TestCluster;
import java.sql.Array;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/**
 * The ceiling: a narrow table, and one connection that claims and completes, resuming by
 * transaction.
 */
final class BareSqlBroker implements Broker {
  private static final String SCHEMA =
      """
      CREATE TABLE events (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, xid xid8 DEFAULT pg_current_xact_id(),
                           state integer DEFAULT 0, payload text);
      CREATE INDEX ON events (xid) WHERE state = 0""";

  private static final String CLAIM =
      """
      WITH claimed AS (
        UPDATE events SET state = 1 WHERE ctid = ANY (ARRAY(
          SELECT e.ctid FROM (SELECT pg_snapshot_xmax(s) AS low, pg_snapshot_xmax(pg_current_snapshot()) AS high FROM CAST(:since AS pg_snapshot) s
                              UNION ALL SELECT x, x FROM pg_snapshot_xip(CAST(:since AS pg_snapshot)) x) spans,
            LATERAL (SELECT ctid FROM events WHERE state = 0 AND xid BETWEEN low AND high FOR UPDATE SKIP LOCKED) e))
        RETURNING id, payload)
      SELECT pg_current_snapshot()::text, array_agg(id), array_agg(payload) FROM claimed""";

  private final AtomicLong handled = new AtomicLong();
  private final Thread consumer;
  private volatile boolean stopped;

  BareSqlBroker(String url) {
    Handle handle = Jdbi.open(url);
    handle.execute(SCHEMA + "; SET enable_seqscan = off; SET jit = off");
    consumer = new Thread(() -> consume(handle));
    consumer.start();
  }

  @Override
  public Producer producer(Connection connection) throws SQLException {
    PreparedStatement insert =
        connection.prepareStatement("INSERT INTO events (payload) VALUES (?)");
    return order -> {
      insert.setString(1, "{\"order\":" + order + ",\"kind\":\"order.created\"}");
      insert.execute();
    };
  }

  @Override
  public long handled() {
    return handled.get();
  }

  @Override
  public void close() {
    stopped = true;
    TestCluster.await("the consumer to stop", () -> !consumer.isAlive());
  }

  private void consume(Handle handle) {
    try (handle) {
      String since = "1:1:";
      while (!stopped) {
        Map.Entry<String, Optional<Array>> claimed =
            handle
                .createQuery(CLAIM)
                .bind("since", since)
                .map(
                    (row, context) ->
                        Map.entry(row.getString(1), Optional.ofNullable(row.getArray(2))))
                .one();
        since = claimed.getKey();
        claimed
            .getValue()
            .ifPresent(
                ids ->
                    handled.addAndGet(
                        handle
                            .createUpdate("UPDATE events SET state = 2 WHERE id = ANY (?)")
                            .bind(
                                0,
                                (position, statement, context) -> statement.setArray(position, ids))
                            .execute()));
        LockSupport.parkNanos(20_000_000);
      }
    }
  }
}
