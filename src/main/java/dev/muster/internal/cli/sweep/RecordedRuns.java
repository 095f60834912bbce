package dev.muster.internal.cli.sweep;

import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.job.RunState;
import java.time.Instant;
import java.util.Optional;

/**
 * What a command must know of its job before it migrates the schema, or in a dry run. So these read
 * only what every version of the schema has, which {@code Admin} does not.
 */
public record RecordedRuns(Sql sql, String job) {
  private static final String OF_FIRING =
      """
      SELECT id, state, finished_at, finished_at IS NULL AND outcome IS NOT NULL AS stopping FROM muster_runs
      WHERE scheduler = :scheduler AND job = :job AND firing = :firing AND cause = 'call' AND NOT pruning""";

  private static final String OPEN =
      "SELECT FROM muster_runs WHERE scheduler = :scheduler AND job = :job AND finished_at IS NULL LIMIT 1";

  private static final String PROCESS =
      """
      SELECT FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
      WHERE o.scheduler = :scheduler AND o.job = :job AND m.state <> 'draining' AND m.heartbeat_at + m.lease > now() LIMIT 1""";

  /** A firing's run. */
  public record Brief(long id, RunState state, Optional<Instant> finishedAt, boolean stopping) {}

  Optional<Brief> of(Instant firing) {
    return sql.statement(OF_FIRING)
        .bind("job", job)
        .bind("firing", firing)
        .readFirst(Rows.of(Brief.class));
  }

  boolean hasOpenRun() {
    return sql.statement(OPEN).bind("job", job).read();
  }

  boolean hasProcess() {
    return sql.statement(PROCESS).bind("job", job).read();
  }
}
