package dev.muster.internal.store.cluster;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What callers' transactions leave for the leader: a queue to make known, or a run to cancel. */
public record RequestStore(Sql sql) {
  private static final String ASK_TO_CANCEL =
      """
      WITH run AS (SELECT id, job FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND finished_at IS NULL),
      recorded AS (
        INSERT INTO muster_changes (scheduler, action, job, run_id, actor, via)
        SELECT :scheduler, 'cancelled', job, id, coalesce(:actor, session_user), :via FROM run)
      INSERT INTO muster_requests (scheduler, run_id) SELECT :scheduler, id FROM run
      RETURNING pg_current_xact_id()::text""";

  private static final String PENDING =
      "SELECT id, run_id, queue FROM muster_requests WHERE scheduler = :scheduler ORDER BY run_id LIMIT 100";

  private static final String DONE = "DELETE FROM muster_requests WHERE id = ANY (:ids)";

  /** Without a queue, it asks to cancel the run. */
  public record Request(long id, long runId, Optional<String> queue) {}

  /** Bare. Returns the caller's transaction, or nothing unless the run is open. */
  public Optional<String> askToCancel(long run, @Nullable String actor, String via) {
    return sql.statement(ASK_TO_CANCEL)
        .bind("actor", actor)
        .bind("via", via)
        .bind("run", run)
        .readFirst(row -> row.getString(1));
  }

  public List<Request> pending() {
    return sql.statement(PENDING).readByIndex(Rows.of(Request.class));
  }

  public void done(List<Request> requests) {
    sql.statement(SqlCall.BY_INDEX, DONE).bind("ids", Columns.longs(requests, Request::id)).write();
  }
}
