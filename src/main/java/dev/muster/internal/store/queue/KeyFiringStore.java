package dev.muster.internal.store.queue;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns keys' firings into tasks. The leader reads due schedules without a lock. It then moves each
 * on, in the write that adds its tasks, if the row is still the version that it read and no caller
 * holds it. So a firing is enqueued once, and the leader waits for no one.
 */
public record KeyFiringStore(Sql sql) {
  /** The most schedules that one read returns. */
  public static final int BATCH = 4_000;

  private static final Instant LATEST = Instant.parse("9999-12-31T23:59:59Z");

  private static final String DUE =
      """
      WITH due AS (
        SELECT ctid::text AS place, xmin::text AS version, key, schedule, former, due_at, last_fire_at,
               CASE WHEN isfinite(next_at) THEN next_at END AS next_at, octet_length(payload) AS bytes
        FROM ((SELECT ctid, xmin, * FROM muster_schedules
               WHERE NOT :byKey AND run_id + 0 = :run AND NOT paused AND (due_at, key) > (:from, :after) AND due_at <= :now
               ORDER BY due_at, key LIMIT %s)
              UNION ALL
              SELECT s.* FROM unnest(:keys) k, LATERAL (
                SELECT ctid, xmin, * FROM muster_schedules WHERE run_id = :run AND key = k OFFSET 0) s
              WHERE NOT s.paused AND s.due_at <= :now) s),
      queue AS (
        SELECT j.name, j.policies ->> 'misfire' AS misfire, (j.policies ->> 'max_missed')::integer AS max_missed,
               j.overlap, j.max_waiting, (
                 SELECT due_at FROM muster_schedules
                 WHERE NOT :byKey AND run_id + 0 = :run AND NOT paused AND due_at > :now AND due_at < 'infinity'
                 ORDER BY due_at LIMIT 1) AS next_due
        FROM muster_jobs j WHERE j.scheduler = :scheduler AND j.name = (SELECT job FROM muster_runs WHERE id = :run))
      SELECT * FROM queue FULL JOIN due ON false ORDER BY due_at, key"""
          .formatted(BATCH);

  // A firing that gets no run is recorded as a cancelled task, with the reason.
  private static final String FIRE =
      """
      WITH held AS MATERIALIZED (
        SELECT c.*, s.place AS found, s.payload, open.first AS first_open,
               coalesce(s.group_name, CASE WHEN :overlap <> 'allow' OR c.catch_up THEN chr(1) || c.key END) AS group_name,
               CASE WHEN c.catch_up THEN NULL
                    WHEN :overlap = 'skip' AND open.tasks > 0 THEN 'the key''s last task was still waiting or running'
                    WHEN open.waiting >= :maxWaiting THEN 'too many of the key''s tasks were already waiting: ' || open.waiting END AS overlap
        FROM unnest(:keys, :places, :versions, :nexts, :dues, :lasts, :times, :catchUps::boolean[], :missedAts, :reasons)
               WITH ORDINALITY c (key, place, version, next, due, last, times, catch_up, missed_at, reason, number),
        LATERAL (SELECT ctid AS place, payload, group_name, task_floor FROM muster_schedules
                 WHERE ctid = c.place::tid AND xmin::text = c.version AND run_id - :run = 0 AND key || '' = c.key
                 FOR NO KEY UPDATE SKIP LOCKED) s,
        LATERAL (SELECT count(*) AS tasks, count(*) FILTER (WHERE state = 'waiting') AS waiting, min(id) AS first FROM muster_tasks
                 WHERE run_id + 0 = :run AND name = c.key AND keyed AND state IN ('waiting', 'running') AND fired
                   AND (CASE WHEN token = 0 AND fired IS NULL THEN 0 ELSE id END) >= s.task_floor) open),
      added AS (
        INSERT INTO muster_tasks (run_id, name, keyed, fired, group_name, payload, enqueued_at, fire_at, state, finished_at, error)
        SELECT :run, h.key, true, true, h.group_name, CASE WHEN f.reason IS NULL THEN h.payload END, now(), f.at,
               CASE WHEN f.reason IS NULL THEN 'waiting' ELSE 'cancelled' END, CASE WHEN f.reason IS NOT NULL THEN now() END,
               'skipped: ' || f.reason
        FROM held h, LATERAL (
          SELECT h.missed_at::timestamptz AS at, h.reason WHERE h.reason IS NOT NULL
          UNION ALL SELECT unnest(string_to_array(h.times, ','))::timestamptz, h.overlap) f
        ORDER BY f.at, h.number
        RETURNING id, name, error),
      moved AS (
        UPDATE muster_schedules s
        SET next_at = coalesce(h.next::timestamptz, s.next_at), former = CASE WHEN h.next IS NULL THEN s.former END,
            due_at = h.due::timestamptz, last_fire_at = coalesce(h.last::timestamptz, s.last_fire_at),
            written_at = greatest(s.written_at, now(), :now), changed = NULL,
            task_floor = coalesce(h.first_open, (SELECT min(id) FROM added), s.task_floor)
        FROM held h WHERE s.ctid = h.found)
      SELECT ARRAY(SELECT (n - 1)::text FROM (SELECT generate_series(1, :count) EXCEPT SELECT number FROM held) p (n)) AS passed_over,
             count(*) AS skipped, min(name) AS skipped_key,
             (SELECT pg_notify(:channel, 'work') FROM added WHERE error IS NULL LIMIT 1)
      FROM added WHERE error IS NOT NULL""";

