package dev.muster.internal.store;

import dev.muster.admin.JobInfo;
import dev.muster.admin.JobQuery;
import dev.muster.admin.RunInfo;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.job.Schedule;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Reads jobs. */
public final class JobView {
  private static final String JOBS =
      """
      SELECT j.name, j.schedule, j.paused, j.last_success_at,
             CASE WHEN j.schedule IS NOT NULL AND NOT j.paused AND isfinite(j.next_fire_at)
                  THEN j.next_fire_at END AS next_firing,
             (SELECT count(*) FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
              WHERE o.scheduler = j.scheduler AND o.job = j.name
                AND m.state <> 'draining' AND m.heartbeat_at + m.lease > now()) AS nodes
      FROM muster_jobs j
      WHERE j.scheduler = :scheduler AND NOT j.removed AND (:name = '' OR j.name = :name)
        AND j.name > :after AND strpos(lower(j.name), lower(:text)) > 0
      ORDER BY j.name LIMIT :limit""";

  private final Sql sql;
  private final RunView runs;

  private record Definition(
      String name,
      Optional<Schedule> schedule,
      Optional<Instant> nextFiring,
      boolean paused,
      int liveNodes,
      Optional<Instant> lastSuccess,
      List<RunInfo> recentRuns)
      implements JobInfo {
    JobInfo with(List<RunInfo> recent) {
      return new Definition(
          name, schedule, nextFiring, paused, liveNodes, lastSuccess, List.copyOf(recent));
    }
  }

  public JobView(Sql sql, RunView runs) {
    this.sql = sql;
    this.runs = runs;
  }

  public List<JobInfo> page(JobQuery query) {
    return read("", query);
  }

  public Optional<JobInfo> find(String name) {
    return read(name, JobQuery.all()).stream().findFirst();
  }

  private List<JobInfo> read(String name, JobQuery query) {
    Map<String, Optional<Schedule>> schedules = new HashMap<>();
    List<Definition> jobs =
        sql.statement(ViewPlans.BY_SIZE, JOBS)
            .bind("name", name)
            .bind("after", query.after())
            .bind("text", query.nameContains())
            .bind("limit", query.limit())
            .write(
                row ->
                    new Definition(
                        row.getString("name"),
                        Optional.ofNullable(row.getString("schedule"))
                            .flatMap(text -> schedules.computeIfAbsent(text, JobView::schedule)),
                        Columns.optionalInstant(row, "next_firing"),
                        row.getBoolean("paused"),
                        row.getInt("nodes"),
                        Columns.optionalInstant(row, "last_success_at"),
                        List.of()));
    Map<String, List<RunInfo>> recent =
        runs.recent(Columns.strings(jobs, Definition::name)).stream()
            .collect(Collectors.groupingBy(RunInfo::job));
    return jobs.stream().map(job -> job.with(recent.getOrDefault(job.name(), List.of()))).toList();
  }

  /** A newer node may have stored a zone that this JVM lacks, which must not hide every job. */
  private static Optional<Schedule> schedule(String stored) {
    try {
      return Optional.of(Schedule.parse(stored));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }
}
