package dev.muster.internal.store.queue;

import dev.muster.internal.cron.ScheduleText;
import dev.muster.internal.cron.Timetable;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.text.Texts;
import dev.muster.queue.QueuedTask;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/**
 * Callers' changes to keys' schedules. Each is one round trip that may run in a caller's
 * transaction. It locks the key's row, which the leader passes over.
 *
 * @param actor who acts. An application may put schedules all day, so only a named actor's changes
 *     go into the history.
 */
public record KeyScheduleStore(Sql sql, @Nullable String actor, String via) {
  /** How many replaced schedules of one key may be waiting for the leader. */
  public static final int MAX_FORMER = 1_000;

  private static final String RECORD =
      """
      recorded AS (
        INSERT INTO muster_changes (scheduler, action, job, actor, via, detail)
        SELECT :scheduler, 'edited', :queue, :actor, :via, :detail FROM written WHERE :actor::text IS NOT NULL)""";

  // The moment of a change is read once the row is locked, and the old schedule keeps the fire
  // times up to it. The caller's first firing is used only if it holds by the database's clock.
  // Otherwise the leader works it out.
  private static final String PUT =
      """
      WITH rules AS MATERIALIZED (
        SELECT coalesce((SELECT (policies ->> 'shortest_ms')::bigint FROM muster_jobs
                         WHERE scheduler = :scheduler AND name = :queue AND NOT removed), 0) / 1000.0 AS shortest,
               :calendar::text IS NULL OR EXISTS (
                 SELECT FROM muster_calendars WHERE scheduler = :scheduler AND name = :calendar FOR KEY SHARE) AS has_calendar,
               :payload::text IS NOT NULL OR EXISTS (
                 SELECT FROM muster_schedules WHERE run_id = :run AND key = :key FOR NO KEY UPDATE) AS has_task,
               NOT EXISTS (SELECT FROM muster_schedules WHERE run_id = :run AND key = :key AND schedule <> :schedule
                             AND cardinality(former) >= 3 * %s) AS has_room),
      written AS (
        INSERT INTO muster_schedules AS s (run_id, scheduler, key, schedule, calendar, group_name, payload, changed, written_at, next_at, due_at)
        SELECT :run, :scheduler, :key, :schedule, :calendar, :group, coalesce(:payload, ''), pg_current_xact_id(),
               m.at, n.at, n.at + :offset::interval
        FROM rules, (SELECT clock_timestamp() AS at) m, LATERAL (
          SELECT CASE WHEN :reckonedAt <= m.at AND m.at < :first::timestamptz THEN :first::timestamptz
                      ELSE date_trunc('second', m.at) + interval '1 second' END AS at) n
        WHERE shortest <= :period AND has_calendar AND has_task AND has_room
        ON CONFLICT (run_id, key) DO UPDATE
        SET schedule = excluded.schedule, calendar = excluded.calendar, changed = excluded.changed,
            payload = coalesce(:payload, s.payload),
            group_name = CASE WHEN :payload::text IS NULL THEN s.group_name ELSE excluded.group_name END,
            (written_at, next_at, former, due_at) = (
              SELECT m.at, n.at, n.former, CASE WHEN m.same THEN greatest(s.due_at, m.at) WHEN n.former IS NOT NULL THEN m.at
                                                ELSE n.at + :offset::interval END
              FROM (SELECT greatest(clock_timestamp(), s.written_at) AS at, s.schedule = excluded.schedule AS same) m, LATERAL (
                SELECT CASE WHEN m.same THEN s.next_at
                            WHEN :reckonedAt <= m.at AND m.at < :first::timestamptz THEN :first::timestamptz
                            ELSE date_trunc('second', m.at) + interval '1 second' END AS at,
                       CASE WHEN m.same OR s.next_at > m.at THEN s.former
                            ELSE s.former || ARRAY[s.schedule, ceil(extract(epoch FROM s.next_at))::bigint::text,
                                                   extract(epoch FROM date_trunc('second', m.at))::bigint::text] END AS former) n)
        WHERE s.schedule <> excluded.schedule
           OR :payload::text IS NOT NULL AND (s.payload, s.group_name) IS DISTINCT FROM (excluded.payload, excluded.group_name)
        RETURNING 1),
      %s
      SELECT EXISTS (SELECT FROM written) AS changed, rules.* FROM rules"""
          .formatted(MAX_FORMER, RECORD);

  // A resumed schedule is due from now, so the leader need not go back over what it has passed.
  private static final String PAUSE =
      """
      WITH written AS (
        UPDATE muster_schedules
        SET paused = :paused, changed = pg_current_xact_id(), due_at = greatest(due_at, clock_timestamp()),
            written_at = greatest(written_at, clock_timestamp())
        WHERE run_id = :run AND key = :key AND paused <> :paused RETURNING 1),
      %s
      SELECT FROM muster_schedules WHERE run_id = :run AND key = :key"""
          .formatted(RECORD);

  private static final String REMOVE =
      """
      WITH written AS (DELETE FROM muster_schedules WHERE run_id = :run AND key = :key RETURNING 1),
      %s
      SELECT FROM written"""
          .formatted(RECORD);

  /** Whether a put changed anything, and the rules that it was held to. */
  public record Put(
      boolean changed, Duration shortest, boolean hasCalendar, boolean hasTask, boolean hasRoom) {}

  /** Stores the schedule. Without a task it changes one that exists, and keeps that one's task. */
  public Put put(String queue, String key, Timetable schedule, @Nullable QueuedTask task) {
    String stored = ScheduleText.stored(schedule);
    Instant reckonedAt = Instant.now().truncatedTo(ChronoUnit.SECONDS).minusSeconds(1);
    SqlCall call =
        call(PUT, queue, key, "set the schedule of key " + Texts.quote(key) + " to " + stored)
            .bind("schedule", stored)
            .bind("calendar", schedule.calendar().orElse(null))
            .bind("period", schedule.shortestPeriod().toSeconds())
            .bind("offset", schedule.offset())
            .bind("reckonedAt", reckonedAt)
            .bind("first", KeyFiringStore.text(schedule.nextCandidate(reckonedAt)))
            .bind("payload", task == null ? null : task.payload())
            .bind("group", task == null ? null : task.group().orElse(null));
    return (task == null ? call : call.first(EnqueueStore.ANNOUNCE))
        .writeOrJoin(Rows.<Put>of(Put.class))
        .get(0);
  }

  /** False if the key has no schedule. */
  public boolean setPaused(String queue, String key, boolean paused) {
    String detail = (paused ? "paused" : "resumed") + " the schedule of key " + Texts.quote(key);
    return !call(PAUSE, queue, key, detail)
        .bind("paused", paused)
        .writeOrJoin(row -> true)
        .isEmpty();
  }

  /** False if the key has no schedule. */
  public boolean remove(String queue, String key) {
    String detail = "removed the schedule of key " + Texts.quote(key);
    return !call(REMOVE, queue, key, detail).writeOrJoin(row -> true).isEmpty();
  }

  private SqlCall call(String statement, String queue, String key, String detail) {
    return sql.statement(statement)
        .bind("run", QueueIds.run(sql.scheduler(), queue))
        .bind("queue", queue)
        .bind("key", key)
        .bind("actor", actor)
        .bind("via", via)
        .bind("detail", detail);
  }
}
