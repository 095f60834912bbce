package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import java.time.Duration;

/** What a sweep writes to Muster's database: bad rows and its rate limit. */
public record RangeStore(Sql sql) {
  private static final String RECORD_BAD_ROW =
      """
      INSERT INTO muster_bad_rows (run_id, task_id, key, error)
      SELECT :run, :task, :key, :error
      WHERE EXISTS (SELECT FROM muster_tasks
                    WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL FOR SHARE)
      ON CONFLICT DO NOTHING""";

  // Each task books a second at most, so an hour's queue is the work of a clock that was ahead.
  private static final String RESERVE =
      """
      INSERT INTO muster_throttles AS t (run_id, database_name, free_at)
      VALUES (:run, :database, now() + :micros * interval '1 microsecond')
      ON CONFLICT (run_id, database_name)
      DO UPDATE SET free_at = CASE WHEN t.free_at BETWEEN now() AND now() + interval '1 hour' THEN t.free_at ELSE now() END
                              + :micros * interval '1 microsecond'
      RETURNING extract(epoch FROM free_at - now()) - :micros / 1e6 AS wait""";

  /** Records a row once for each key, and returns how many the run has. */
  public long recordBadRow(ClaimKey claim, String key, String error) {
    return claim
        .bindTo(
            sql.statement(
                RECORD_BAD_ROW, "SELECT count(*) FROM muster_bad_rows WHERE run_id = :run"))
        .bind("key", key)
        .bind("error", Texts.oneLine(Texts.cut(error, Errors.MAX_SUMMARY)))
        .write(row -> row.getLong(1))
        .get(0);
  }

  /** Books the time that some rows cost, and returns how long it is until that time begins. */
  public Duration reserve(long run, String database, Duration cost) {
    return sql.statement(RESERVE)
        .bind("run", run)
        .bind("database", database)
        .bind("micros", cost.toNanos() / 1_000)
        .write(row -> Columns.seconds(row, "wait"))
        .get(0);
  }
}
