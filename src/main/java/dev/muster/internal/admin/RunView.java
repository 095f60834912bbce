package dev.muster.internal.admin;

import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.admin.WaitReason;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.text.Texts;
import dev.muster.job.RunState;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Reads runs. */
record RunView(Sql sql) {
  private static final String SELECT =
      """
      SELECT id, job, number, state, cause, coalesce(firing, due_at) AS fire_time, parameters, reason, started_at, finished_at,
             finished_at IS NULL AND paused AS paused, finished_at IS NULL AND outcome IS NOT NULL AS stopping,
             extract(epoch FROM greatest(coalesce(finished_at, now()) - started_at - coalesce(
               (SELECT idle + greatest(coalesce(finished_at, now()) - idle_since, '0') FROM muster_rests WHERE run_id = id), '0'),
               '0')) AS duration
      """;

  private static final String PAGE =
      SELECT
          + """
      FROM muster_runs WHERE scheduler = :scheduler AND NOT pruning AND id < :before
        AND (NOT muster_is_queue_run(id) OR :job <> '' OR :paused) -- a queue's run never ends, and would always be the newest
        AND (:job = '' OR job = :job) AND (:state = '' OR state = :state) AND (NOT :open OR finished_at IS NULL)
        AND (:text = '' OR job IN (SELECT name FROM muster_jobs WHERE scheduler = :scheduler AND strpos(lower(name), lower(:text)) > 0))
        AND (NOT :paused OR paused OR job IN (SELECT name FROM muster_jobs WHERE scheduler = :scheduler AND paused))
        AND (NOT :latest OR id = ANY (ARRAY(
          SELECT (SELECT id FROM muster_runs WHERE scheduler = :scheduler AND job BETWEEN j.name AND j.name AND number IS NOT NULL
                  ORDER BY job DESC, number DESC LIMIT 1)
          FROM muster_jobs j WHERE j.scheduler = :scheduler AND NOT j.removed AND NOT muster_is_queue(j.policies))))
      ORDER BY id DESC LIMIT :limit""";

  private static final String ONE =
      SELECT + "FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning";

  private static final String ANNOUNCED =
      """
      SELECT run_id AS id, queue AS job, 0 AS number, 'waiting' AS state, 'call' AS cause, now() AS fire_time, '{}'::text[] AS parameters,
             NULL::text AS reason, NULL::timestamptz AS started_at, NULL::timestamptz AS finished_at, false AS paused, false AS stopping, 0 AS duration
      FROM muster_requests WHERE scheduler = :scheduler AND run_id = :run AND queue IS NOT NULL LIMIT 1""";

  // The job as a range keeps the planner off the primary key, where a rare job is a long walk.
  // A run that was asked for at a later time has an old id, so it is found by its number.
  private static final String RECENT =
      SELECT
          + """
      FROM unnest(CAST(:jobs AS text[])) AS j (name), LATERAL (
        SELECT *, greatest(due_at, created_at) AS came_at FROM (
          (SELECT * FROM muster_runs WHERE scheduler = :scheduler AND job BETWEEN j.name AND j.name AND NOT pruning
             AND (number IS NOT NULL OR due_at <= now())
           ORDER BY job DESC, id DESC LIMIT 10)
          UNION
          (SELECT * FROM muster_runs WHERE scheduler = :scheduler AND job BETWEEN j.name AND j.name AND NOT pruning
             AND number IS NOT NULL
           ORDER BY job DESC, number DESC LIMIT 10)) newest
        ORDER BY came_at DESC, id DESC LIMIT 10) r
      ORDER BY r.came_at DESC, r.id DESC""";

  private record RunRow(
      long id,
      String job,
      long number,
      RunState state,
      RunInfo.Cause cause,
      Instant fireTime,
      Map<String, String> parameters,
      boolean paused,
      boolean stopping,
      Optional<String> reason,
      Optional<Instant> startedAt,
      Optional<Instant> finishedAt,
      Duration duration) {
    RunInfo with(Optional<WaitReason> why) {
      return new ExplainedRun(
          id,
          job,
          number,
          state,
          cause,
          fireTime,
          parameters,
          paused,
          stopping,
          reason,
          startedAt,
          finishedAt,
          duration,
          why);
    }
  }

  private record ExplainedRun(
      long id,
      String job,
      long number,
      RunState state,
      Cause cause,
      Instant fireTime,
      Map<String, String> parameters,
      boolean paused,
      boolean stopping,
      Optional<String> reason,
      Optional<Instant> startedAt,
      Optional<Instant> finishedAt,
      Duration duration,
      Optional<WaitReason> waitReason)
      implements RunInfo {
    @Override
    public boolean isQueue() {
      return QueueIds.isQueue(id);
    }

    /** Without the parameters, which do not belong in logs. */
    @Override
    public String toString() {
      return "run %s of job %s, %s".formatted(id, Texts.quote(job), Columns.word(state));
    }
  }

  List<RunInfo> page(RunQuery query) {
    return explained(
        sql.statement(ViewPlans.BY_SIZE, PAGE)
            .bind("before", query.before())
            .bind("job", query.job().orElse(""))
            .bind("state", query.state().map(Columns::word).orElse(""))
            .bind("text", query.jobContains())
            .bind("paused", query.pausedOnly())
            .bind("latest", query.latestOnly())
            .bind(
                "open",
                query.pausedOnly() || query.state().filter(state -> !state.isOver()).isPresent())
            .bind("limit", query.limit())
            .write(Rows.of(RunRow.class)));
  }

  Optional<RunInfo> find(long run) {
    return explained(sql.statement(ONE).bind("run", run).read(Rows.of(RunRow.class))).stream()
        .findFirst()
        .or(() -> QueueIds.isQueue(run) ? announced(run) : Optional.empty());
  }

  /** The run that a leader will make for a new queue. Its tasks are there already. */
  private Optional<RunInfo> announced(long run) {
    return sql.statement(ANNOUNCED)
        .bind("run", run)
        .readFirst(Rows.<RunRow>of(RunRow.class))
        .map(row -> row.with(Optional.of(QueueView.NO_NODE_YET)));
  }

  /** The last ten runs of each job that have started or are due, newest first. */
  List<RunInfo> recent(String[] jobs) {
    return explained(
        sql.statement(ViewPlans.BY_INDEX, RECENT).bind("jobs", jobs).write(Rows.of(RunRow.class)));
  }

  private List<RunInfo> explained(List<RunRow> rows) {
    Map<Long, Standing> standings =
        new WaitView(sql)
            .of(rows.stream().filter(row -> !row.state().isOver()).map(RunRow::id).toList());
    Map<Long, List<Standing>> steps =
        standings.values().stream().collect(Collectors.groupingBy(Standing::workflowId));
    return rows.stream()
        .map(
            row ->
                row.with(
                    Optional.ofNullable(standings.get(row.id()))
                        .flatMap(open -> open.ofRun(steps.getOrDefault(row.id(), List.of())))))
        .toList();
  }
}
