package dev.muster.internal.store.cluster;

import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Writes the history of controls. Each method gives the {@link Sql} on which a store makes the
 * change, and the entry commits with it. There is an entry only if the transaction wrote the row
 * that the entry is about, so a refused control leaves none.
 *
 * @param actor who acts, or null for the database's role
 * @param via the way in, such as the dashboard
 */
public record HistoryStore(Sql sql, @Nullable String actor, String via) {
  private static final String OF_JOB =
      """
      INSERT INTO muster_changes (scheduler, action, job, actor, via, detail)
      SELECT scheduler, :action, name, coalesce(:actor, session_user), :via, :detail FROM muster_jobs
      WHERE scheduler = :scheduler AND name = :subjectJob AND (xmin = pg_current_xact_id()::xid OR :elsewhere)""";

  private static final String OF_RUN =
      """
      INSERT INTO muster_changes (scheduler, action, job, run_id, actor, via, detail)
      SELECT scheduler, :action, job, id, coalesce(:actor, session_user), :via, :detail FROM muster_runs
      WHERE scheduler = :scheduler AND id = :subjectRun AND (xmin = pg_current_xact_id()::xid OR :elsewhere)
        AND current_setting('muster.unchanged', true) IS DISTINCT FROM 'true'""";

  private static final String OF_NEW_RUN =
      """
      INSERT INTO muster_changes (scheduler, action, job, run_id, actor, via, detail)
      SELECT scheduler, :action, job, id, coalesce(:actor, session_user), :via, :detail FROM muster_runs
      WHERE scheduler = :scheduler AND job = :subjectJob AND finished_at IS NULL AND uuid = :uuid""";

  private static final String OF_NODE =
      """
      INSERT INTO muster_changes (scheduler, action, node, actor, via, detail)
      SELECT scheduler, :action, name, coalesce(:actor, session_user), :via, :detail FROM muster_members
      WHERE scheduler = :scheduler AND name = :subjectNode AND xmin = pg_current_xact_id()::xid""";

  private static final String OF_CALENDAR =
      """
      INSERT INTO muster_changes (scheduler, action, actor, via, detail)
      SELECT scheduler, :action, coalesce(:actor, session_user), :via, :detail FROM muster_calendars
      WHERE scheduler = :scheduler AND name = :subjectCalendar AND xmin = pg_current_xact_id()::xid""";

  private static final String NOTE_CALENDAR =
      """
      SELECT set_config('muster.had_calendar', count(*)::text, true) FROM muster_calendars
      WHERE scheduler = :scheduler AND name = :subjectCalendar""";

  private static final String OF_REMOVED_CALENDAR =
      """
      INSERT INTO muster_changes (scheduler, action, actor, via, detail)
      SELECT :scheduler, :action, coalesce(:actor, session_user), :via, :detail
      WHERE current_setting('muster.had_calendar') = '1'
        AND NOT EXISTS (SELECT FROM muster_calendars WHERE scheduler = :scheduler AND name = :subjectCalendar)""";

  // A retry resets tasks before it reopens their run, so this also sees the run while it is closed.
  // A repair, which has no action here, makes even a good run look failed for that time.
  private static final String RESTS =
      """
      INSERT INTO muster_rests AS i (run_id, idle_since, failed_at)
      SELECT r.id, CASE WHEN r.held THEN coalesce(r.finished_at, now()) END,
             CASE WHEN :action = '' OR r.state = 'succeeded' THEN NULL WHEN r.state = 'failed' THEN r.finished_at
                  ELSE (SELECT failed_at FROM muster_rests WHERE run_id = r.id) END
      FROM (SELECT r.id, r.state, r.finished_at, r.paused OR j.paused OR r.finished_at IS NOT NULL AS held
            FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job
            WHERE r.scheduler = :scheduler AND r.started_at IS NOT NULL AND NOT r.pruning
              AND r.id = ANY (ARRAY(SELECT :subjectRun UNION ALL SELECT id FROM muster_runs
                                    WHERE scheduler = :scheduler AND job = :subjectJob AND finished_at IS NULL))) r
      WHERE r.held <> EXISTS (SELECT FROM muster_rests WHERE run_id = r.id AND idle_since IS NOT NULL)
      ON CONFLICT (run_id) DO UPDATE
      SET idle = i.idle + greatest(now() - i.idle_since, '0'), idle_since = excluded.idle_since, failed_at = excluded.failed_at,
          resumed_at = CASE WHEN excluded.idle_since IS NULL THEN now() ELSE i.resumed_at END""";

