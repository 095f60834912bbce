package dev.muster.internal.store.task;

import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.text.Texts;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Claims the tasks of a job without limits. {@link LimitStore} has the claim for one with. */
public record ClaimStore(Sql sql) {
  /** Tasks with a due time, such as retries, come first; then fresh ones, from after the cursor. */
  private static final String CLAIM =
      """
      WITH run AS MATERIALIZED (
        SELECT r.planned, m.name AS node, clock_timestamp() AS at
        FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job, muster_members m
        WHERE r.id = :run AND r.state IN ('planning', 'running') AND r.stopping_since IS NULL AND NOT r.paused
          AND (NOT j.paused OR r.outcome IS NOT NULL) AND m.id = :member AND m.state <> 'draining'
        FOR KEY SHARE OF m),
      due AS MATERIALIZED (
        SELECT ctid AS place, id, losses FROM muster_tasks
        WHERE EXISTS (SELECT FROM run) AND run_id + 0 = :run AND state = 'waiting' AND due_at <= now() AND :takeDue
          AND (losses < 2 OR :takeTwiceLost)
        ORDER BY due_at LIMIT :size FOR NO KEY UPDATE SKIP LOCKED),
      admitted AS MATERIALIZED ( -- a task once lost needs a free thread, and one twice lost goes alone
        SELECT place FROM (
          SELECT place, losses, count(*) FILTER (WHERE losses > 0) OVER w AS lost, count(*) FILTER (WHERE losses > 1) OVER w AS twice
          FROM due WINDOW w AS (ORDER BY id)) d
        WHERE losses = 0 OR (lost <= :freeThreads AND (losses = 1 OR twice = 1))),
      fresh AS MATERIALIZED (
        SELECT ctid AS place FROM muster_tasks
        WHERE (SELECT planned FROM run) AND run_id + 0 = :run AND id > :cursor AND state = 'waiting' AND due_at IS NULL
        ORDER BY id LIMIT (SELECT CASE WHEN count(*) = (SELECT count(*) FROM admitted) THEN :size - count(*) ELSE 0 END FROM due)
        FOR NO KEY UPDATE SKIP LOCKED)
      UPDATE muster_tasks SET state = 'running', owner_id = :member, node = (SELECT node FROM run), token = token + 1,
        claimed_at = (SELECT at FROM run), heartbeat_at = (SELECT at FROM run)
      WHERE ctid = ANY (ARRAY(SELECT place FROM admitted UNION ALL SELECT place FROM fresh))
      RETURNING id, token, failures, losses, due_at IS NULL, nullif(kind, 'work'), name, database_name, schema_name,
        table_name, quoted_name, CASE WHEN octet_length(payload) <= 200 THEN payload END, payload IS NOT NULL""";

  private static final String PAYLOAD =
      "SELECT payload FROM muster_tasks WHERE run_id = :run AND id = :task";

  private static final String HOLDS =
      "SELECT 1 FROM muster_tasks WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL";

  /**
   * What to claim.
   *
   * @param cursor fresh tasks are taken from after this id
   * @param takeDue false to take only tasks that have never been claimed
   */
  public record Request(
      long run, long cursor, int size, int freeThreads, boolean takeDue, boolean takeTwiceLost) {}

  /** A claimed task. A large payload is left behind, so that the claim's reply stays small. */
  public record Claimed(
      ClaimKey key,
      int failures,
      int losses,
      boolean fresh,
      TaskKind kind,
      String name,
      @Nullable String database,
      @Nullable String schema,
      @Nullable String table,
      @Nullable String quotedTable,
      @Nullable String smallPayload,
      boolean hasPayload) {
    /** Roughly what this row took in the reply. */
    public int bytes() {
      return 90 + name.length() + 2 * length(quotedTable) + length(database) + length(smallPayload);
    }

    private static int length(@Nullable String text) {
      return text == null ? 0 : text.length();
    }

    @Override
    public String toString() {
      return Texts.quote(name); // never the payload
    }
  }

  public List<Claimed> claim(long member, Request request) {
    return take(sql.statement(SqlCall.BY_INDEX, CLAIM), member, request);
  }

  static List<Claimed> take(SqlCall claim, long member, Request request) {
    return claim
        .bind("run", request.run())
        .bind("member", member)
        .bind("takeDue", request.takeDue())
        .bind("cursor", request.cursor())
        .bind("size", request.size())
        .bind("freeThreads", request.freeThreads())
        .bind("takeTwiceLost", request.takeTwiceLost())
        .write(
            row ->
                new Claimed(
                    new ClaimKey(request.run(), row.getLong(1), row.getLong(2)),
                    row.getInt(3),
                    row.getInt(4),
                    row.getBoolean(5),
                    kind(row.getString(6)),
                    row.getString(7),
                    row.getString(8),
                    row.getString(9),
                    row.getString(10),
                    row.getString(11),
                    row.getString(12),
                    row.getBoolean(13)));
  }

  public Optional<String> payload(ClaimKey key) {
    return key.bindTo(sql.statement(PAYLOAD)).readFirst(row -> row.getString(1));
  }

  /** Whether the claim is still the task's current one. */
  public boolean holds(ClaimKey key) {
    return key.bindTo(sql.statement(HOLDS)).read();
  }

  private static TaskKind kind(@Nullable String word) {
    return word == null ? TaskKind.WORK : TaskKind.valueOf(word.toUpperCase(Locale.ROOT));
  }
}
