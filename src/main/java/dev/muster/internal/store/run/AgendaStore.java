package dev.muster.internal.store.run;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The one read that tells the leader which of its duties have work. It is all that an idle leader
 * sends.
 */
public record AgendaStore(Sql sql) {
  private static final int MAX_JOBS = 500;

  /** When a job next needs the leader. An index holds it. */
  private static final String LOOK_AT =
      """
      (CASE WHEN schedule IS DISTINCT FROM fired_schedule OR (schedule IS NOT NULL AND next_fire_at IS NULL)
            THEN '-infinity' ELSE next_fire_at END)""";

  private static final String AGENDA =
      """
      WITH spans AS MATERIALIZED (SELECT * FROM muster_committed_since(:since::pg_snapshot)),
      runs AS (
        SELECT id, job, number, finished_at IS NULL AS open, state <> 'waiting' AS started, due_at, deadline_at, retries,
               stopping_since IS NOT NULL AS stopping, CASE WHEN graph IS NULL THEN workflow_id ELSE id END AS workflow
        FROM (SELECT r.* FROM spans, LATERAL (SELECT * FROM muster_runs WHERE changed BETWEEN low AND high OFFSET 0) r
              WHERE r.scheduler = :scheduler
              UNION ALL
              SELECT * FROM muster_runs WHERE :since::text IS NULL AND scheduler = :scheduler AND finished_at IS NULL) r),
      -- Each firing leaves a dead entry behind, so the index is read on from the last read's time.
      due AS MATERIALIZED (
        (SELECT * FROM muster_jobs WHERE scheduler = :scheduler AND %1$s BETWEEN :dueFrom::timestamptz AND now() ORDER BY %1$s)
        UNION ALL
        SELECT j.* FROM (
          SELECT unnest(:stillDue) AS job UNION
          SELECT name FROM spans, LATERAL (SELECT scheduler, name FROM muster_jobs WHERE changed BETWEEN low AND high OFFSET 0) c
          WHERE scheduler = :scheduler) n,
        LATERAL (SELECT * FROM muster_jobs WHERE scheduler = :scheduler AND name = n.job OFFSET 0) j
        WHERE %1$s < least(:dueFrom::timestamptz, now())),
      jobs AS (
        SELECT j.name, j.schedule, j.scheduled_at, j.fired_schedule, j.last_finish_at, going.busy,
               j.next_fire_at::text AS seen, CASE WHEN isfinite(j.next_fire_at) THEN j.next_fire_at END AS next_fire_at,
               j.policies ->> 'misfire' AS misfire, (j.policies ->> 'max_missed')::integer AS max_missed
        FROM due j,
        LATERAL (SELECT (SELECT true FROM muster_runs r WHERE r.scheduler = j.scheduler AND r.job = j.name
                           AND r.finished_at IS NULL AND r.due_at <= now() AND r.backfill IS NULL LIMIT 1) IS TRUE AS busy) going
        WHERE CASE
          WHEN j.name = ANY (:aside) THEN false
          -- A due firing stays due while the job is paused or no node has it, so nothing piles up.
          WHEN j.next_fire_at <= now() THEN NOT j.paused AND (
            SELECT true FROM muster_member_jobs o WHERE o.scheduler = j.scheduler AND o.job = j.name AND o.fires
              AND (SELECT state FROM muster_members WHERE id = o.member_id) <> 'draining' LIMIT 1)
          ELSE j.schedule IS DISTINCT FROM j.fired_schedule OR NOT going.busy END
        LIMIT %2$s),
      keys AS ( -- for each queue whose schedules callers have changed, the first that is due
        SELECT s.run_id AS queue_run, min(s.due_at) AS keys_due
        FROM spans, LATERAL (SELECT run_id, due_at, scheduler, paused FROM muster_schedules WHERE changed BETWEEN low AND high OFFSET 0) s
        WHERE s.scheduler = :scheduler AND NOT s.paused AND isfinite(s.due_at) GROUP BY 1),
      head AS (
        SELECT now() AS now, pg_current_snapshot()::text AS snapshot,
               ARRAY(SELECT q::text FROM unnest(:queues) q, LATERAL (SELECT job FROM muster_runs WHERE id = q AND NOT paused OFFSET 0) r
                     WHERE (SELECT NOT paused FROM muster_jobs WHERE scheduler = :scheduler AND name = r.job) AND (
                       SELECT true FROM muster_member_jobs o WHERE o.scheduler = :scheduler AND o.job = r.job AND o.fires
                         AND (SELECT state FROM muster_members WHERE id = o.member_id) <> 'draining' LIMIT 1)) AS firing_queues,
               (SELECT count(*) || '/' || max(id) FROM muster_members WHERE scheduler = :scheduler) AS members,
               (SELECT true FROM muster_requests WHERE scheduler = :scheduler LIMIT 1) AS requests,
               extract(epoch FROM least(now() + interval '1 hour', (
                 SELECT %1$s FROM muster_jobs WHERE scheduler = :scheduler AND %1$s > now() ORDER BY 1 LIMIT 1)) - now()) AS quiet,
               ARRAY(SELECT name FROM due
                     WHERE (SELECT count(*) FROM jobs) < %2$s AND (paused AND next_fire_at <= now()) IS NOT TRUE) AS still_due)
      SELECT * FROM head FULL JOIN runs ON false FULL JOIN jobs ON false FULL JOIN keys ON false"""
          .formatted(LOOK_AT, MAX_JOBS);

