package dev.muster.internal.store.run;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.text.Texts;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import dev.muster.job.TaskFailure;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Reads how runs stand and how they ended. */
public record ResultStore(Sql sql) {
  private static final String STATE =
      "SELECT state FROM muster_runs WHERE scheduler = :scheduler AND id = :run";

  private static final String STANDING =
      """
      SELECT r.paused OR j.paused AND r.outcome IS NULL AS paused,
             EXISTS (SELECT FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
                     WHERE o.scheduler = r.scheduler AND o.job = r.job AND m.state <> 'draining') AS handled
      FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job
      WHERE r.scheduler = :scheduler AND r.id = :run""";

  private static final String RESULTS =
      """
      SELECT r.id AS run_id, r.job, r.number AS run_number, coalesce(r.firing, r.due_at) AS fire_time, r.reason,
             CASE WHEN r.finished_at IS NOT NULL THEN r.state
                  ELSE coalesce(r.outcome, CASE WHEN r.failed_tasks > 0 OR r.cancelled_tasks > 0 AND r.workflow_id IS NOT NULL
                                                THEN 'failed' ELSE 'succeeded' END) END AS state,
             extract(epoch FROM coalesce(r.finished_at, now()) - r.started_at) AS duration,
             r.succeeded_tasks, r.failed_tasks, r.cancelled_tasks, failed.names, failed.errors,
             (SELECT count(*) FROM muster_bad_rows WHERE run_id = r.id) AS bad_rows,
             ARRAY(SELECT unnest(ARRAY[name, unfinished]) FROM (
               SELECT DISTINCT concat_ws('.', t.database_name, nullif(t.schema_name, 'public'), t.table_name) AS name, s.unfinished
               FROM muster_swept_tables s JOIN muster_tasks t USING (run_id, database_name, quoted_name)
               WHERE s.run_id = r.id AND s.unfinished IS NOT NULL
                 AND EXISTS (SELECT FROM muster_swept_tables WHERE run_id = r.id AND unfinished IS NOT NULL)
               ORDER BY 1 LIMIT 1000) left_behind) AS unfinished_tables
      FROM muster_runs r, LATERAL (
        SELECT array_agg(name) AS names, array_agg(coalesce(error, '')) AS errors
        FROM (SELECT name, error FROM muster_tasks
              WHERE run_id = r.id AND state = 'failed' AND r.failed_tasks > 0 ORDER BY id LIMIT 1000) t) failed
      WHERE r.scheduler = :scheduler AND r.id = :run AND (r.finished_at IS NOT NULL OR :finishing)""";

  private record Found(RunState state) {}

  /** What a caller who has waited for long needs to know. */
  record Standing(boolean paused, boolean handled) {}

  private record Failure(String task, String error) implements TaskFailure {
    @Override
    public String toString() {
      return Texts.oneLine(task) + ": " + error;
    }
  }

  record Result(
      long runId,
      String job,
      long runNumber,
      Instant fireTime,
      RunState state,
      Optional<String> reason,
      Duration duration,
      long succeededTasks,
      long failedTasks,
      long cancelledTasks,
      long badRows,
      Map<String, String> unfinishedTables,
      List<String> names,
      List<String> errors)
      implements RunResult {
    @Override
    public List<TaskFailure> failures() {
      return IntStream.range(0, names.size())
          .<TaskFailure>mapToObj(i -> new Failure(names.get(i), errors.get(i)))
          .toList();
    }

    @Override
    public String toString() {
      return "%s #%s %s in %s: %s tasks succeeded, %s failed, %s cancelled"
              .formatted(
                  job,
                  runNumber,
                  Columns.word(state),
                  Texts.duration(duration.truncatedTo(ChronoUnit.MILLIS)),
                  succeededTasks,
                  failedTasks,
                  cancelledTasks)
          + (badRows > 0 ? "; " + badRows + " bad rows passed over" : "")
          + (unfinishedTables.isEmpty()
              ? ""
              : "; unfinished tables: " + Texts.quote(String.join(", ", unfinishedTables.keySet())))
          + reason.map(text -> "; " + text).orElse("")
          + (names.isEmpty() ? "" : "; first failure: " + failures().get(0));
    }
  }

  Optional<RunState> state(long run) {
    return sql.statement(STATE).bind("run", run).readFirst(Rows.of(Found.class)).map(Found::state);
  }

  Optional<Standing> standing(long run) {
    return sql.statement(STANDING).bind("run", run).readFirst(Rows.of(Standing.class));
  }

  /** Empty unless the run is over. */
  public Optional<RunResult> result(long run) {
    return read(run, false);
  }

  /** The result that a run will close with if its {@code onFinish} task succeeds. */
  public Optional<RunResult> resultBeforeFinish(long run) {
    return read(run, true);
  }

  private Optional<RunResult> read(long run, boolean finishing) {
    return sql.statement(RESULTS)
        .bind("run", run)
        .bind("finishing", finishing)
        .readFirst(Rows.of(Result.class));
  }
}
