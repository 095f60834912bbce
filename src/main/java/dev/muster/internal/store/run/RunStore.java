package dev.muster.internal.store.run;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.job.Job;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Opens runs for a trigger or a call to {@code run}. */
public record RunStore(Sql sql) {

  private static final String OPEN_UNLESS_OPEN =
      """
      INSERT INTO muster_runs (scheduler, job, cause) SELECT :scheduler, :job, 'call'
      WHERE NOT EXISTS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND job = :job
                          AND finished_at IS NULL AND due_at <= clock_timestamp() AND workflow_id IS NULL AND backfill IS NULL)""";

  private static final String FIND_OPEN =
      """
      SELECT id FROM muster_runs WHERE scheduler = :scheduler AND job = :job AND finished_at IS NULL
        AND workflow_id IS NULL AND backfill IS NULL
      ORDER BY state = 'waiting', due_at, id LIMIT 1""";

  // A firing that its schedule skipped has not run, so a caller who asks for it gets it.
  private static final String OPEN_FIRING =
      """
      INSERT INTO muster_runs AS r (scheduler, job, cause, firing, due_at)
      SELECT :scheduler, :job, 'call', :firing, least(:firing, now()) FROM muster_jobs
      WHERE scheduler = :scheduler AND name = :job AND pruned_through < :firing
      ON CONFLICT (scheduler, job, firing) WHERE firing IS NOT NULL
      DO UPDATE SET state = 'waiting', cause = 'call', reason = NULL, finished_at = NULL
      WHERE r.state = 'skipped' AND NOT r.pruning""";

  private static final String TOO_EARLY =
      """
      SELECT now() AS now WHERE :firing > now() + :slack::interval
        AND (:scheduled OR EXISTS (
          SELECT FROM muster_jobs WHERE scheduler = :scheduler AND name = :job AND schedule IS NOT NULL))
        AND NOT EXISTS (
          SELECT FROM muster_runs WHERE scheduler = :scheduler AND job = :job AND firing = :firing AND number IS NOT NULL)""";

  private static final String FIND_FIRING =
      "SELECT id FROM muster_runs WHERE scheduler = :scheduler AND job = :job AND firing = :firing AND NOT pruning";

  // Before the lock: the key may belong to a caller's open transaction, and the leader must not
  // wait for that.
  private static final String TRIGGER =
      """
      INSERT INTO muster_runs (uuid, scheduler, job, cause, due_at, parameters, idempotency_key)
      SELECT :uuid, :scheduler, :job, 'trigger', coalesce(:at::timestamptz, clock_timestamp()), :parameters::text[], :key
      FROM muster_jobs WHERE scheduler = :scheduler AND name = :job AND NOT removed AND NOT muster_is_queue(policies)
      ON CONFLICT (scheduler, job, idempotency_key) WHERE idempotency_key IS NOT NULL DO NOTHING""";

  // It also takes back a run whose job was removed while the trigger waited for the lock.
  private static final String REFUSE_PAST_BOUND =
      """
      DELETE FROM muster_runs r USING muster_jobs j, LATERAL (
        SELECT count(*) FILTER (WHERE due_at <= clock_timestamp()) AS due, count(*) AS waiting FROM muster_runs
        WHERE scheduler = :scheduler AND job = :job AND finished_at IS NULL AND state = 'waiting' AND backfill IS NULL) queue
      WHERE r.scheduler = :scheduler AND r.job = :job AND r.finished_at IS NULL AND r.uuid = :uuid
        AND j.scheduler = :scheduler AND j.name = :job
        AND ((r.due_at <= clock_timestamp() AND queue.due > j.max_waiting) OR queue.waiting > 10000 OR j.removed)""";

  private static final String FIND_TRIGGERED =
      """
      SELECT j.max_waiting, muster_is_queue(j.policies) AS queue, pg_current_xact_id()::text AS transaction, coalesce(
        (SELECT id FROM muster_runs
         WHERE scheduler = :scheduler AND job = :job AND finished_at IS NULL AND uuid = :uuid),
        (SELECT id FROM muster_runs WHERE scheduler = :scheduler AND job = :job AND idempotency_key = :key)) AS id
      FROM muster_jobs j WHERE j.scheduler = :scheduler AND j.name = :job AND NOT j.removed""";

  private static final String WAKE_FOR_LATER =
      "SELECT pg_notify(:channel, 'duty') WHERE :at::timestamptz IS NOT NULL";

  /** The triggered run's id, or 0 if the job's bound refused it or the job is a queue's. */
  public record Triggered(long id, int maxWaiting, boolean queue, String transaction) {}

  /** The job's open run, which is a new one if it had none. */
  public long open(String job) {
    return new RunStarts(sql)
        .after(List.of(job), OPEN_UNLESS_OPEN)
        .then(FIND_OPEN)
        .bind("job", job)
        .write(row -> row.getLong(1))
        .get(0);
  }

  /**
   * The database's time, if the job has a schedule, here or in the cluster, and the firing has not
   * run and is more than the slack away.
   */
  public Optional<Instant> tooEarly(Job job, Instant firing, Duration slack) {
    return sql.statement(TOO_EARLY)
        .bind("job", job.name())
        .bind("scheduled", job.schedule().isPresent())
        .bind("firing", firing)
        .bind("slack", slack)
        .readFirst(row -> Columns.instant(row, "now"));
  }

  /** The firing's one run. Empty if firings that old have been pruned. */
  public Optional<Long> open(String job, Instant firing) {
    return new RunStarts(sql)
        .after(List.of(job), OPEN_FIRING)
        .then(FIND_FIRING)
        .bind("job", job)
        .bind("firing", firing)
        .writeFirst(row -> row.getLong(1));
  }

  /** Empty if there is no such job. In a caller's transaction it locks and starts nothing. */
  public Optional<Triggered> trigger(
      String job,
      Map<String, String> parameters,
      @Nullable Instant at,
      @Nullable String key,
      @Nullable Connection caller) {
    SqlCall call =
        caller == null
            ? new RunStarts(sql)
                .after(List.of(job), REFUSE_PAST_BOUND)
                .first(TRIGGER)
                .then(WAKE_FOR_LATER, FIND_TRIGGERED)
            : sql.within(caller).statement(TRIGGER, REFUSE_PAST_BOUND, FIND_TRIGGERED);
    call.bind("uuid", UUID.randomUUID())
        .bind("job", job)
        .bind("at", at)
        .bind("parameters", Columns.flatten(parameters))
        .bind("key", key);
    return call.writeOrJoin(Rows.of(Triggered.class)).stream().findFirst();
  }
}
