package dev.muster.internal.store.flow;

import dev.muster.admin.FiringInfo;
import dev.muster.internal.sql.Channel;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Finds what became of a job's past firings, and queues runs for them. */
public record BackfillStore(Sql sql) {
  private static final String JOB =
      """
      SELECT schedule, now() AS now, nullif(greatest(
               forgotten_through, CASE WHEN pruned_through > remembered_through THEN pruned_through END), '-infinity') AS forgotten_through
      FROM muster_jobs WHERE scheduler = :scheduler AND name = :job AND NOT removed""";

  // A firing that was pruned and has been run since comes twice, and the later row counts.
  private static final String KNOWN =
      """
      (SELECT firing, NULL::bigint AS run_id, CASE WHEN succeeded THEN 'succeeded' ELSE 'failed' END AS state FROM muster_firings
       WHERE scheduler = :scheduler AND job = :job AND firing BETWEEN :from AND :through ORDER BY firing LIMIT :most)
      UNION ALL
      (SELECT firing, id, CASE WHEN finished_at IS NULL THEN 'open' WHEN state = 'succeeded' THEN 'succeeded' ELSE 'failed' END FROM muster_runs
       WHERE scheduler = :scheduler AND job = :job AND firing BETWEEN :from AND :through AND NOT pruning
         AND (number IS NOT NULL OR finished_at IS NULL)
       ORDER BY firing LIMIT :most)
      ORDER BY run_id NULLS FIRST""";

  private static final String TRIGGERED =
      """
      SELECT due_at AS fire_time, id AS run_id FROM muster_runs
      WHERE scheduler = :scheduler AND job = :job AND firing IS NULL AND due_at BETWEEN :from AND :through
        AND (number IS NOT NULL OR finished_at IS NULL AND due_at <= now())
      LIMIT :most""";

  // A run that is being pruned, or that never started, gives its firing up to the new one.
  private static final String RELEASE =
      """
      UPDATE muster_runs SET firing = NULL WHERE ctid = ANY (ARRAY(
        SELECT r.place FROM unnest(:firings::timestamptz[]) f (firing), LATERAL (
          SELECT ctid AS place FROM muster_runs WHERE scheduler = :scheduler AND job = :job AND firing = f.firing
            AND (pruning OR number IS NULL AND finished_at IS NOT NULL) OFFSET 0) r))""";

  private static final String QUEUE =
      """
      INSERT INTO muster_runs (scheduler, job, cause, firing, due_at, backfill)
      SELECT :scheduler, :job, 'catch_up', f.firing, f.firing, :atOnce FROM unnest(:firings::timestamptz[]) f (firing)
      WHERE (SELECT succeeded FROM muster_firings WHERE scheduler = :scheduler AND job = :job AND firing = f.firing) IS NOT TRUE
      ORDER BY f.firing
      ON CONFLICT (scheduler, job, firing) WHERE firing IS NOT NULL DO NOTHING""";

  /** A job's schedule, and the newest firing that was pruned with no record kept of it. */
  public record Scheduled(
      Optional<String> schedule, Instant now, Optional<Instant> forgottenThrough) {}

  /** A firing that has started or is about to. It has no run if that was pruned. */
  public record Known(Instant firing, OptionalLong runId, FiringInfo.State state) {}

  /** A run that has started or is about to, and is no firing's. */
  public record Triggered(Instant fireTime, long runId) {}

  public Optional<Scheduled> job(String job) {
    return sql.statement(JOB).bind("job", job).readFirst(Rows.of(Scheduled.class));
  }

  /** Up to that many each of the pruned firings and of the others, pruned ones first. */
  public List<Known> known(String job, Instant from, Instant through, int most) {
    return between(KNOWN, job, from, through, most).readByIndex(Rows.of(Known.class));
  }

  /** Up to that many of the runs with a fire time in the range that were not made for a firing. */
  public List<Triggered> triggered(String job, Instant from, Instant through, int most) {
    return between(TRIGGERED, job, from, through, most).readByIndex(Rows.of(Triggered.class));
  }

  /**
   * Adds a waiting run for each firing that has none, and has not succeeded. The leader starts
   * them.
   */
  public void queue(String job, List<Instant> firings, int atOnce) {
    sql.statement(SchedulerLock.TAKE, SqlCall.BY_INDEX, RELEASE, QUEUE, Channel.SEND_DUTY)
        .bind("job", job)
        .bind("firings", Columns.strings(firings, firing -> firing))
        .bind("atOnce", atOnce)
        .write();
  }

  private SqlCall between(String statement, String job, Instant from, Instant through, int most) {
    return sql.statement(statement)
        .bind("job", job)
        .bind("from", from)
        .bind("through", through)
        .bind("most", most);
  }
}
