package dev.muster.internal.admin;

import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Reads how many rows a second a run's tasks have reported lately: in the last half minute, or
 * since work began or resumed if that is later.
 */
record RateView(Sql sql) {
  // An attempt's pace since its mark is taken to have held for all of its recent time.
  private static final String RATES =
      """
      WITH since AS MATERIALIZED (
        SELECT greatest(now() - interval '30 seconds', (SELECT resumed_at FROM muster_rests WHERE run_id = :run)) AS at),
      work AS (
        SELECT t.name, t.claimed_at, greatest(p.done::float8 - coalesce(m.base_done, 0), 0) AS done,
               coalesce(m.base_at, t.claimed_at) AS began, CASE WHEN t.state = 'running' THEN now() ELSE p.reported_at END AS ended
        FROM muster_reports p,
          LATERAL (SELECT state, claimed_at,
                          CASE WHEN :byTable THEN concat_ws('.', database_name, nullif(nullif(schema_name, 'public'), ''), table_name)
                               ELSE '' END AS name
                   FROM muster_tasks WHERE run_id = :run AND id = p.task_id AND token = p.token AND kind = 'work' LIMIT 1) t
          LEFT JOIN LATERAL (SELECT * FROM muster_marks WHERE run_id = :run AND task_id = p.task_id AND token = p.token LIMIT 1) m ON true
        WHERE p.run_id = :run AND p.done IS NOT NULL
          AND (p.reported_at > (SELECT at FROM since)
            OR p.task_id IN (SELECT id FROM muster_tasks WHERE run_id + 0 = :run AND state = 'running')))
      SELECT name, sum(done * extract(epoch FROM ended - greatest(claimed_at, at)) / extract(epoch FROM ended - began))
                   / nullif(extract(epoch FROM now() - min(greatest(claimed_at, at))), 0) AS rate
      FROM work, since WHERE ended > began GROUP BY name""";

  private record Rate(String name, double rate) {}

  double ofRun(long run) {
    return read(run, false).getOrDefault("", 0.0);
  }

  Map<String, Double> ofTables(long run) {
    return read(run, true);
  }

  private Map<String, Double> read(long run, boolean byTable) {
    List<Rate> rates =
        sql.statement(ViewPlans.BY_INDEX, RATES)
            .bind("run", run)
            .bind("byTable", byTable)
            .write(Rows.of(Rate.class));
    return rates.stream().collect(Collectors.toMap(Rate::name, row -> Math.max(0, row.rate())));
  }
}
