package dev.muster.internal.store.task;

import dev.muster.admin.SweepLimits;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;

/** What a sweep's tasks share: their limits, reasons to wait, versions of SQL, and each other. */
public record SweepRunStore(Sql sql) {
  private static final String PEERS =
      """
      SELECT count(*) FILTER (WHERE t.state IN ('waiting', 'running')) AS open,
             count(*) FILTER (WHERE t.state IN ('failed', 'cancelled')) AS unfinished,
             coalesce(sum((SELECT changed FROM muster_reports WHERE run_id = :run AND task_id = t.id)), 0) AS changed
      FROM muster_tasks t WHERE t.run_id = :run AND t.database_name = :database AND t.table_name IS NOT NULL""";

  private static final String AHEAD =
      """
      SELECT count(*) FROM muster_tasks
      WHERE run_id + 0 = :run AND state = 'running' AND database_name = :database AND table_name IS NOT NULL
        AND (claimed_at, id) < (SELECT claimed_at, id FROM muster_tasks WHERE run_id = :run AND id = :task)""";

  private static final String STEER =
      """
      INSERT INTO muster_sweep_limits
      SELECT id, nullif(:batchSize, 0), nullif(:rowsPerSecond, 0), nullif(:maxBatches, 0), nullif(:maxLag, 0) FROM muster_runs
      WHERE scheduler = :scheduler AND id = :run AND state <> 'succeeded' AND NOT pruning
        AND EXISTS (SELECT FROM muster_swept_tables WHERE run_id = :run)
      ON CONFLICT (run_id) DO UPDATE SET batch_size = excluded.batch_size, rows_per_second = excluded.rows_per_second,
        max_batches = excluded.max_batches, max_lag_millis = excluded.max_lag_millis
      RETURNING 1""";

  private static final String WAIT =
      """
      INSERT INTO muster_sweep_waits VALUES (:run, :database, :kind, :reason, :halts, now() + :millis * interval '1 millisecond')
      ON CONFLICT (run_id, database_name, kind) DO UPDATE SET reason = excluded.reason, until = excluded.until""";

  private static final String VERSION =
      """
      WITH claim AS MATERIALIZED (
        SELECT encode(sha256(convert_to(:statement, 'UTF8')), 'hex') AS digest FROM muster_tasks
        WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL FOR SHARE),
      version AS (
        INSERT INTO muster_sweep_versions (run_id, digest, statement) SELECT :run, digest, :statement FROM claim
        ON CONFLICT DO NOTHING),
      span AS (
        INSERT INTO muster_sweep_spans SELECT :run, :task, :token, digest, :cursor FROM claim
        WHERE digest IS DISTINCT FROM (
          SELECT digest FROM muster_sweep_spans WHERE run_id = :run AND task_id = :task ORDER BY token DESC LIMIT 1)
        ON CONFLICT DO NOTHING)
      SELECT FROM claim""";

  /**
   * A reason to wait.
   *
   * @param kind a database shows one reason of each
   * @param halts false for a limit under which the work goes on
   */
  public record Wait(String kind, String reason, boolean halts) {}

  /**
   * The tasks that walk a database's ranges.
   *
   * @param changed the rows that they have changed so far
   */
  public record Peers(long open, long unfinished, long changed) {}

  /** One snapshot sees a split's new task together with the one that it came from. */
  public Peers peers(ClaimKey key, String database) {
    return key.bindTo(sql.statement(PEERS))
        .bind("database", database)
        .readByIndex(Rows.of(Peers.class))
        .get(0);
  }

  /** How many of the database's running ranges were claimed before this one. */
  public int ahead(ClaimKey key, String database) {
    return key.bindTo(sql.statement(AHEAD))
        .bind("database", database)
        .readByIndex(row -> row.getInt(1))
        .get(0);
  }

  /** False if the run is no sweep that could still go on. */
  public boolean steer(long run, SweepLimits limits) {
    return sql.statement(STEER)
        .bind("run", run)
        .bind("batchSize", limits.batchSize().orElse(0))
        .bind("rowsPerSecond", limits.maxRowsPerSecond().orElse(0))
        .bind("maxBatches", limits.maxConcurrentBatches().orElse(0))
        .bind("maxLag", limits.maxReplicaLag().map(Duration::toMillis).orElse(0L))
        .write();
  }

  public SweepLimits limits(long run) {
    return sql.statement("SELECT * FROM muster_sweep_limits WHERE run_id = :run")
        .bind("run", run)
        .readFirst(SweepRunStore::limits)
        .orElse(SweepLimits.none());
  }

  /** Shows the reason for that long. */
  public void waiting(long run, String database, Wait wait, Duration shown) {
    sql.statement(WAIT)
        .bind("run", run)
        .bind("database", database)
        .bind("kind", wait.kind())
        .bind("reason", Texts.oneLine(Texts.cut(wait.reason(), Errors.MAX_SUMMARY)))
        .bind("halts", wait.halts())
        .bind("millis", shown.toMillis())
        .write();
  }

  /** Notes that the task goes on from that checkpoint with this SQL. False if the claim is lost. */
  public boolean version(ClaimKey key, String statement, String cursor) {
    return key.bindTo(sql.statement(SqlCall.BY_INDEX, VERSION))
        .bind("statement", statement)
        .bind("cursor", cursor)
        .write();
  }

  private static SweepLimits limits(ResultSet row) throws SQLException {
    SweepLimits limits = SweepLimits.none();
    int size = row.getInt("batch_size");
    int rate = row.getInt("rows_per_second");
    int batches = row.getInt("max_batches");
    long lag = row.getLong("max_lag_millis");
    limits = size == 0 ? limits : limits.batchSize(size);
    limits = rate == 0 ? limits : limits.maxRowsPerSecond(rate);
    limits = batches == 0 ? limits : limits.maxConcurrentBatches(batches);
    return lag == 0 ? limits : limits.maxReplicaLag(Duration.ofMillis(lag));
  }
}
