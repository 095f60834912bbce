package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Finds what waits in a run, from where the node last looked. It takes no lock. */
public record BacklogStore(Sql sql) {
  /** Before every due time. */
  public static final Instant EARLIEST = Instant.parse("0001-01-01T00:00:00Z");

  /** After every task's id. */
  public static final long PAST_ALL = Long.MAX_VALUE;

  // The ids are read a stretch at a time, since all of them may belong to groups.
  private static final String PROBE =
      """
      SELECT q.id AS run_id, now() AS now, fresh.id IS NOT NULL AS fresh, due.at AS first_due,
             coalesce(fresh.id - 1, (
               SELECT id - 1 FROM muster_tasks WHERE run_id + 0 = q.id AND state = 'waiting' AND due_at IS NULL AND id > stretch.last
               ORDER BY id LIMIT 1),
                      9223372036854775807) AS floor
      FROM unnest(:runs, :floors, :dueFroms::timestamptz[], :byDatabase::boolean[]) q (id, floor, due_from, by_database),
      LATERAL (SELECT least(q.floor, 9000000000000000000) + 100000 AS last) stretch
      LEFT JOIN LATERAL (
        SELECT id FROM muster_tasks
        WHERE run_id + 0 = q.id AND state = 'waiting' AND due_at IS NULL AND id > q.floor AND id <= stretch.last
          AND group_name IS NULL AND (database_name IS NULL OR NOT q.by_database)
        ORDER BY id LIMIT 1) fresh ON true
      LEFT JOIN LATERAL (
        SELECT due_at AS at FROM muster_tasks
        WHERE run_id + 0 = q.id AND state = 'waiting' AND due_at >= q.due_from AND due_at < muster_held()
          AND (due_at > now() OR group_name IS NULL AND (database_name IS NULL OR NOT q.by_database))
        ORDER BY due_at LIMIT 1) due ON true""";

  private static final String SURVEY =
      """
      WITH stretch AS MATERIALIZED (SELECT least(:floor, 9000000000000000000) + 50000 AS last),
      due AS MATERIALIZED (
        SELECT due_at, coalesce(group_name, database_name) AS line FROM muster_tasks
        WHERE run_id + 0 = :run AND state = 'waiting' AND due_at > :dueAfter AND due_at <= now()
        ORDER BY due_at FETCH FIRST 20000 ROWS WITH TIES),
      found AS (
        SELECT line COLLATE "C", min(id) AS first FROM (
          SELECT coalesce(group_name, database_name) AS line, id FROM muster_tasks
          WHERE run_id + 0 = :run AND state = 'waiting' AND due_at IS NULL AND id > :floor AND id <= (SELECT last FROM stretch)
          UNION ALL SELECT line, NULL FROM due) t
        WHERE line IS NOT NULL GROUP BY 1),
      reached AS (SELECT CASE WHEN count(*) >= 20000 THEN max(due_at) ELSE now() END AS at FROM due)
      SELECT now() AS now, ARRAY(SELECT line FROM found ORDER BY first NULLS FIRST) AS groups, reached.at AS due_through,
             (SELECT due_at FROM muster_tasks WHERE run_id + 0 = :run AND state = 'waiting' AND due_at > reached.at AND due_at < muster_held()
              ORDER BY due_at LIMIT 1) AS next_due,
             coalesce((SELECT id - 1 FROM muster_tasks WHERE run_id + 0 = :run AND state = 'waiting' AND due_at IS NULL
                         AND id > (SELECT last FROM stretch) ORDER BY id LIMIT 1),
                      9223372036854775807) AS floor
      FROM reached""";

  /**
   * Where to look for tasks that belong to no group.
   *
   * @param floor no fresh task has this id or a lower one
   * @param dueFrom no task is due before this
   * @param byDatabase whether a task's database counts as its group
   */
  public record Place(long run, long floor, Instant dueFrom, boolean byDatabase) {}

  /**
   * What a probe found.
   *
   * @param fresh whether the task after the new floor has never been claimed. If not, there is more
   *     to look through unless the floor is {@link #PAST_ALL}.
   */
  public record Backlog(
      long runId, Instant now, boolean fresh, long floor, Optional<Instant> firstDue) {}

  /** The groups that have a task in one stretch of a run, and where the next stretch begins. */
  public record Survey(
      Instant now,
      List<String> groups,
      long floor,
      Instant dueThrough,
      Optional<Instant> nextDue) {}

  public List<Backlog> probe(List<Place> places) {
    return sql.statement(PROBE)
        .bind("runs", Columns.longs(places, Place::run))
        .bind("floors", Columns.longs(places, Place::floor))
        .bind("dueFroms", Columns.strings(places, Place::dueFrom))
        .bind("byDatabase", Columns.strings(places, Place::byDatabase))
        .readByIndex(Rows.of(Backlog.class));
  }

  public Survey survey(long run, long floor, Instant dueAfter) {
    return sql.statement(SURVEY)
        .bind("run", run)
        .bind("floor", floor)
        .bind("dueAfter", dueAfter)
        .readByIndex(Rows.of(Survey.class))
        .get(0);
  }
}
