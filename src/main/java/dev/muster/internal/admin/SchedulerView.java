package dev.muster.internal.admin;

import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.CalendarStore;
import java.util.List;

/** Finds a schema's schedulers, for a caller who did not name one. At most 1,000 are listed. */
public record SchedulerView(Sql sql) {
  private static final String ALL =
      """
      SELECT name FROM muster_schedulers UNION SELECT scheduler FROM muster_jobs UNION SELECT scheduler FROM muster_requests
      ORDER BY 1 LIMIT 1000""";
  private static final String WITH_QUEUE =
      """
      SELECT scheduler FROM muster_jobs WHERE name = :name AND NOT removed AND muster_is_queue(policies)
      UNION SELECT scheduler FROM muster_requests WHERE queue = :name ORDER BY 1 LIMIT 1000""";
  private static final String WITH_JOB =
      "SELECT scheduler FROM muster_jobs WHERE name = :name AND NOT removed ORDER BY 1 LIMIT 1000";
  private static final String WITH_MEMBER =
      "SELECT scheduler FROM muster_members WHERE name = :name ORDER BY 1 LIMIT 1000";
  private static final String WITH_RUN =
      "SELECT scheduler FROM muster_runs WHERE id = :run UNION SELECT scheduler FROM muster_requests WHERE run_id = :run";

  public List<String> all() {
    return sql.statement(ALL).read(row -> row.getString(1));
  }

  public List<String> withJob(String job) {
    return sql.statement(WITH_JOB).bind("name", job).read(row -> row.getString(1));
  }

  public List<String> withQueue(String queue) {
    return sql.statement(WITH_QUEUE).bind("name", queue).read(row -> row.getString(1));
  }

  public List<String> withMember(String node) {
    return sql.statement(WITH_MEMBER).bind("name", node).read(row -> row.getString(1));
  }

  public List<String> withRun(long run) {
    return sql.statement(WITH_RUN).bind("run", run).read(row -> row.getString(1));
  }

  /** Throws what the calendar's removal would, and removes nothing. */
  public void checkRemovable(String scheduler, String calendar) {
    new CalendarStore(sql.forScheduler(scheduler))
        .users(calendar)
        .ifPresent(users -> users.requireNone(calendar));
  }
}
