package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.text.Texts;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Claims the tasks of a job without limits. {@link LimitStore} has the claim for one with. */
public record ClaimStore(Sql sql) {
  /** Tasks with a due time, such as retries, come first; then fresh ones, from after the cursor. */
  private static final String CLAIM =
      """
      WITH member AS MATERIALIZED (
        SELECT name AS node, clock_timestamp() AS at FROM muster_members WHERE id = :member AND state <> 'draining'
        FOR KEY SHARE),
      run AS MATERIALIZED (
        SELECT q.*, r.planned
        FROM unnest(:runs, :cursors, :dueFroms::timestamptz[], :sizes) q (id, cursor, due_from, size), LATERAL (
          SELECT r.planned FROM muster_runs r
          WHERE r.id = q.id AND r.state IN ('planning', 'running') AND r.stopping_since IS NULL AND NOT r.paused
            AND (r.outcome IS NOT NULL OR NOT (SELECT paused FROM muster_jobs WHERE scheduler = r.scheduler AND name = r.job))
          OFFSET 0) r
        WHERE EXISTS (SELECT FROM member)),
      due AS MATERIALIZED (
        SELECT t.* FROM run, LATERAL (
          SELECT ctid AS place, run_id, id, losses FROM muster_tasks
          WHERE run_id + 0 = run.id AND state = 'waiting' AND due_at BETWEEN run.due_from AND now() AND group_name IS NULL
            AND (losses < 2 OR :takeTwiceLost)
          ORDER BY due_at LIMIT run.size FOR NO KEY UPDATE SKIP LOCKED) t),
      admitted AS MATERIALIZED ( -- a task once lost needs a free thread, and one twice lost goes alone
        SELECT place FROM (
          SELECT place, losses, count(*) FILTER (WHERE losses > 0) OVER w AS lost, count(*) FILTER (WHERE losses > 1) OVER w AS twice
          FROM due WINDOW w AS (ORDER BY id)) d
        WHERE losses = 0 OR (lost <= :freeThreads AND (losses = 1 OR twice = 1))),
      fresh AS MATERIALIZED (
        SELECT t.* FROM run, LATERAL (
          SELECT ctid AS place FROM muster_tasks
          WHERE run_id + 0 = run.id AND id > run.cursor AND state = 'waiting' AND due_at IS NULL AND group_name IS NULL
          ORDER BY id LIMIT (SELECT run.size - count(*) FROM due WHERE run_id = run.id) FOR NO KEY UPDATE SKIP LOCKED) t
        WHERE run.planned AND (SELECT count(*) FROM due) = (SELECT count(*) FROM admitted))
      UPDATE muster_tasks SET state = 'running', owner_id = :member, node = (SELECT node FROM member), token = token + 1,
        claimed_at = (SELECT at FROM member), heartbeat_at = (SELECT at FROM member)
      WHERE ctid = ANY (ARRAY(SELECT place FROM admitted UNION ALL SELECT place FROM fresh))
      RETURNING run_id, id, token, failures, losses, due_at IS NULL, nullif(kind, 'work'), name, database_name, schema_name,
        table_name, quoted_name, CASE WHEN octet_length(payload) <= 200 THEN payload END, payload IS NOT NULL,
        (extract(epoch FROM fire_at) * 1000000)::bigint, group_name, keyed""";

  private static final String PAYLOAD =
      "SELECT payload FROM muster_tasks WHERE run_id = :run AND id = :task";

  private static final String PAYLOADS =
      """
      SELECT c.id, t.payload FROM unnest(:runs, :tasks) c (run_id, id), LATERAL (
        SELECT payload FROM muster_tasks WHERE run_id = c.run_id AND id = c.id AND octet_length(payload) <= 16384 OFFSET 0) t""";

  private static final String HOLDS =
      "SELECT 1 FROM muster_tasks WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL";

  /**
   * What to claim from one run.
   *
   * @param cursor fresh tasks are taken from after this id
   * @param dueFrom tasks with a due time are taken from this time on; null to take none
   */
  public record Request(long run, long cursor, @Nullable Instant dueFrom, int size) {}

  /** What the node can do about tasks that have lost an owner. */
  public record Admits(int freeThreads, boolean twiceLost) {
    SqlCall bindTo(SqlCall call) {
      return call.bind("freeThreads", freeThreads).bind("takeTwiceLost", twiceLost);
    }
  }

  /** What a queue's task has beyond a run's. */
  public record Queued(Instant fireTime, @Nullable String group, boolean keyed) {}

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
      boolean hasPayload,
      @Nullable Queued queued) {
    /** Its group, which is its database if it was given none. */
    public @Nullable String line() {
      return queued != null ? queued.group() : database;
    }

    /** Whether other tasks of its queue may be waiting for it. */
    public boolean isGrouped() {
      return queued != null && queued.group() != null;
    }

    Claimed with(String payload) {
      return new Claimed(
          key,
          failures,
          losses,
          fresh,
          kind,
          name,
          database,
          schema,
          table,
          quotedTable,
          payload,
          true,
          queued);
    }

    /** Roughly what this row took in the reply. */
    public int bytes() {
      return 90
          + name.length()
          + 2 * length(quotedTable)
          + length(line())
          + Math.min(200, length(smallPayload));
    }

    private static int length(@Nullable String text) {
      return text == null ? 0 : text.length();
    }

    @Override
    public String toString() {
      return Texts.quote(name); // never the payload
    }
  }

  public List<Claimed> claim(long member, List<Request> requests, Admits admits) {
    return admits
        .bindTo(sql.statement(SqlCall.BY_INDEX, CLAIM))
        .bind("member", member)
        .bind("runs", Columns.longs(requests, Request::run))
        .bind("cursors", Columns.longs(requests, Request::cursor))
        .bind("dueFroms", Columns.strings(requests, Request::dueFrom))
        .bind("sizes", Columns.longs(requests, Request::size))
        .write(ClaimStore::claimed);
  }

  static Claimed claimed(ResultSet row) throws SQLException {
    return new Claimed(
        new ClaimKey(row.getLong(1), row.getLong(2), row.getLong(3)),
        row.getInt(4),
        row.getInt(5),
        row.getBoolean(6),
        kind(row.getString(7)),
        row.getString(8),
        row.getString(9),
        row.getString(10),
        row.getString(11),
        row.getString(12),
        row.getString(13),
        row.getBoolean(14),
        row.getObject(15) == null
            ? null
            : new Queued(
                Instant.EPOCH.plus(row.getLong(15), ChronoUnit.MICROS),
                row.getString(16),
                row.getBoolean(17)));
  }

  /** A queue's handler always reads its payload, so those of middling size are fetched together. */
  public List<Claimed> withPayloads(List<Claimed> tasks) {
    List<Claimed> lacking =
        tasks.stream()
            .filter(task -> task.queued() != null && task.smallPayload() == null)
            .toList();
    if (lacking.size() < 2) {
      return tasks;
    }
    Map<Long, String> found = new HashMap<>();
    ClaimKey.bindAll(sql.statement(PAYLOADS), lacking, Claimed::key)
        .readByIndex(row -> found.put(row.getLong(1), row.getString(2)) == null);
    return tasks.stream()
        .map(task -> Optional.ofNullable(found.get(task.key().id())).map(task::with).orElse(task))
        .toList();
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
