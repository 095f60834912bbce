package dev.muster.internal.store.run;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Turns firings into runs. A job's next firing moves in the same write, and a unique index backs
 * that up.
 */
public record FiringStore(Sql sql) {
  private static final String FIRE =
      """
      WITH moved AS (
        UPDATE muster_jobs j SET fired_schedule = c.schedule, next_fire_at = c.next::timestamptz
        FROM unnest(:jobs, :seen, :schedules, :next) c (job, seen, schedule, next),
             LATERAL (SELECT ctid AS place FROM muster_jobs WHERE scheduler = :scheduler AND name = c.job OFFSET 0) found
        WHERE j.ctid = found.place AND NOT j.removed
          AND j.next_fire_at IS NOT DISTINCT FROM c.seen::timestamptz AND j.schedule IS NOT DISTINCT FROM c.schedule
          AND (j.paused AND j.next_fire_at <= now()) IS NOT TRUE
        RETURNING j.name, j.overlap, j.max_waiting, j.pruned_through),
      decided AS (
        SELECT f.job, f.cause, f.firing::timestamptz AS firing, coalesce(f.reason, CASE
                 WHEN f.cause = 'catch_up' THEN NULL
                 WHEN j.overlap = 'skip' AND open.runs > 0 THEN 'the last run was still going'
                 WHEN open.waiting >= j.max_waiting THEN 'too many runs were already waiting: ' || open.waiting END) AS reason
        FROM unnest(:firedJobs, :firings, :causes, :reasons) f (job, firing, cause, reason)
        JOIN moved j ON j.name = f.job AND j.pruned_through < f.firing::timestamptz,
        LATERAL (SELECT count(*) AS runs, count(*) FILTER (WHERE state = 'waiting') AS waiting FROM muster_runs
                 WHERE scheduler = :scheduler AND job = f.job AND finished_at IS NULL AND due_at <= now()
                   AND backfill IS NULL) open)
      INSERT INTO muster_runs (scheduler, job, cause, firing, due_at, state, reason, finished_at)
      SELECT :scheduler, job, cause, firing, firing, CASE WHEN reason IS NULL THEN 'waiting' ELSE 'skipped' END,
             reason, CASE WHEN reason IS NOT NULL THEN now() END
      FROM decided ORDER BY firing
      ON CONFLICT (scheduler, job, firing) WHERE firing IS NOT NULL DO NOTHING""";

  // The skipped firings are read by this time after the commit, as a long reply to a frozen node
  // would keep the lock held.
  private static final String SKIPPING_TIME =
      "SELECT finished_at FROM muster_runs WHERE scheduler = :scheduler AND finished_at = now() LIMIT 1";

  private static final String SKIPPED =
      """
      SELECT id AS run_id, job, firing, reason, cause = 'schedule' AS overlap FROM muster_runs
      WHERE scheduler = :scheduler AND finished_at = :at AND state = 'skipped' ORDER BY id + 0""";

  /**
   * A job's step forward.
   *
   * @param next an instant, {@code infinity} for never, or null to wait for a run's end
   */
  public record Advance(AgendaStore.DueJob job, @Nullable String next, List<Firing> firings) {}

  /** A catch-up is never skipped for overlap. A firing with a reason is recorded as skipped. */
  public record Firing(String job, Instant time, boolean catchUp, @Nullable String skipReason) {}

  /** A firing that was passed over, by the overlap policy or else the misfire policy. */
  public record Skipped(long runId, String job, Instant firing, String reason, boolean overlap) {}

  /**
   * Records the firings, and starts the runs whose turn has come in their jobs and in the waiting
   * ones. Empty if the term is over.
   */
  public Optional<List<Skipped>> fire(
      long term, List<Advance> advances, Collection<String> waiting) {
    List<String> jobs = new ArrayList<>(waiting);
    advances.forEach(advance -> jobs.add(advance.job().name()));
    List<Firing> firings =
        advances.stream().flatMap(advance -> advance.firings().stream()).toList();
    return new RunStarts(sql)
        .afterLeaders(term, jobs, FIRE)
        .then(SKIPPING_TIME)
        .bind("jobs", Columns.strings(advances, advance -> advance.job().name()))
        .bind("seen", Columns.strings(advances, advance -> advance.job().seen()))
        .bind("schedules", Columns.strings(advances, advance -> advance.job().schedule()))
        .bind("next", Columns.strings(advances, Advance::next))
        .bind("firedJobs", Columns.strings(firings, Firing::job))
        .bind("firings", Columns.strings(firings, Firing::time))
        .bind(
            "causes",
            Columns.strings(firings, firing -> firing.catchUp() ? "catch_up" : "schedule"))
        .bind("reasons", Columns.strings(firings, Firing::skipReason))
        .writeIfOwner(row -> Columns.instant(row, "finished_at"))
        .map(times -> times.isEmpty() ? List.of() : skippedAt(times.get(0)));
  }

  private List<Skipped> skippedAt(Instant time) {
    return sql.statement(SKIPPED).bind("at", time).readByIndex(Rows.of(Skipped.class));
  }
}
