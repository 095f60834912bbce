package dev.muster.internal.store.queue;

import dev.muster.internal.sql.Sql;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells the nodes of a producer's tasks once it has committed. A {@code NOTIFY} in each producer's
 * transaction would make them commit one at a time, so one is sent for many, from a thread that
 * lasts only while there is something to tell.
 */
public final class CommitHints {
  private static final Logger LOG = LoggerFactory.getLogger(CommitHints.class);
  private static final long FIRST_PAUSE = TimeUnit.MILLISECONDS.toNanos(1);
  private static final long BETWEEN_HINTS = TimeUnit.MILLISECONDS.toNanos(20);

  /** A transaction that lasts longer is left to the nodes' polling. */
  private static final long PATIENCE = TimeUnit.SECONDS.toNanos(1);

  private static final Map<List<Object>, CommitHints> ACTIVE = new ConcurrentHashMap<>();

  private static final String HINT =
      """
      WITH ended AS (SELECT x FROM unnest(:transactions) x WHERE pg_visible_in_snapshot(x::xid8, pg_current_snapshot()))
      SELECT x, set_config('synchronous_commit', 'off', true), pg_notify(:channel, 'work'),
             CASE WHEN :forLeader THEN pg_notify(:channel, 'duty') END
      FROM ended""";

  private final Sql sql;
  private final List<Object> key;
  private final Map<String, Watched> open = new ConcurrentHashMap<>();

  private record Watched(long since, boolean forLeader) {}

  private CommitHints(Sql sql, List<Object> key) {
    this.sql = sql;
    this.key = key;
  }

  /** Returns at once. The statements go through the pool, never through the caller's connection. */
  public static void afterCommit(Sql pooled, String transaction, boolean forLeader) {
    ACTIVE.compute(
        List.of(pooled.dataSource(), pooled.schema(), pooled.scheduler()),
        (key, active) -> {
          CommitHints hints = active != null ? active : new CommitHints(pooled, key);
          hints.open.merge(
              transaction,
              new Watched(System.nanoTime(), forLeader),
              (a, b) -> a.forLeader() ? a : b);
          if (active == null) {
            Thread thread = new Thread(hints::run, "muster-commit-hints");
            thread.setDaemon(true);
            thread.start();
          }
          return hints;
        });
  }

  private void run() {
    long pause = FIRST_PAUSE;
    do {
      LockSupport.parkNanos(pause);
      long now = System.nanoTime();
      open.values().removeIf(watched -> now - watched.since() > PATIENCE);
      long youngest =
          open.values().stream().mapToLong(watched -> now - watched.since()).min().orElse(0);
      if (send()) {
        LockSupport.parkNanos(BETWEEN_HINTS);
        pause = 0;
      } else {
        pause = Math.min(FIRST_PAUSE + Math.max(0, youngest) / 2, BETWEEN_HINTS / 2);
      }
    } while (ACTIVE.compute(key, (same, hints) -> open.isEmpty() ? null : hints) != null);
  }

  private boolean send() {
    Map<String, Watched> asked = Map.copyOf(open);
    try {
      List<String> ended =
          asked.isEmpty()
              ? List.of()
              : sql.statement(HINT)
                  .bind("transactions", asked.keySet().toArray(String[]::new))
                  .bind("forLeader", asked.values().stream().anyMatch(Watched::forLeader))
                  .read(row -> row.getString(1));
      ended.forEach(open::remove);
      return !ended.isEmpty();
    } catch (Throwable e) { // an Error too, or no later hint would find a thread
      LOG.debug("Could not send a hint, so the nodes will find the work by polling", e);
      open.keySet().removeAll(asked.keySet());
      return false;
    }
  }
}
