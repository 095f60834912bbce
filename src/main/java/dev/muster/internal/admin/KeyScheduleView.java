package dev.muster.internal.admin;

import dev.muster.admin.ScheduleInfo;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.Timetables;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.job.Schedule;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Reads the schedules of a queue's keys. Its statements are bare, so they can join a caller's. */
record KeyScheduleView(Sql sql) {
  // Keys sort by their bytes, so those with one prefix are a stretch of the index.
  private static final String PAGE =
      """
      SELECT key, schedule, group_name, paused, last_fire_at, CASE WHEN isfinite(next_at) THEN next_at END AS next_at
      FROM (SELECT * FROM muster_schedules WHERE run_id = :run AND key >= :prefix AND key > :after ORDER BY key LIMIT :limit) s
      WHERE starts_with(key, :prefix) ORDER BY key""";

  private record Row(
      String key,
      String schedule,
      Optional<String> groupName,
      boolean paused,
      Optional<Instant> lastFireAt,
      Optional<Instant> nextAt) {
    ScheduleInfo with(Timetables timetables) {
      Optional<Schedule> parsed = timetables.schedule(schedule, key);
      Optional<String> problem = timetables.problem(schedule);
      Optional<Instant> next =
          parsed
              .filter(any -> !paused && problem.isEmpty())
              .flatMap(rule -> nextAt.flatMap(first -> rule.next(first.minusNanos(1))));
      return new Info(key, parsed, problem, groupName, paused, next, lastFireAt);
    }
  }

  private record Info(
      String key,
      Optional<Schedule> schedule,
      Optional<String> problem,
      Optional<String> group,
      boolean paused,
      Optional<Instant> nextFiring,
      Optional<Instant> lastFiring)
      implements ScheduleInfo {}

  List<ScheduleInfo> page(String queue, String prefix, String after, int limit) {
    List<Row> rows =
        sql.statement(PAGE)
            .bind("run", QueueIds.run(sql.scheduler(), queue))
            .bind("prefix", prefix)
            .bind("after", after)
            .bind("limit", limit)
            .read(Rows.of(Row.class));
    Timetables timetables = new Timetables(sql);
    timetables.refresh(rows.stream().map(Row::schedule));
    return rows.stream().map(row -> row.with(timetables)).toList();
  }

  Optional<ScheduleInfo> find(String queue, String key) {
    return page(queue, key, "", 1).stream().filter(found -> found.key().equals(key)).findAny();
  }
}
