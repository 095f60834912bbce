package dev.muster.internal.sql;

/**
 * The lock on a scheduler's row, behind every decision about other rows. It is taken in one
 * statement and the decision made in the next, which sees all that the last holder committed. It
 * comes before any other lock, and its holder never waits for a task's row, so there is no cycle.
 */
public final class SchedulerLock {
  public static final String TAKE =
      "SELECT 1 FROM muster_schedulers WHERE name = :scheduler FOR NO KEY UPDATE";

  /** An election waits for this lock, so no write of an old term can commit after it. */
  public static final String TAKE_AS_LEADER =
      """
      SELECT muster_lost() WHERE NOT EXISTS (
        SELECT FROM muster_schedulers
        WHERE name = :scheduler AND term = :term AND leader_id IS NOT NULL
        FOR NO KEY UPDATE)""";

  private SchedulerLock() {}
}
