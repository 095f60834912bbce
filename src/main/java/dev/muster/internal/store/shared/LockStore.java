package dev.muster.internal.store.shared;

import dev.muster.internal.sql.Sql;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** Leased locks, shared by every scheduler in the schema. A lock expires only by its own lease. */
public record LockStore(Sql sql) {
  // After the clock has stepped back, a dead holder's lease runs from now. See holder().
  private static final String REWIND =
      """
      UPDATE muster_locks l SET expires_at = clock_timestamp() + given.lease
      FROM (SELECT holder, ('x' || left(replace(holder::text, '-', ''), 12))::bit(48)::bigint * interval '1 millisecond' AS lease
            FROM muster_locks WHERE name = :name AND substr(holder::text, 15, 1) = '8') given
      WHERE l.name = :name AND l.holder = given.holder AND l.expires_at - clock_timestamp() > given.lease""";

  private static final String TAKE =
      """
      INSERT INTO muster_locks AS l (name, token, holder, expires_at) VALUES (:name, 0, :holder, now())
      ON CONFLICT (name) DO UPDATE SET holder = excluded.holder WHERE l.expires_at <= clock_timestamp()""";

  // Drawn only once the row is held: a token drawn earlier could be older than the last holder's.
  private static final String DRAW_TOKEN =
      """
      UPDATE muster_locks SET token = nextval(:sequence::regclass), expires_at = clock_timestamp() + :lease::interval
      WHERE name = :name AND holder = :holder RETURNING token""";

  private static final String RENEW =
      """
      UPDATE muster_locks SET expires_at = clock_timestamp() + :lease::interval
      WHERE name = :name AND token = :token AND expires_at > clock_timestamp() RETURNING 1""";

  private static final String IS_CURRENT =
      "SELECT 1 FROM muster_locks WHERE name = :name AND token = :token AND expires_at > clock_timestamp()";

  private static final String DELETE_EXPIRED =
      """
      DELETE FROM muster_locks WHERE name = ANY (ARRAY(
        SELECT name FROM muster_locks WHERE expires_at < now() - :age::interval LIMIT 5000 FOR UPDATE SKIP LOCKED))""";

  private static final Duration SHORTEST_TIMEOUT = Duration.ofSeconds(1);

  /** Returns the new token, or nothing if the lock is held. */
  public Optional<Long> acquire(String name, Duration lease) {
    return sql.statement(REWIND, TAKE, DRAW_TOKEN)
        .bind("name", name)
        .bind("holder", holder(lease))
        .bind("sequence", sql.qualifiedSchema() + ".muster_lock_tokens")
        .bind("lease", lease)
        .writeFirst(row -> row.getLong(1));
  }

  /** False if the lease has already run out. */
  public boolean renew(String name, long token, Duration lease) {
    // A connection that has gone silent is given up while there is still time to try another.
    Duration quarter = Collections.max(List.of(lease.dividedBy(4), SHORTEST_TIMEOUT));
    Duration timeout = Collections.min(List.of(quarter, sql.timeout()));
    return sql.withConnection(
        connection ->
            sql.on(connection, timeout)
                .statement(RENEW)
                .bind("name", name)
                .bind("token", token)
                .bind("lease", lease)
                .write());
  }

  public boolean isCurrent(String name, long token) {
    return sql.statement(IS_CURRENT).bind("name", name).bind("token", token).read();
  }

  public void release(String name, long token) {
    sql.statement("DELETE FROM muster_locks WHERE name = :name AND token = :token")
        .bind("name", name)
        .bind("token", token)
        .write();
  }

  /** Deletes some locks that were never released. Tokens still rise, from a sequence. */
  public void deleteExpired(Duration age) {
    sql.statement(DELETE_EXPIRED).bind("age", age).write();
  }

  /**
   * A version 8 UUID whose first 48 bits are the lease in milliseconds, rounded up. A column of its
   * own would go stale whenever a 0.1.0 node took the lock; those write version 4.
   */
  private static UUID holder(Duration lease) {
    return new UUID(
        (lease.toMillis() + 1) << 16 | 0x8000, UUID.randomUUID().getLeastSignificantBits());
  }
}
