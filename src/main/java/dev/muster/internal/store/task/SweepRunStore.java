package dev.muster.internal.store.task;

import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;

/** What a sweep's task asks about the rest of its run. */
public record SweepRunStore(Sql sql) {
  private static final String PEERS =
      """
      SELECT count(*) FILTER (WHERE t.state IN ('waiting', 'running')) AS open,
             count(*) FILTER (WHERE t.state IN ('failed', 'cancelled')) AS unfinished,
             coalesce(sum((SELECT changed FROM muster_reports WHERE run_id = :run AND task_id = t.id)), 0) AS changed
      FROM muster_tasks t WHERE t.run_id = :run AND t.database_name = :database AND t.table_name IS NOT NULL""";

  /**
   * The tasks that walk a database's ranges.
   *
   * @param changed the rows that they have changed so far
   */
  public record Peers(long open, long unfinished, long changed) {}

  /** One snapshot sees a split's new task together with the one that it came from. */
  public Peers peers(ClaimKey key, String database) {
    return key.bindTo(sql.statement(PEERS))
        .bind("database", database)
        .readByIndex(Rows.of(Peers.class))
        .get(0);
  }
}
