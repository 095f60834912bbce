package dev.muster.internal.store.run;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The one read that tells the leader which of its duties have work. It is all that an idle leader
 * sends.
 */
public record AgendaStore(Sql sql) {
  private static final String AGENDA =
      """
      SELECT now() AS now, runs.*, members.*,
             extract(epoch FROM least(runs.next_due, (
               SELECT min(next_fire_at) FROM muster_jobs
               WHERE scheduler = :scheduler AND next_fire_at > now() AND isfinite(next_fire_at)),
               now() + interval '1 hour') - now()) AS quiet,
             j.name, j.schedule, j.scheduled_at, j.fired_schedule, j.last_finish_at, j.busy,
             j.next_fire_at::text AS seen, CASE WHEN isfinite(j.next_fire_at) THEN j.next_fire_at END AS next_fire_at,
             j.policies ->> 'misfire' AS misfire, (j.policies ->> 'max_missed')::integer AS max_missed
      FROM (SELECT bool_or(r.state <> 'waiting') AS active_runs, bool_or(r.stopping_since IS NOT NULL) AS stopping_runs,
                   bool_or(r.state <> 'waiting' AND r.outcome IS NULL AND (NOT r.planned OR r.deadline_at <= now())) AS runs_may_fail,
                   bool_or((r.state <> 'waiting' AND k.policies -> 'named' = 'true')
                           OR (r.finishing AND k.policies -> 'on_finish' = 'false')) AS doubtful_runs,
                   bool_or(r.state = 'waiting' AND (r.due_at <= now() OR r.number IS NOT NULL)
                           AND NOT r.paused AND NOT k.paused) AS waiting_runs,
                   min(r.due_at) FILTER (WHERE r.due_at > now()) AS next_due
            FROM muster_runs r JOIN muster_jobs k ON k.scheduler = r.scheduler AND k.name = r.job
            WHERE r.scheduler = :scheduler AND r.finished_at IS NULL) runs
      CROSS JOIN (SELECT count(*) || '/' || max(id) AS members FROM muster_members WHERE scheduler = :scheduler) members
      LEFT JOIN (
        SELECT j.*, EXISTS (SELECT FROM muster_runs r WHERE r.scheduler = j.scheduler AND r.job = j.name
                              AND r.finished_at IS NULL AND r.due_at <= now()) AS busy
        -- The cast and the offset make the planner expect few rows. Were the subqueries below costed for
        -- every job, it would compile this statement anew on each pass.
        FROM (SELECT * FROM muster_jobs WHERE scheduler = :scheduler
                AND (next_fire_at <= now() OR schedule IS DISTINCT FROM fired_schedule
                     OR (schedule IS NOT NULL AND next_fire_at IS NULL))::integer = 1 OFFSET 0) j
        WHERE CASE
          WHEN j.name = ANY (:aside) THEN false
          -- A due firing stays due while the job is paused or no node has it, so nothing piles up.
          WHEN j.next_fire_at <= now() THEN NOT j.paused AND EXISTS (
            SELECT FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
            WHERE o.scheduler = j.scheduler AND o.job = j.name AND o.fires AND m.state <> 'draining')
          WHEN j.schedule IS DISTINCT FROM j.fired_schedule THEN true
          WHEN j.schedule IS NOT NULL AND j.next_fire_at IS NULL THEN NOT EXISTS (
            SELECT FROM muster_runs r WHERE r.scheduler = j.scheduler AND r.job = j.name
              AND r.finished_at IS NULL AND r.due_at <= now()) END
        ORDER BY j.next_fire_at LIMIT 500) j ON true""";

  /**
   * The state of the cluster.
   *
   * @param runsMayFail whether a run is being planned or is past its deadline
   * @param doubtfulRuns whether a run may have a task that no member can handle
   * @param members changes whenever a member joins or goes
   * @param quiet how long until the next firing or run is due
   */
  public record Agenda(
      Instant now,
      boolean activeRuns,
      boolean stoppingRuns,
      boolean runsMayFail,
      boolean doubtfulRuns,
      boolean waitingRuns,
      String members,
      Duration quiet,
      List<DueJob> dueJobs) {}

  /**
   * A job that is due to fire, or whose next firing has to be worked out.
   *
   * @param seen its next firing as stored, which the write compares
   * @param busy whether it has a run that is due or going
   */
  public record DueJob(
      String name,
      @Nullable String schedule,
      Instant scheduledAt,
      @Nullable String firedSchedule,
      @Nullable String seen,
      Optional<Instant> nextFireAt,
      Optional<Instant> lastFinishAt,
      boolean busy,
      String misfire,
      int maxMissed) {}

  /** Leaves the jobs of those names out of the due ones. */
  public Agenda read(Set<String> aside) {
    List<DueJob> due = new ArrayList<>();
    SqlCall.Mapper<DueJob> jobs = Rows.of(DueJob.class);
    return sql.statement(AGENDA)
        .bind("aside", aside.toArray(String[]::new))
        .read(
            row -> {
              if (row.getString("name") != null) {
                due.add(jobs.map(row));
              }
              return new Agenda(
                  Columns.instant(row, "now"),
                  row.getBoolean("active_runs"),
                  row.getBoolean("stopping_runs"),
                  row.getBoolean("runs_may_fail"),
                  row.getBoolean("doubtful_runs"),
                  row.getBoolean("waiting_runs"),
                  Objects.toString(row.getString("members")),
                  Columns.seconds(row, "quiet"),
                  due);
            })
        .get(0);
  }
}
