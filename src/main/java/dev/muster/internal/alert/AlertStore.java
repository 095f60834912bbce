package dev.muster.internal.alert;

import dev.muster.internal.admin.AlertRule;
import dev.muster.internal.admin.ProblemView;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The alerts' state and rules, and the two reads that only a check needs. */
record AlertStore(Sql sql) {
  private static final String CREATE =
      "INSERT INTO muster_alert_states (scheduler) VALUES (:scheduler) ON CONFLICT DO NOTHING";
  private static final String LOCK =
      "SELECT FROM muster_alert_states WHERE scheduler = :scheduler FOR UPDATE";
  private static final String CLEAR_RULES =
      "DELETE FROM muster_alert_rules WHERE scheduler = :scheduler";

  private static final String PUT_RULES =
      """
      INSERT INTO muster_alert_rules SELECT :scheduler, job, kind, allowed::interval
      FROM unnest(:jobs, :kinds, :allowed) r (job, kind, allowed)""";

  private static final String UNKNOWN_JOBS =
      """
      SELECT DISTINCT job FROM muster_alert_rules r WHERE scheduler = :scheduler AND job <> ''
        AND NOT EXISTS (SELECT FROM muster_jobs WHERE scheduler = :scheduler AND name = r.job)""";

  // A check that seems to lie ahead was made before the clock was set back.
  private static final String DUE =
      """
      SELECT now() AS now, version, least(checked_at, now()) AS checked_at, open FROM muster_alert_states
      WHERE scheduler = :scheduler AND (checked_at BETWEEN now() - :period::interval AND now()) IS NOT TRUE""";

  // A run's end is dated at the start of its transaction, so the search reaches back a little.
  private static final String FAILED_SINCE =
      """
      SELECT r.*, %s AS error
      FROM (SELECT DISTINCT ON (job) id, job, number, graph, cancelled_tasks, reason, finished_at,
                   CASE WHEN graph IS NULL THEN failed_tasks END AS failed_tasks FROM muster_runs
            WHERE scheduler = :scheduler AND finished_at > :since - :slack::interval AND finished_at <= now() AND state = 'failed'
            ORDER BY job, finished_at DESC) r"""
          .formatted(ProblemView.ERROR);

  // A scheduled job's repair dates its last success at the fire time, so runs' own ends count too.
  private static final String UNMENDED =
      """
      SELECT p.place FROM unnest(:jobs, :kinds, :runs, :times) WITH ORDINALITY p (job, kind, run, at, place)
        JOIN muster_jobs j ON j.scheduler = :scheduler AND j.name = p.job
      WHERE NOT j.removed AND CASE
        WHEN p.kind <> 'failed' THEN j.paused OR EXISTS (SELECT FROM muster_runs WHERE id = p.run AND paused AND finished_at IS NULL)
        ELSE NOT muster_is_queue(j.policies) AND (greatest(j.last_success_at,
          (SELECT finished_at FROM muster_runs WHERE id = p.run AND state = 'succeeded'),
          (SELECT finished_at FROM muster_runs WHERE scheduler = :scheduler AND job BETWEEN j.name AND j.name AND state = 'succeeded'
             AND number IS NOT NULL ORDER BY job DESC, number DESC LIMIT 1)) > to_timestamp(p.at / 1000.0)) IS NOT TRUE END""";

  // A node that freezes before its commit must not keep the row from the others.
  private static final String BOUND =
      "SELECT set_config('idle_in_transaction_session_timeout', '10s', true)";

  private static final String SAVE =
      """
      UPDATE muster_alert_states SET version = version + 1, checked_at = :now, open = coalesce(:open, open)
      WHERE scheduler = :scheduler AND version = :version RETURNING version""";

  record State(Instant now, long version, Instant checkedAt, String open) {}

  record Failure(
      long id,
      String job,
      long number,
      long failedTasks,
      Instant finishedAt,
      Optional<String> error) {}

  /** Returns the jobs that the rules name and the cluster does not have. */
  List<String> begin(List<AlertRule> rules) {
    return sql.statement(CREATE, LOCK, CLEAR_RULES, PUT_RULES, UNKNOWN_JOBS)
        .bind("jobs", Columns.strings(rules, AlertRule::job))
        .bind("kinds", Columns.strings(rules, rule -> Columns.word(rule.kind())))
        .bind(
            "allowed",
            Columns.strings(rules, rule -> rule.allowed().map(Columns::interval).orElse(null)))
        .write(row -> row.getString(1));
  }

  /** Empty if some node has checked within the period. */
  Optional<State> due(Duration period) {
    return sql.statement(DUE).bind("period", period).readFirst(Rows.of(State.class));
  }

  /** Each job's latest. */
  List<Failure> failedSince(Instant since, Duration slack) {
    return sql.statement(FAILED_SINCE)
        .bind("since", since)
        .bind("slack", slack)
        .readByIndex(Rows.of(Failure.class));
  }

  /**
   * Those that are not over even if they are out of sight: a failure with no success since, and
   * whatever a pause hides.
   */
  Set<OpenProblems.Open> unmended(List<OpenProblems.Open> problems) {
    return problems.isEmpty()
        ? Set.of()
        : Set.copyOf(
            sql.statement(UNMENDED)
                .bind("jobs", Columns.strings(problems, open -> open.notice().job()))
                .bind(
                    "kinds", Columns.strings(problems, open -> Columns.word(open.notice().kind())))
                .bind("runs", Columns.longs(problems, open -> open.notice().run()))
                .bind("times", Columns.longs(problems, OpenProblems.Open::failedAt))
                .readByIndex(row -> problems.get(row.getInt(1) - 1)));
  }

  void save(State checked, String open) {
    bind(sql.statement(SAVE), checked, open).write();
  }

  /**
   * Bare, in the transaction that also queues the news. False if another node's check came first.
   */
  boolean saveFirst(State checked, String open) {
    return bind(sql.statement(BOUND, SAVE), checked, open).read();
  }

  private static SqlCall bind(SqlCall call, State checked, String open) {
    return call.bind("now", checked.now())
        .bind("version", checked.version())
        .bind("open", open.equals(checked.open()) ? null : open);
  }
}
