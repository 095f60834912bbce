package dev.muster.internal.store.cluster;

import dev.muster.internal.sql.Channel;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.job.Schedule;

/**
 * An operator's schedule in place of the code's. To the leader it is a changed schedule like any
 * other. A trigger on {@code muster_jobs} keeps it from being overwritten by the nodes that join.
 */
public record OverrideStore(Sql sql) {

  // Each write of a schedule changes overridden_at, or the trigger would take it for a member's.
  private static final String OVERRIDE =
      """
      UPDATE muster_jobs
      SET schedule = :schedule, code_schedule = CASE WHEN overridden_at IS NULL THEN schedule ELSE code_schedule END,
          scheduled_at = CASE WHEN schedule = :schedule THEN scheduled_at ELSE clock_timestamp() END,
          overridden_at = coalesce(nullif(clock_timestamp(), overridden_at), overridden_at + interval '1 microsecond')
      WHERE scheduler = :scheduler AND name = :job AND NOT removed AND (overridden_at IS NULL OR schedule <> :schedule)""";

  private static final String RESET =
      """
      UPDATE muster_jobs
      SET schedule = code_schedule, code_schedule = NULL, overridden_at = NULL,
          scheduled_at = CASE WHEN schedule = code_schedule THEN scheduled_at ELSE clock_timestamp() END
      WHERE scheduler = :scheduler AND name = :job AND overridden_at IS NOT NULL""";

  private static final String EXISTS =
      "SELECT FROM muster_jobs WHERE scheduler = :scheduler AND name = :job AND NOT removed";

  /** False if there is no such job. */
  public boolean override(String job, Schedule schedule) {
    return change(OVERRIDE, job).bind("schedule", schedule.toString()).write();
  }

  /** False if there is no such job. */
  public boolean reset(String job) {
    return change(RESET, job).write();
  }

  private SqlCall change(String statement, String job) {
    return sql.statement(SchedulerLock.TAKE, Channel.SEND_DUTY, statement, EXISTS).bind("job", job);
  }
}
