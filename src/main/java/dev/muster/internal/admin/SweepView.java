package dev.muster.internal.admin;

import dev.muster.admin.SweepInfo;
import dev.muster.admin.SweepLimits;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.SweepRunStore;
import dev.muster.internal.sweep.key.Assignment;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.walk.SweepCursor;
import dev.muster.job.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads a sweep's limits, its reasons to wait, and what each version of its SQL did. */
record SweepView(Sql sql) {
  private static final String RUN =
      """
      SELECT ARRAY(
        SELECT CASE WHEN EXISTS (SELECT FROM muster_swept_tables WHERE run_id = :run AND database_name <> w.database_name)
                    THEN database_name || ': ' ELSE '' END || reason
        FROM muster_sweep_waits w WHERE run_id = :run AND until > now() AND r.finished_at IS NULL
        ORDER BY NOT halts, database_name, kind LIMIT 20)
      FROM muster_runs r
      WHERE r.scheduler = :scheduler AND r.id = :run AND EXISTS (SELECT FROM muster_swept_tables WHERE run_id = :run)""";

  private static final String HALTED =
      "SELECT FROM muster_sweep_waits WHERE run_id = :run AND halts AND until > now() LIMIT 1";

  private static final String VERSIONS =
      "SELECT digest, statement, since FROM muster_sweep_versions WHERE run_id = :run ORDER BY since LIMIT 100";

  private static final String SPANS =
      """
      SELECT s.digest, s.cursor, s.next, t.state = 'succeeded' AS done, t.payload, t.database_name, t.schema_name, t.table_name
      FROM (SELECT *, lead(cursor) OVER (PARTITION BY task_id ORDER BY token) AS next FROM muster_sweep_spans
            WHERE run_id = :run ORDER BY task_id, token LIMIT 10000) s,
        LATERAL (SELECT * FROM muster_tasks WHERE run_id = :run AND id = s.task_id LIMIT 1) t
      WHERE s.cursor IS DISTINCT FROM s.next ORDER BY s.task_id, s.token""";

  private record Found(SweepLimits limits, List<String> waits, List<SweepInfo.Version> versions)
      implements SweepInfo {}

  private record Text(String digest, String sql, Instant since, List<String> ranges)
      implements SweepInfo.Version {}

  Optional<SweepInfo> find(long run) {
    return sql.statement(RUN)
        .bind("run", run)
        .readFirst(row -> List.of((String[]) row.getArray(1).getArray()))
        .map(waits -> new Found(new SweepRunStore(sql).limits(run), waits, versions(run)));
  }

  /** Whether some of its work stands still, so that its pace says nothing of when it will end. */
  boolean isHalted(long run) {
    return sql.statement(HALTED).bind("run", run).read();
  }

  private List<SweepInfo.Version> versions(long run) {
    List<Text> texts =
        sql.statement(VERSIONS)
            .bind("run", run)
            .read(
                row ->
                    new Text(
                        row.getString(1),
                        row.getString(2),
                        Columns.instant(row, "since"),
                        List.of()));
    if (texts.size() < 2) {
      return List.of();
    }
    List<Map.Entry<String, String>> spans =
        sql.statement(SPANS)
            .bind("run", run)
            .readByIndex(row -> Map.entry(row.getString(1), span(row)));
    List<SweepInfo.Version> versions = new ArrayList<>();
    for (Text text : texts) {
      List<String> ranges =
          spans.stream()
              .filter(span -> span.getKey().equals(text.digest()))
              .map(Map.Entry::getValue)
              .toList();
      versions.add(new Text(text.digest(), text.sql(), text.since(), ranges));
    }
    return List.copyOf(versions);
  }

  private static String span(ResultSet row) throws SQLException {
    TableName table =
        TableName.of(
            row.getString("database_name"),
            row.getString("schema_name"),
            row.getString("table_name"));
    Assignment task = Assignment.read(table, row.getString("payload"));
    String cursor = row.getString("cursor");
    String next = row.getString("next");
    KeyRange keys =
        cursor.isEmpty() ? task.range() : task.range().after(SweepCursor.read(cursor).key());
    if (next != null) {
      return task.label() + " " + keys.upTo(SweepCursor.read(next).key());
    }
    return task.label() + " " + keys + (row.getBoolean("done") ? "" : " (not finished)");
  }
}
