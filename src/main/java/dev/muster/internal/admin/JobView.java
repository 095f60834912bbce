package dev.muster.internal.admin;

import dev.muster.admin.JobInfo;
import dev.muster.admin.JobQuery;
import dev.muster.admin.QueueInfo;
import dev.muster.admin.RunInfo;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.Timetables;
import dev.muster.job.Schedule;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads jobs, and how much work each has waiting. */
record JobView(Sql sql, RunView runs) {
  private static final String JOBS =
      """
      SELECT j.name, j.schedule, j.paused, j.last_success_at AS last_success, j.overridden_at,
             CASE WHEN j.overridden_at IS NULL THEN j.schedule ELSE j.code_schedule END AS code_schedule,
             CASE WHEN j.schedule <> j.fired_schedule THEN j.scheduled_at END AS changed_at,
             CASE WHEN j.schedule IS NOT NULL AND NOT j.paused AND isfinite(j.next_fire_at)
                  THEN j.next_fire_at END AS next_firing,
             (SELECT count(*) FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
              WHERE o.scheduler = j.scheduler AND o.job = j.name
                AND m.state <> 'draining' AND m.heartbeat_at + m.lease > now()) AS live_nodes,
             CASE WHEN last.state <> 'succeeded' THEN last.id END AS failed_run,
             j.scheduler = 'sweeps' AND EXISTS (SELECT FROM muster_data WHERE key = 'muster.sweeps' AND field = j.name)
               AS command_line_sweep, muster_is_queue(j.policies) AS queue
      FROM muster_jobs j LEFT JOIN LATERAL (%s) last ON true
      WHERE j.scheduler = :scheduler AND NOT j.removed AND (:name = '' OR j.name = :name)
        AND j.name > :after AND strpos(lower(j.name), lower(:text)) > 0
        AND (NOT :paused OR j.paused) AND (NOT :failed OR last.state <> 'succeeded' OR muster_is_queue(j.policies) AND (
          SELECT true FROM muster_runs r, LATERAL (SELECT FROM muster_tasks WHERE run_id = r.id AND state = 'failed' ORDER BY id LIMIT 1) t
          WHERE r.scheduler = :scheduler AND r.job = j.name AND r.finished_at IS NULL LIMIT 1))
      ORDER BY j.name LIMIT :limit"""
          .formatted(ProblemView.DECIDING_RUN);

  // The tasks are counted in the partial indexes. A queue's are left to QueueView.
  private static final String QUEUES =
      """
      SELECT r.job, count(*) FILTER (WHERE r.state = 'waiting' AND r.due_at <= now()) AS waiting_runs,
             sum(fresh.n + due.n + held.n) AS waiting_tasks, sum(running.n) AS running_tasks,
             extract(epoch FROM greatest('0', now() - min(
               CASE WHEN r.state = 'waiting' THEN CASE WHEN r.backfill IS NULL THEN r.due_at END
                    ELSE least(due.first, CASE WHEN fresh.n > 0 THEN r.started_at END) END)
               FILTER (WHERE NOT r.paused AND NOT j.paused))) AS oldest_wait
      FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job,
        LATERAL (SELECT count(*) AS n FROM muster_tasks
                 WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NULL) fresh,
        LATERAL (SELECT count(*) AS n, min(due_at) AS first FROM muster_tasks
                 WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at < muster_held()) due,
        LATERAL (SELECT count(*) AS n FROM (
          SELECT FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at = muster_held() LIMIT 1000) t) held,
        LATERAL (SELECT count(*) AS n FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'running') running
      WHERE r.scheduler = :scheduler AND r.finished_at IS NULL AND NOT muster_is_queue_run(r.id)
      GROUP BY r.job ORDER BY r.job LIMIT 10000""";

  private record QueueRow(
      String job, long waitingRuns, long waitingTasks, long runningTasks, Duration oldestWait)
      implements QueueInfo {}

  private record JobRow(
      String name,
      Optional<String> schedule,
      Optional<Instant> overriddenAt,
      Optional<String> codeSchedule,
      Optional<Instant> changedAt,
      Optional<Instant> nextFiring,
      boolean paused,
      int liveNodes,
      Optional<Instant> lastSuccess,
      OptionalLong failedRun,
      boolean commandLineSweep,
      boolean queue) {

    JobInfo with(Timetables timetables, List<RunInfo> recent, Map<String, Instant> taskSuccesses) {
      Optional<Schedule> parsed = schedule.flatMap(stored -> timetables.schedule(stored, name));
      Optional<String> problem = schedule.flatMap(timetables::problem);
      // Until a leader has seen a change, what is stored is the former schedule's next firing.
      Optional<Instant> next =
          changedAt.isPresent()
              ? parsed
                  .filter(rule -> !paused && problem.isEmpty() && rule.delay().isEmpty())
                  .flatMap(rule -> rule.next(changedAt.get()))
              : nextFiring.flatMap(
                  due -> timetables.firstFiring(schedule.orElseThrow(), name, due));
      return new Definition(
          name,
          parsed,
          overriddenAt,
          codeSchedule.flatMap(stored -> timetables.schedule(stored, name)),
          problem,
          next,
          paused,
          liveNodes,
          queue ? Optional.ofNullable(taskSuccesses.get(name)) : lastSuccess,
          List.copyOf(recent),
          failedRun,
          commandLineSweep,
          queue);
    }
  }

  private record Definition(
      String name,
      Optional<Schedule> schedule,
      Optional<Instant> overriddenAt,
      Optional<Schedule> codeSchedule,
      Optional<String> scheduleProblem,
      Optional<Instant> nextFiring,
      boolean paused,
      int liveNodes,
      Optional<Instant> lastSuccess,
      List<RunInfo> recentRuns,
      OptionalLong failedRun,
      boolean isCommandLineSweep,
      boolean isQueue)
      implements JobInfo {}

  List<JobInfo> page(JobQuery query) {
    return read("", query);
  }

  Optional<JobInfo> find(String name) {
    return read(name, JobQuery.all()).stream().findFirst();
  }

  List<QueueInfo> queues() {
    List<QueueInfo> ofRuns =
        sql.statement(ViewPlans.BY_INDEX, QUEUES).write(Rows.of(QueueRow.class));
    return Stream.<QueueInfo>concat(ofRuns.stream(), new QueueView(sql).all().stream())
        .sorted(Comparator.comparing(QueueInfo::job))
        .limit(10_000)
        .toList();
  }

  private List<JobInfo> read(String name, JobQuery query) {
    List<JobRow> jobs =
        sql.statement(ViewPlans.BY_SIZE, JOBS)
            .bind("name", name)
            .bind("after", query.after())
            .bind("text", query.nameContains())
            .bind("paused", query.pausedOnly())
            .bind("failed", query.failedOnly())
            .bind("limit", query.limit())
            .write(Rows.of(JobRow.class));
    Map<String, List<RunInfo>> recent =
        runs
            .recent(
                Columns.strings(jobs.stream().filter(job -> !job.queue()).toList(), JobRow::name))
            .stream()
            .collect(Collectors.groupingBy(RunInfo::job));
    Map<String, Instant> taskSuccesses =
        new QueueView(sql)
            .lastSuccesses(jobs.stream().filter(JobRow::queue).map(JobRow::name).toList());
    Timetables timetables = new Timetables(sql);
    timetables.refresh(
        jobs.stream()
            .flatMap(job -> Stream.concat(job.schedule().stream(), job.codeSchedule().stream())));
    return jobs.stream()
        .map(job -> job.with(timetables, recent.getOrDefault(job.name(), List.of()), taskSuccesses))
        .toList();
  }
}