  /**
   * The state of the cluster.
   *
   * @param snapshot what the next read resumes from
   * @param members changes whenever a member joins or goes
   * @param quiet how long until the next firing is due
   * @param stillDue the jobs for the next read to look at again; empty if there were too many to
   *     list
   * @param keysDue by a queue's run, when the first of its schedules that have changed is due
   * @param firingQueues those of the queues asked about that are not paused and have a node
   */
  public record Agenda(
      Instant now,
      String snapshot,
      String members,
      boolean requests,
      Duration quiet,
      List<ChangedRun> runs,
      List<DueJob> dueJobs,
      List<String> stillDue,
      Map<Long, Instant> keysDue,
      Set<Long> firingQueues) {}

  /**
   * A run as it is now. Its number is 0 until it first starts.
   *
   * @param workflow the workflow's run that it is, or is a step of; else 0
   */
  public record ChangedRun(
      long id,
      String job,
      long number,
      boolean open,
      boolean started,
      Instant dueAt,
      Optional<Instant> deadlineAt,
      int retries,
      boolean stopping,
      long workflow) {}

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

  /**
   * With the runs that have changed since the last read, or every open one if there was none. The
   * jobs that are set aside are not among the due ones.
   */
  public Agenda read(@Nullable Agenda last, Set<String> aside, Set<Long> queues) {
    Map<Long, Instant> keysDue = new HashMap<>();
    List<Agenda> agenda = new ArrayList<>();
    List<ChangedRun> runs = new ArrayList<>();
    List<DueJob> due = new ArrayList<>();
    SqlCall.Mapper<ChangedRun> runRows = Rows.of(ChangedRun.class);
    SqlCall.Mapper<DueJob> jobRows = Rows.of(DueJob.class);
    sql.statement(AGENDA)
        .bind("since", last == null ? null : last.snapshot())
        .bind(
            "dueFrom",
            last == null || last.dueJobs().size() == MAX_JOBS ? "-infinity" : last.now().toString())
        .bind("stillDue", last == null ? new String[0] : last.stillDue().toArray(String[]::new))
        .bind("aside", aside.toArray(String[]::new))
        .bind("queues", Columns.longs(queues, run -> run))
        .readByIndex(
            row -> {
              if (row.getLong("id") != 0) {
                runs.add(runRows.map(row));
              } else if (row.getString("name") != null) {
                due.add(jobRows.map(row));
              } else if (row.getLong("queue_run") != 0) {
                keysDue.put(row.getLong("queue_run"), Columns.instant(row, "keys_due"));
              } else {
                agenda.add(
                    new Agenda(
                        Columns.instant(row, "now"),
                        row.getString("snapshot"),
                        Objects.toString(row.getString("members")),
                        row.getBoolean("requests"),
                        Columns.seconds(row, "quiet"),
                        runs,
                        due,
                        Columns.texts(row, "still_due"),
                        keysDue,
                        Columns.texts(row, "firing_queues").stream()
                            .map(Long::valueOf)
                            .collect(Collectors.toSet())));
              }
              return true;
            });
    return agenda.get(0);
  }
}
