package dev.muster.internal.store.task;

import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.text.Texts;
import dev.muster.job.TaskResult;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads tasks' results. They are written with the completion. */
public record TaskResultStore(Sql sql) {
  private static final String FAMILY =
      """
      SELECT w.graph, (SELECT id FROM muster_runs WHERE workflow_id = w.id AND job = :step) AS step_run,
             CASE WHEN w.graph IS NOT NULL THEN (
               SELECT state <> 'waiting' FROM muster_tasks WHERE run_id = w.id AND name = :step AND kind = 'work' LIMIT 1) END AS step_ended
      FROM muster_runs w WHERE id = (SELECT coalesce(workflow_id, id) FROM muster_runs WHERE id = :run)""";

  // A step that waits to be run again, or could not be, still has its former tasks.
  private static final String IS_OVER =
      """
      SELECT s.planned FROM muster_runs s, LATERAL (
        SELECT state FROM muster_tasks WHERE run_id = s.workflow_id AND name = s.job AND kind = 'work' LIMIT 1) t
      WHERE s.id = :run AND s.finished_at IS NOT NULL AND t.state <> 'waiting'""";

  // Only a task that has not ended needs its step to have.
  private static final String ONE =
      """
      SELECT CASE WHEN t.state = 'succeeded' THEN t.result END AS text,
             CASE WHEN t.state IN ('succeeded', 'failed', 'cancelled') THEN true ELSE r.finished_at IS NOT NULL AND (
               SELECT state <> 'waiting' FROM muster_tasks WHERE run_id = r.workflow_id AND name = r.job AND kind = 'work' LIMIT 1) END AS settled
      FROM muster_runs r LEFT JOIN LATERAL (
        (SELECT 1 AS choice, state, result FROM muster_tasks
         WHERE run_id + 0 = :run AND name COLLATE "C" = :name AND linked IS NOT NULL AND kind = 'work' ORDER BY id + 0 DESC LIMIT 1)
        UNION ALL
        (SELECT 2, state, result FROM muster_tasks WHERE run_id = :run AND kind = 'work'
           AND r.finished_at IS NOT NULL AND r.succeeded_tasks = 1 AND r.failed_tasks + r.cancelled_tasks = 0 LIMIT 1)
        ORDER BY 1 LIMIT 1) t ON r.planned
      WHERE r.id = :run""";

  // A page ends after 2,000 tasks or a megabyte. Its last row says where, and may have no result.
  private static final String PAGE =
      """
      SELECT id, name AS task, text FROM (
        SELECT *, sum(coalesce(octet_length(text), 0)) OVER (ORDER BY id) AS bytes, max(id) OVER () AS last FROM (
          SELECT id, name, CASE WHEN state = 'succeeded' AND kind = 'work' THEN result END AS text FROM muster_tasks
          WHERE run_id = :run AND id > :after ORDER BY id LIMIT 2000) t) t
      WHERE bytes <= 1048576 AND (text IS NOT NULL OR id = last) ORDER BY id""";

  private static final String OWN =
      "SELECT result FROM muster_tasks WHERE run_id = :run AND id = :task AND result IS NOT NULL";

  private static final String STAGE =
      """
      UPDATE muster_tasks SET result = :result
      WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL RETURNING 1""";

  /** The graph of the workflow that a run is or belongs to, and the run of one step, or 0. */
  public record Family(List<String> graph, long stepRun, boolean stepEnded) {}

  /** One task's result, and whether that answer stands: the task has ended, or its step has. */
  public record Answer(Optional<String> text, boolean settled) {}

  record Row(long id, String task, @Nullable String text) {}

  /** A task's result. */
  public record Left(String task, String text) implements TaskResult {
    @Override
    public String toString() {
      return "the result of task " + Texts.quote(task); // never the text
    }
  }

  public Family family(long run, String step) {
    return sql.statement(FAMILY)
        .bind("run", run)
        .bind("step", step)
        .readByIndex(Rows.of(Family.class))
        .get(0);
  }

  /** Empty while the step has yet to end; then whether it has a plan. */
  public Optional<Boolean> endedWithPlan(long stepRun) {
    return sql.statement(SqlCall.BY_INDEX, IS_OVER)
        .bind("run", stepRun)
        .writeFirst(row -> row.getBoolean(1));
  }

  /** The result of the step's task of that name, or else of its only task. */
  public Optional<Answer> one(long stepRun, String name) {
    return sql.statement(SqlCall.BY_INDEX, ONE)
        .bind("run", stepRun)
        .bind("name", name)
        .writeFirst(Rows.of(Answer.class));
  }

  /** Reads each page when the stream comes to it. */
  public Stream<TaskResult> all(long run) {
    return Stream.iterate(
            page(run, 0),
            page -> !page.isEmpty(),
            page -> page(run, page.get(page.size() - 1).id()))
        .flatMap(List::stream)
        .flatMap(row -> Stream.ofNullable(row.text()).map(text -> new Left(row.task(), text)));
  }

  /** Saves a result ahead of a completion in another database. False if the claim is lost. */
  public boolean stage(ClaimKey key, @Nullable String result) {
    return key.bindTo(sql.statement(SqlCall.BY_INDEX, STAGE)).bind("result", result).write();
  }

  /** What an earlier owner staged. */
  public Optional<String> staged(ClaimKey key) {
    return key.bindTo(sql.statement(OWN)).readFirst(row -> row.getString(1));
  }

  private List<Row> page(long run, long after) {
    return sql.statement(PAGE)
        .bind("run", run)
        .bind("after", after)
        .readByIndex(Rows.of(Row.class));
  }
}
