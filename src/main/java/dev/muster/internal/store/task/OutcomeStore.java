package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.job.MusterException;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Records how attempts ended, many at a time. An outcome from a former owner changes nothing. */
public record OutcomeStore(Sql sql) {
  private static final String SUCCEED =
      """
      WITH done AS (
        UPDATE muster_tasks t SET state = 'succeeded', owner_id = NULL, finished_at = now(), error = NULL,
          result = c.result, arrived = CASE WHEN t.linked THEN pg_current_xact_id() END
        FROM unnest(:runs, :tasks, :tokens, :results) WITH ORDINALITY c (run_id, id, token, result, n),
             LATERAL (SELECT ctid AS place FROM muster_tasks WHERE run_id = c.run_id AND id = c.id OFFSET 0) found
        WHERE t.ctid = found.place AND t.token = c.token AND t.owner_id IS NOT NULL
        RETURNING c.n, t.linked)
      SELECT array_agg(n::integer), CASE WHEN bool_or(linked) THEN pg_notify(:channel, 'duty')::text END FROM done""";

  private static final String SUCCEED_WITH_PROGRESS =
      """
      WITH done AS (
        UPDATE muster_tasks t SET state = 'succeeded', owner_id = NULL, finished_at = now(), error = NULL,
          result = c.result, arrived = CASE WHEN t.linked THEN pg_current_xact_id() END
        FROM unnest(:runs, :tasks, :tokens, :done, :total, :results) WITH ORDINALITY c (run_id, id, token, done, total, result, n),
             LATERAL (SELECT ctid AS place FROM muster_tasks WHERE run_id = c.run_id AND id = c.id OFFSET 0) found
        WHERE t.ctid = found.place AND t.token = c.token AND t.owner_id IS NOT NULL
        RETURNING c.*, t.linked, t.token = 1 AND t.database_name IS NULL AS unreported),
      first AS ( -- an upsert costs twice as much, and only an earlier attempt or a sweep's plan can have left a row
        INSERT INTO muster_reports (run_id, task_id, token, done, total)
        SELECT run_id, id, token, done, total FROM done WHERE done >= 0 AND unreported),
      later AS (
        INSERT INTO muster_reports (run_id, task_id, token, done, total)
        SELECT run_id, id, token, done, total FROM done WHERE done >= 0 AND NOT unreported
        ON CONFLICT (run_id, task_id) DO UPDATE
        SET token = excluded.token, reported_at = now(), done = excluded.done, total = excluded.total)
      SELECT array_agg(n::integer), CASE WHEN bool_or(linked) THEN pg_notify(:channel, 'duty')::text END FROM done""";

  private static final String END =
      """
      WITH ended AS (
        UPDATE muster_tasks t
        SET state = c.state, owner_id = NULL, arrived = pg_current_xact_id(),
            due_at = coalesce(c.due_at::timestamptz, now() + c.delay::interval),
            failures = t.failures + (c.outcome IS NOT DISTINCT FROM 'failed')::integer,
            losses = t.losses + (c.outcome IS NOT DISTINCT FROM 'lost')::integer,
            finished_at = CASE WHEN c.state <> 'waiting' THEN now() END, error = coalesce(c.error, t.error)
        FROM unnest(:runs, :tasks, :tokens, :states, :outcomes, :dueAts, :delays, :errors, :traces)
               WITH ORDINALITY c (run_id, id, token, state, outcome, due_at, delay, error, trace, n),
             LATERAL (SELECT ctid AS place FROM muster_tasks WHERE run_id = c.run_id AND id = c.id OFFSET 0) found
        WHERE t.ctid = found.place AND t.token = c.token AND t.owner_id IS NOT NULL
        RETURNING c.*, t.node, t.claimed_at, t.state = 'waiting' AND t.due_at <= now() AS due,
                  t.linked AND t.state <> 'waiting' AS awaited),
      recorded AS (
        INSERT INTO muster_attempts (run_id, task_id, token, node, outcome, started_at, error, stack_trace)
        SELECT run_id, id, token, node, outcome, claimed_at, error, trace FROM ended WHERE outcome IS NOT NULL)
      SELECT array_agg(n::integer), CASE WHEN bool_or(due) THEN pg_notify(:channel, 'work')::text END,
             CASE WHEN bool_or(awaited) THEN pg_notify(:channel, 'duty')::text END FROM ended""";

