package dev.muster.internal.store;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Finds schedules that rest on a time which the database's clock has yet to reach. */
public final class ScheduleView {
  // None of these is ever written ahead of the clock, whereas a next firing always is.
  private static final String AHEAD =
      """
      SELECT j.scheduler, j.name, seen.at, extract(epoch FROM seen.at - now()) AS lead
      FROM muster_jobs j, LATERAL (
        SELECT greatest(j.scheduled_at, j.last_finish_at, j.pruned_through, (
          SELECT max(firing) FROM muster_runs
          WHERE scheduler = j.scheduler AND job = j.name AND firing > now() AND cause IN ('schedule', 'catch_up'))) AS at) seen
      WHERE j.schedule IS NOT NULL AND seen.at > now() + interval '1 minute' AND isfinite(seen.at)
      ORDER BY seen.at DESC, j.scheduler, j.name LIMIT 20""";

  private final Sql sql;

  /** A job that was last acted on at a time that is still {@code lead} away. */
  public record Ahead(String scheduler, String job, Instant at, Duration lead) {}

  public ScheduleView(Sql sql) {
    this.sql = sql;
  }

  /** The twenty that are furthest ahead, in all schedulers. */
  public List<Ahead> ahead() {
    return sql.statement(AHEAD)
        .read(
            row ->
                new Ahead(
                    row.getString("scheduler"),
                    row.getString("name"),
                    Columns.instant(row, "at"),
                    Columns.seconds(row, "lead")));
  }
}
