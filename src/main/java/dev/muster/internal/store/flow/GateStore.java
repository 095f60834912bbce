package dev.muster.internal.store.flow;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Lets the held tasks of a step go, or ends them, by what has become of their namesakes. */
public record GateStore(Sql sql) {
  /** With more endings than this to hear of, the leader looks through the held tasks instead. */
  public static final int MAX_ENDINGS = 50_000;

  /** The most tasks that one write decides. */
  public static final int BATCH = 2_000;

  // It resumes from a snapshot, as a node's poll does.
  private static final String ENDED =
      """
      WITH spans AS MATERIALIZED (SELECT * FROM muster_committed_since(:since::pg_snapshot))
      SELECT 0 AS run_id, pg_current_snapshot()::text AS name, false AS plan
      UNION ALL
      (SELECT t.* FROM spans, LATERAL (
         SELECT run_id, name, kind = 'plan' FROM muster_tasks
         WHERE linked AND state IN ('succeeded', 'failed', 'cancelled') AND arrived BETWEEN low AND high OFFSET 0) t
       LIMIT :most)""";

  // A handler may add a name that its run has already, so there can be several namesakes.
  private static final String DECIDE =
      """
      WITH run AS MATERIALIZED (SELECT FROM muster_runs WHERE id = :run AND state = 'running' AND retries = :retries),
      stretch AS MATERIALIZED (
        SELECT ctid AS place, id, name, state, due_at FROM muster_tasks WHERE run_id = :run AND id > :after ORDER BY id LIMIT :rows),
      held AS MATERIALIZED (
        SELECT place, name FROM (
          SELECT place, name, state, due_at FROM stretch
          UNION ALL
          SELECT t.* FROM unnest(:names) n (name), LATERAL (
            SELECT ctid, name, state, due_at FROM muster_tasks
            WHERE run_id + 0 = :run AND name COLLATE "C" = n.name AND linked IS NOT NULL OFFSET 0) t) t
        WHERE state = 'waiting' AND due_at = muster_held() AND EXISTS (SELECT FROM run)),
      needs AS MATERIALIZED (SELECT * FROM unnest(:needRuns, :needSteps, :over::boolean[], :whole::boolean[]) n (run, step, over, whole)),
      verdicts AS MATERIALIZED ( -- 0 failed, 1 did not run, 2 is lacking, 3 is yet to end, 4 succeeded
        SELECT h.*, worst.* FROM held h, LATERAL (
          SELECT n.step, CASE WHEN s.rank IS NULL THEN CASE WHEN NOT n.over THEN 3 WHEN n.whole THEN 2 ELSE 1 END
                              WHEN s.rank = 3 AND n.over THEN 1 ELSE s.rank END AS rank
          FROM needs n, LATERAL (
            SELECT min(CASE state WHEN 'failed' THEN 0 WHEN 'cancelled' THEN 1 WHEN 'succeeded' THEN 4 ELSE 3 END) AS rank
            FROM muster_tasks WHERE run_id + 0 = n.run AND name COLLATE "C" = h.name AND linked IS NOT NULL AND kind = 'work') s
          ORDER BY 2 LIMIT 1) worst
        WHERE worst.rank <> 3),
      decided AS (
        UPDATE muster_tasks t
        SET state = CASE v.rank WHEN 4 THEN 'waiting' WHEN 2 THEN 'failed' ELSE 'cancelled' END,
            due_at = NULL, arrived = pg_current_xact_id(), finished_at = CASE WHEN v.rank < 4 THEN now() END,
            error = CASE WHEN v.rank = 4 THEN t.error
                         WHEN v.rank = 2 THEN format('step ''%s'' has no task named ''%s'', which this one needs', v.step, v.name)
                         ELSE :blocked || format('it waited for task ''%s'' of step ''%s'', which %s', v.name, v.step,
                                                 CASE v.rank WHEN 0 THEN 'failed' ELSE 'did not run' END) END
        FROM verdicts v WHERE t.ctid = v.place
        RETURNING v.rank)
      SELECT (SELECT max(id) FROM stretch HAVING count(*) = :rows) AS resume_after, bool_or(rank < 4) AS ended_some,
             CASE WHEN bool_or(rank = 4) THEN pg_notify(:channel, 'work')::text END
      FROM decided""";

  /** A task of a followed step, or a deferred plan of a gated one, that has ended. */
  public record Ended(long runId, String name, boolean plan) {}

  /** What has ended since a snapshot, and the snapshot to resume from. */
  public record Endings(String snapshot, List<Ended> tasks) {}

  /**
   * A step whose tasks are waited for.
   *
   * @param over whether its run has closed
   * @param whole whether it was left to run to its end, so that a name which it lacks is lacking
   */
  public record Earlier(long run, String step, boolean over, boolean whole) {}

  /** A step's open run whose tasks wait for their namesakes. */
  public record Gated(long run, int retries, List<Earlier> needs) {}

  /**
   * What a write did. A look through the run goes on after {@code resumeAfter}, if there is one.
   */
  public record Decided(Optional<Long> resumeAfter, boolean endedSome) {}

  /** Without a snapshot, it finds no tasks. */
  public Endings ended(@Nullable String since) {
    List<Ended> rows =
        sql.statement(ENDED)
            .bind("since", since)
            .bind("most", MAX_ENDINGS)
            .readByIndex(row -> new Ended(row.getLong(1), row.getString(2), row.getBoolean(3)));
    return new Endings(
        rows.stream().filter(row -> row.runId() == 0).findFirst().orElseThrow().name(),
        rows.stream().filter(row -> row.runId() != 0).toList());
  }

  /** Decides the held tasks with these names. Empty if the term is over. */
  public Optional<Decided> decide(long term, Gated run, Collection<String> names) {
    return decide(term, run, names, 0, 0);
  }

  /** Decides the held tasks in the stretch after that id. Empty if the term is over. */
  public Optional<Decided> decideAfter(long term, Gated run, long after) {
    return decide(term, run, List.of(), after, BATCH);
  }

  private Optional<Decided> decide(
      long term, Gated run, Collection<String> names, long after, int rows) {
    return sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, DECIDE)
        .bind("term", term)
        .bind("run", run.run())
        .bind("retries", run.retries())
        .bind("names", names.toArray(String[]::new))
        .bind("after", after)
        .bind("rows", rows)
        .bind("blocked", StepRow.BLOCKED)
        .bind("needRuns", Columns.longs(run.needs(), Earlier::run))
        .bind("needSteps", Columns.strings(run.needs(), Earlier::step))
        .bind("over", Columns.strings(run.needs(), Earlier::over))
        .bind("whole", Columns.strings(run.needs(), Earlier::whole))
        .writeIfOwner(Rows.of(Decided.class))
        .map(found -> found.get(0));
  }
}