  private static final String REWIND =
      """
      WITH rewound AS (
        UPDATE muster_schedules
        SET next_at = least(next_at, date_trunc('second', now()) + interval '1 second'), due_at = now(), written_at = now(),
            former = NULL, last_fire_at = CASE WHEN last_fire_at <= now() THEN last_fire_at END, changed = pg_current_xact_id()
        WHERE ctid = ANY (ARRAY(
          SELECT ctid FROM muster_schedules WHERE written_at > :bound AND scheduler = :scheduler
          ORDER BY written_at LIMIT %s FOR NO KEY UPDATE SKIP LOCKED))
        RETURNING 1)
      SELECT FROM rewound LIMIT 1"""
          .formatted(BATCH);

  /** A queue's policies, and when its first schedule that is not yet due will be. */
  public record Rules(
      String name,
      String misfire,
      int maxMissed,
      String overlap,
      int maxWaiting,
      Optional<Instant> nextDue) {}

  /**
   * A schedule that is due, without its payload.
   *
   * @param former for each replaced schedule that still owes firings: its text, first second and
   *     last second
   * @param bytes the payload's size
   */
  public record DueKey(
      String place,
      String version,
      String key,
      String schedule,
      List<String> former,
      Instant dueAt,
      Optional<Instant> nextAt,
      Optional<Instant> lastFireAt,
      int bytes) {}

  /** Due schedules of one queue, in the order in which they fell due. */
  public record Due(long run, Instant now, Rules rules, List<DueKey> keys) {}

  /**
   * A schedule's step forward.
   *
   * @param next where it owes fire times from afterwards, or null if it still owes some of these
   * @param due when to look at it again; empty for never
   * @param times the firings that get a task, oldest first
   * @param catchUp whether they are never skipped for overlap
   * @param missed stands for all that get none
   */
  public record Step(
      DueKey key,
      @Nullable String next,
      Optional<Instant> due,
      List<Instant> times,
      boolean catchUp,
      Optional<Missed> missed) {
    /** The same step for a key that stands where this one's does. */
    public Step of(DueKey other) {
      return new Step(other, next, due, times, catchUp, missed);
    }

    private @Nullable Instant last() {
      return Stream.concat(times.stream(), missed.map(Missed::time).stream())
          .max(Comparator.naturalOrder())
          .orElse(null);
    }
  }

  /** The latest of the firings that get no task, and why. */
  public record Missed(Instant time, String reason) {}

  /**
   * What a write did.
   *
   * @param passedOver the schedules that a caller held or had changed
   * @param skippedKey one of the keys whose firings were skipped
   */
  public record Fired(List<DueKey> passedOver, long skipped, @Nullable String skippedKey) {}

  /** A time as it is stored: {@code infinity} for none. */
  public static String text(Optional<Instant> time) {
    return time.filter(at -> !at.isAfter(LATEST)).map(Instant::toString).orElse("infinity");
  }

  /** The first schedules that are due, from past that due time and key. */
  public Due after(long run, Instant now, Instant from, String key) {
    return read(run, now, from, key, List.of());
  }

  /** Those of the keys' schedules that are due. */
  public Due among(long run, Instant now, List<String> keys) {
    return read(run, now, now, "", keys);
  }

  /** Empty if the term is over. */
  public Optional<Fired> fire(long term, Due due, List<Step> steps) {
    return sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, FIRE)
        .bind("term", term)
        .bind("run", due.run())
        .bind("now", due.now())
        .bind("overlap", due.rules().overlap())
        .bind("maxWaiting", due.rules().maxWaiting())
        .bind("count", steps.size())
        .bind("keys", Columns.strings(steps, step -> step.key().key()))
        .bind("places", Columns.strings(steps, step -> step.key().place()))
        .bind("versions", Columns.strings(steps, step -> step.key().version()))
        .bind("nexts", Columns.strings(steps, Step::next))
        .bind("dues", Columns.strings(steps, step -> text(step.due())))
        .bind("lasts", Columns.strings(steps, Step::last))
        .bind(
            "times",
            Columns.strings(
                steps, step -> String.join(",", Columns.strings(step.times(), time -> time))))
        .bind("catchUps", Columns.strings(steps, Step::catchUp))
        .bind(
            "missedAts",
            Columns.strings(steps, step -> step.missed().map(Missed::time).orElse(null)))
        .bind(
            "reasons",
            Columns.strings(steps, step -> step.missed().map(Missed::reason).orElse(null)))
        .writeIfOwner(
            row ->
                new Fired(
                    Columns.texts(row, "passed_over").stream()
                        .map(index -> steps.get(Integer.parseInt(index)).key())
                        .toList(),
                    row.getLong("skipped"),
                    row.getString("skipped_key")))
        .map(rows -> rows.get(0));
  }

  /**
   * Brings back to the present some of the schedules that were written by a clock that was past the
   * bound. False if there were none, or the term is over.
   */
  public boolean rewind(long term, Instant bound) {
    return sql.statement(SchedulerLock.TAKE_AS_LEADER, SqlCall.BY_INDEX, REWIND)
        .bind("term", term)
        .bind("bound", bound)
        .writeIfOwner(row -> true)
        .filter(rows -> !rows.isEmpty())
        .isPresent();
  }

  private Due read(long run, Instant now, Instant from, String after, List<String> keys) {
    List<Rules> rules = new ArrayList<>();
    List<DueKey> due = new ArrayList<>();
    SqlCall.Mapper<Rules> queueRow = Rows.of(Rules.class);
    SqlCall.Mapper<DueKey> keyRows = Rows.of(DueKey.class);
    sql.statement(DUE)
        .bind("run", run)
        .bind("now", now)
        .bind("from", from)
        .bind("after", after)
        .bind("byKey", !keys.isEmpty())
        .bind("keys", keys.toArray(String[]::new))
        .readByIndex(
            row ->
                row.getString("key") == null
                    ? rules.add(queueRow.map(row))
                    : due.add(keyRows.map(row)));
    return new Due(run, now, rules.get(0), due);
  }
}
