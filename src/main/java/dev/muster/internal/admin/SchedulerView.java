package dev.muster.internal.admin;

import dev.muster.internal.sql.Sql;
import java.util.List;

/** Finds a schema's schedulers, for a caller who did not name one. At most 1,000 are listed. */
public record SchedulerView(Sql sql) {
  private static final String ALL =
      "SELECT name FROM muster_schedulers UNION SELECT scheduler FROM muster_jobs ORDER BY 1 LIMIT 1000";
  private static final String WITH_JOB =
      "SELECT scheduler FROM muster_jobs WHERE name = :name AND NOT removed ORDER BY 1 LIMIT 1000";
  private static final String WITH_MEMBER =
      "SELECT scheduler FROM muster_members WHERE name = :name ORDER BY 1 LIMIT 1000";
  private static final String WITH_RUN = "SELECT scheduler FROM muster_runs WHERE id = :run";

  public List<String> all() {
    return sql.statement(ALL).read(row -> row.getString(1));
  }

  public List<String> withJob(String job) {
    return sql.statement(WITH_JOB).bind("name", job).read(row -> row.getString(1));
  }

  public List<String> withMember(String node) {
    return sql.statement(WITH_MEMBER).bind("name", node).read(row -> row.getString(1));
  }

  public List<String> withRun(long run) {
    return sql.statement(WITH_RUN).bind("run", run).read(row -> row.getString(1));
  }
}
