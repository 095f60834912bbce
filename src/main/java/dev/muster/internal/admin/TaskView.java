package dev.muster.internal.admin;

import dev.muster.admin.JobProblem.Kind;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskQuery;
import dev.muster.admin.TaskState;
import dev.muster.admin.WaitReason;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.store.task.QueueIds;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Reads tasks. No statement here selects a payload. */
record TaskView(Sql sql) {
  private static final int NEAR = 20_000;

  // Each part but the last has an index of its own, and the state picks the parts.
  // Folding case by locale is several times slower than by ASCII, so only other text does.
  private static final String IDS =
      """
      WITH named AS NOT MATERIALIZED (
        SELECT run_id, id, state, due_at FROM muster_tasks
        WHERE id > :after
          AND (:table = '' OR table_name IS NOT NULL
                           AND concat_ws('.', database_name, nullif(nullif(schema_name, 'public'), ''), table_name) = :table)
          AND CASE WHEN :text = '' THEN true
                   WHEN :ascii THEN strpos(lower(name COLLATE "C"), lower(:text COLLATE "C")) > 0
                   ELSE octet_length(name) > length(name) AND strpos(lower(name), lower(:text)) > 0 END)
      (SELECT id FROM named WHERE :state = 'waiting' AND NOT :unindexed AND run_id + 0 = :run AND state = 'waiting' AND due_at IS NULL
       ORDER BY id LIMIT :limit)
      UNION ALL
      (SELECT id FROM named WHERE :state = 'waiting' AND NOT :unindexed AND run_id + 0 = :run AND state = 'waiting' AND due_at IS NOT NULL)
      UNION ALL
      (SELECT id FROM named WHERE :state = 'running' AND run_id + 0 = :run AND state = 'running')
      UNION ALL
      (SELECT id FROM named WHERE :state = 'failed' AND run_id = :run AND state = 'failed'
         AND (:anyError OR id = ANY (CAST(:alike AS bigint[]))) ORDER BY id LIMIT :limit)
      UNION ALL
      (SELECT id FROM named WHERE :unindexed AND run_id = :run AND (:state = '' OR state = :state) AND id <= :through
       ORDER BY id LIMIT :limit)
      ORDER BY id LIMIT :limit""";

  private static final String FIRST_ID =
      """
      SELECT (SELECT id FROM muster_tasks WHERE run_id = :run AND id > :after ORDER BY id LIMIT 1) AS id
      WHERE EXISTS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning)
         OR EXISTS (SELECT FROM muster_requests WHERE scheduler = :scheduler AND run_id = :run AND queue IS NOT NULL)""";

  private static final String TASKS =
      """
      SELECT t.*, p.done, p.total,
             (SELECT outcome = 'failed' FROM muster_attempts WHERE t.due_at > now() AND run_id = :run AND task_id = t.id
              ORDER BY token DESC LIMIT 1) AS retry
      FROM unnest(CAST(:ids AS bigint[])) page (id), LATERAL (
        SELECT id, run_id, name, kind, state, node, failures, losses, error, database_name,
               CASE WHEN ascii(group_name) <> 1 THEN group_name END AS group_name,
               CASE WHEN state = 'waiting' AND isfinite(due_at) AND due_at <> muster_held() THEN due_at END AS due_at,
               due_at = muster_held() AS held,
               extract(epoch FROM CASE WHEN state = 'running' THEN now() WHEN state IN ('succeeded', 'failed')
                                       THEN finished_at END - claimed_at) AS duration
        FROM muster_tasks WHERE run_id = :run AND id = page.id LIMIT 1) t
        LEFT JOIN LATERAL (SELECT done, total FROM muster_reports WHERE run_id = :run AND task_id = t.id LIMIT 1) p ON true
      WHERE EXISTS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning)
         OR EXISTS (SELECT FROM muster_requests WHERE scheduler = :scheduler AND run_id = :run AND queue IS NOT NULL)
      ORDER BY t.id""";

  private static final String BY_KEY =
      """
      SELECT id, run_id, name, kind, state, node, failures, losses, error, database_name, false AS retry, false AS held, 0 AS done, 0 AS total,
             CASE WHEN ascii(group_name) <> 1 THEN group_name END AS group_name, CASE WHEN state = 'waiting' THEN due_at END AS due_at,
             extract(epoch FROM CASE WHEN state = 'running' THEN statement_timestamp() - claimed_at END) AS duration
      FROM muster_tasks WHERE run_id + 0 = :run AND name = :key AND keyed AND state IN ('waiting', 'running')
      ORDER BY token > 0, id DESC LIMIT 1""";

  private record TaskRow(
      long id,
      long runId,
      String name,
      TaskInfo.Kind kind,
      TaskState state,
      Optional<String> node,
      int failures,
      int losses,
      Optional<Instant> dueAt,
      Optional<Duration> duration,
      long done,
      long total,
      Optional<String> error,
      Optional<String> databaseName,
      Optional<String> groupName,
      boolean retry,
      boolean held) {
    TaskInfo with(Optional<WaitReason> why) {
      return new ExplainedTask(
          id, runId, name, kind, state, node, failures, losses, dueAt, duration, done, total, error,
          groupName, why);
    }
  }