  // Ids rise with time, so the oldest entries are the only ones to look at.
  private static final String PRUNE =
      """
      DELETE FROM muster_changes WHERE scheduler = :scheduler AND at < least(now(), :latest) - :age::interval
        AND id = ANY (ARRAY(SELECT id FROM muster_changes WHERE scheduler = :scheduler ORDER BY id LIMIT 1000))""";

  private static final Duration SHORTEST_MEMORY = Duration.ofDays(90);

  /** For the application's own calls. */
  public HistoryStore(Sql sql) {
    this(sql, null, "application");
  }

  /** For a change to the job's row. It also notes which of the job's runs rest or resume. */
  public Sql ofJob(String action, String job) {
    return recording(action, null, call -> call.then(OF_JOB, RESTS).bind("subjectJob", job));
  }

  /** For a change to the run's row. It also notes whether the run rests or resumes. */
  public Sql ofRun(String action, long run) {
    return recording(action, null, call -> call.then(OF_RUN, RESTS).bind("subjectRun", run));
  }

  /** For the reopening of a run whose repair is on record already. It notes only the rest. */
  public Sql ofRest(long run) {
    return recording("", null, call -> call.then(RESTS).bind("subjectRun", run));
  }

  /** For a change that is stored apart from its job's row, and is made if the job exists. */
  public Sql aboutJob(String action, String job, String detail) {
    return recording(
        action, detail, call -> call.then(OF_JOB).bind("subjectJob", job).bind("elsewhere", true));
  }

  /** For a change that is stored apart from its run's row, and is made if the run exists. */
  public Sql aboutRun(String action, long run, String detail) {
    return recording(
        action, detail, call -> call.then(OF_RUN).bind("subjectRun", run).bind("elsewhere", true));
  }

  public Sql ofEditedJob(String job, String detail) {
    return recording("edited", detail, call -> call.then(OF_JOB).bind("subjectJob", job));
  }

  public Sql ofEditedCalendar(String name) {
    return recording(
        "edited", "calendar " + name, call -> call.then(OF_CALENDAR).bind("subjectCalendar", name));
  }

  public Sql ofRemovedCalendar(String name) {
    return recording(
        "removed",
        "calendar " + name,
        call -> call.first(NOTE_CALENDAR).then(OF_REMOVED_CALENDAR).bind("subjectCalendar", name));
  }

  public Sql ofNode(String action, String node) {
    return recording(action, null, call -> call.then(OF_NODE).bind("subjectNode", node));
  }

  /** An application may trigger all day, so only a named actor's triggers are kept. */
  public Sql ofTrigger(String job) {
    return actor == null
        ? sql
        : recording("triggered", null, call -> call.then(OF_NEW_RUN).bind("subjectJob", job));
  }

  /** Deletes some entries that are older than both the retention and 90 days. */
  public void prune(Duration retention) {
    sql.statement(PRUNE)
        .bind("latest", Instant.now())
        .bind("age", Collections.max(List.of(retention, SHORTEST_MEMORY)))
        .write();
  }

  private Sql recording(String action, @Nullable String detail, Consumer<SqlCall> subject) {
    return sql.endingWritesWith(
        call ->
            subject.accept(
                call.bind("action", action)
                    .bind("actor", actor)
                    .bind("via", via)
                    .bind("detail", detail)
                    .bind("elsewhere", false)
                    .bind("subjectJob", "")
                    .bind("subjectRun", 0L)));
  }
}