  /**
   * Completes the tasks, with their results. Says, for each, whether the claim was still current.
   */
  public boolean[] succeed(List<ClaimKey> keys, String... results) {
    return recorded(
        ClaimKey.bindAll(sql.statement(SqlCall.BY_INDEX, SUCCEED), keys, key -> key)
            .bind("results", results),
        keys.size());
  }

  /** As {@link #succeed}, with each task's only report. One with nothing done is left out. */
  public boolean[] succeedWith(List<ReportStore.Report> reports, String... results) {
    SqlCall call = sql.statement(SqlCall.BY_INDEX, SUCCEED_WITH_PROGRESS);
    return recorded(
        ClaimKey.bindAll(call, reports, ReportStore.Report::key)
            .bind("results", results)
            .bind("done", Columns.longs(reports, ReportStore.Report::done))
            .bind("total", Columns.longs(reports, ReportStore.Report::total)),
        reports.size());
  }

  /** Records outcomes other than success. Says, for each, whether the claim was still current. */
  public boolean[] end(List<ClaimKey> keys, List<Outcome> outcomes) {
    try {
      return end(keys, outcomes, text -> text);
    } catch (MusterException e) {
      if (!Errors.sqlState(e).startsWith(SqlStates.DATA_CLASS)) {
        throw e;
      }
      // An error's text does not fit the database's encoding, and matters less than the outcome.
      return end(keys, outcomes, text -> text.replaceAll("[^\\n\\t -~]", "?"));
    }
  }

  private boolean[] end(
      List<ClaimKey> keys, List<Outcome> outcomes, UnaryOperator<String> storable) {
    return recorded(
        ClaimKey.bindAll(sql.statement(SqlCall.BY_INDEX, END), keys, key -> key)
            .bind("states", Columns.strings(outcomes, OutcomeStore::state))
            .bind("outcomes", Columns.strings(outcomes, OutcomeStore::attempt))
            .bind(
                "dueAts",
                Columns.strings(
                    outcomes,
                    o -> o instanceof Outcome.Suspended s ? s.until().orElse(null) : null))
            .bind("delays", Columns.strings(outcomes, o -> Columns.interval(o.delay())))
            .bind("errors", causes(outcomes, cause -> storable.apply(cause.summary())))
            .bind("traces", causes(outcomes, cause -> storable.apply(cause.trace()))),
        keys.size());
  }

  private static String[] causes(List<Outcome> outcomes, Function<Outcome.Cause, String> text) {
    return Columns.strings(outcomes, o -> o.cause() == null ? null : text.apply(o.cause()));
  }

  private static String state(Outcome outcome) {
    return switch (outcome.event()) {
      case SUCCEEDED, FAILED, CANCELLED -> Columns.word(outcome.event());
      default -> "waiting";
    };
  }

  /** An attempt is recorded under its outcome's name. */
  private static @Nullable String attempt(Outcome outcome) {
    return outcome instanceof Outcome.Released released && !released.started()
        ? null
        : outcome.getClass().getSimpleName().toLowerCase(Locale.ROOT);
  }

  private static boolean[] recorded(SqlCall call, int size) {
    boolean[] recorded = new boolean[size];
    for (Integer[] positions :
        call.write(
            row ->
                row.getArray(1) == null
                    ? new Integer[0]
                    : (Integer[]) row.getArray(1).getArray())) {
      for (int position : positions) {
        recorded[position - 1] = true;
      }
    }
    return recorded;
  }
}