  private record ExplainedTask(
      long id,
      long runId,
      String name,
      Kind kind,
      TaskState state,
      Optional<String> node,
      int failures,
      int losses,
      Optional<Instant> dueAt,
      Optional<Duration> duration,
      long done,
      long total,
      Optional<String> error,
      Optional<String> group,
      Optional<WaitReason> waitReason)
      implements TaskInfo {}

  List<TaskInfo> page(TaskQuery query) {
    if (query.failedLike().isEmpty()) {
      return page(query, List.of());
    }
    return query.state().orElse(TaskState.FAILED) == TaskState.FAILED
        ? page(
            query.state(TaskState.FAILED),
            new FailureView(sql).like(query.runId(), query.failedLike().getAsLong()))
        : List.of();
  }

  private List<TaskInfo> page(TaskQuery query, List<Long> alike) {
    List<Long> first =
        sql.statement(ViewPlans.BY_INDEX, FIRST_ID)
            .bind("run", query.runId())
            .bind("after", query.after())
            .write(row -> row.getLong("id"));
    if (first.isEmpty() || first.get(0) == 0) {
      return List.of();
    }
    // Most pages fill from the next few ids. Only a rare match is worth a pass over the whole run.
    // A queue's delayed tasks can be millions, and their index is not in the order of ids.
    boolean walks =
        isUnindexed(query)
            || (QueueIds.isQueue(query.runId())
                && query.state().equals(Optional.of(TaskState.WAITING)));
    List<Long> ids =
        ids(sql.statement(ViewPlans.BY_INDEX, IDS), query, alike, walks, first.get(0) + NEAR);
    if (ids.size() < query.limit() && walks) {
      boolean filtered =
          isUnindexed(query)
              && (query.state().isPresent()
                  || !query.nameContains().isEmpty()
                  || query.table().isPresent());
      ids =
          ids(
              filtered
                  ? sql.statement(ViewPlans.BY_INDEX, ViewPlans.WHOLE_RUN, IDS)
                  : sql.statement(ViewPlans.BY_INDEX, IDS),
              query,
              alike,
              isUnindexed(query),
              Long.MAX_VALUE);
    }
    return read(query.runId(), Columns.longs(ids, id -> id));
  }

  /** Bare, since it may be in a caller's transaction. */
  Optional<TaskInfo> byKey(long run, String key) {
    return sql.statement(BY_KEY)
        .bind("run", run)
        .bind("key", key)
        .readFirst(Rows.of(TaskRow.class))
        .map(row -> row.with(Optional.empty()));
  }

  Optional<TaskInfo> find(long run, long task) {
    return read(run, new long[] {task}).stream().findFirst();
  }

  private List<TaskInfo> read(long run, long[] ids) {
    List<TaskRow> rows =
        sql.statement(ViewPlans.BY_INDEX, TASKS)
            .bind("run", run)
            .bind("ids", ids)
            .write(Rows.of(TaskRow.class));
    List<Long> waiting =
        rows.stream().filter(row -> row.state() == TaskState.WAITING).map(TaskRow::id).toList();
    WaitView waits = new WaitView(sql);
    Optional<Standing> standing =
        Optional.ofNullable(waits.of(waiting.isEmpty() ? List.of() : List.of(run)).get(run));
    Map<Long, Standing.Place> places = waits.places(run, waiting);
    Function<TaskRow, Optional<WaitReason>> why =
        row ->
            standing
                .map(
                    open ->
                        row.held()
                            ? open.ofHeldTask()
                            : open.ofTask(
                                row.dueAt(),
                                row.retry(),
                                row.databaseName(),
                                Optional.ofNullable(places.get(row.id()))))
                .or(
                    () ->
                        QueueIds.isQueue(run)
                            ? Optional.of(QueueView.NO_NODE_YET)
                            : Optional.empty());
    return rows.stream()
        .map(row -> row.with(row.state() == TaskState.WAITING ? why.apply(row) : Optional.empty()))
        .toList();
  }

  private static List<Long> ids(
      SqlCall call, TaskQuery query, List<Long> alike, boolean walks, long through) {
    return call.bind("run", query.runId())
        .bind("table", query.table().orElse(""))
        .bind("anyError", query.failedLike().isEmpty())
        .bind("alike", Columns.longs(alike, id -> id))
        .bind("after", query.after())
        .bind("through", through)
        .bind("state", query.state().map(Columns::word).orElse(""))
        .bind("unindexed", walks)
        .bind("text", query.nameContains())
        .bind("ascii", query.nameContains().chars().allMatch(c -> c < 128))
        .bind("limit", query.limit())
        .write(row -> row.getLong("id"));
  }

  private static boolean isUnindexed(TaskQuery query) {
    return query
        .state()
        .map(state -> state == TaskState.SUCCEEDED || state == TaskState.CANCELLED)
        .orElse(true);
  }
}
