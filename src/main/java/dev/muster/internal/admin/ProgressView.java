package dev.muster.internal.admin;

import dev.muster.admin.RunInfo;
import dev.muster.admin.RunProgress;
import dev.muster.admin.TableProgress;
import dev.muster.admin.WaitReason;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.job.RunState;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jdbi.v3.core.mapper.Nested;

/** Reads how far a run and its tables have come. {@link Tally} explains the columns. */
record ProgressView(Sql sql) {
  private static final Set<WaitReason.Kind> HOLDS =
      Set.of(
          WaitReason.Kind.PAUSE,
          WaitReason.Kind.NO_NODE,
          WaitReason.Kind.WINDOW,
          WaitReason.Kind.BACK_OFF);
  // The recent tasks are those of the last minute, or fewer seconds if work began or resumed since.
  private static final String COUNT =
      """
      WITH since AS MATERIALIZED (
        SELECT greatest(now() - interval '1 minute', (SELECT resumed_at FROM muster_rests WHERE run_id = :run)) AS at)
      SELECT count(*) AS total, now() AS now,
             count(*) FILTER (WHERE state = 'running') AS running,
             count(*) FILTER (WHERE state = 'succeeded') AS succeeded,
             count(*) FILTER (WHERE state = 'failed') AS failed,
             count(*) FILTER (WHERE state = 'cancelled') AS cancelled,
             count(*) FILTER (WHERE finished_at > (SELECT at FROM since)) AS recent,
             extract(epoch FROM now() - greatest((SELECT at FROM since),
               min(claimed_at) FILTER (WHERE finished_at > (SELECT at FROM since) OR state = 'running'))) AS seconds
      FROM muster_tasks WHERE run_id = :run AND (kind = 'work' OR state = 'failed')""";

  private static final String STORED_COUNT =
      """
      SELECT succeeded_tasks + failed_tasks + cancelled_tasks AS total, 0 AS running, 0 AS recent, 0 AS seconds, now() AS now,
             succeeded_tasks AS succeeded, failed_tasks AS failed, cancelled_tasks AS cancelled
      FROM muster_runs WHERE id = :run""";

  private static final String OF_RUN =
      """
      SELECT p.*, (SELECT count(*) FROM muster_bad_rows WHERE run_id = :run) AS bad,
             :elapsed AS elapsed, r.finished_at IS NOT NULL AS ended,
             :advancing AS advancing
      FROM muster_runs r,
        (SELECT sum(p.done) AS visited, sum(p.changed) AS changed, bool_or(p.changed IS NOT NULL OR p.token = 0) AS swept,
                sum(CASE WHEN t.state = 'succeeded' THEN p.done ELSE greatest(p.done, p.total) END) AS estimated,
                sum(greatest(p.total - coalesce(p.done, 0), 0)) FILTER (WHERE t.state IN ('waiting', 'running')) AS remaining,
                count(p.total) FILTER (WHERE t.state <> 'succeeded') AS sized,
                sum(least(1, greatest(p.done, 0)::float8 / p.total)) FILTER (WHERE t.state = 'running' AND p.total > 0) AS partial
         FROM muster_reports p,
           LATERAL (SELECT state FROM muster_tasks WHERE run_id = :run AND id = p.task_id AND kind = 'work' LIMIT 1) t
         WHERE p.run_id = :run) p
      WHERE r.scheduler = :scheduler AND r.id = :run""";

  private static final String OF_TABLES =
      """
      SELECT * FROM (
        SELECT concat_ws('.', t.database_name, nullif(nullif(t.schema_name, 'public'), ''), t.table_name) AS "table",
               count(*) AS total, count(*) FILTER (WHERE t.state = 'waiting') AS waiting,
               count(*) FILTER (WHERE t.state = 'running') AS running,
               count(*) FILTER (WHERE t.state = 'succeeded') AS succeeded,
               count(*) FILTER (WHERE t.state = 'failed') AS failed,
               count(*) FILTER (WHERE t.state = 'cancelled') AS cancelled,
               sum(p.done) AS visited, sum(p.changed) AS changed, sum(b.n) AS bad,
               bool_or(p.changed IS NOT NULL OR p.token = 0) AS swept,
               count(*) FILTER (WHERE t.state IN ('waiting', 'running')) = 0 AS ended,
               (SELECT unfinished FROM muster_swept_tables
                WHERE run_id = :run AND database_name = t.database_name AND quoted_name = t.quoted_name) AS unfinished,
               sum(CASE WHEN t.state = 'succeeded' THEN p.done ELSE greatest(p.done, p.total) END) AS estimated,
               sum(greatest(p.total - coalesce(p.done, 0), 0)) FILTER (WHERE t.state IN ('waiting', 'running')) AS remaining,
               count(p.total) FILTER (WHERE t.state <> 'succeeded') AS sized,
               sum(least(1, greatest(p.done, 0)::float8 / p.total)) FILTER (WHERE t.state = 'running' AND p.total > 0) AS partial,
               extract(epoch FROM greatest(max(t.finished_at - t.claimed_at),
                 max(coalesce(t.finished_at, i.idle_since, r.finished_at, now())) - min(least(t.claimed_at, a.first))
                 - CASE WHEN max(i.resumed_at) BETWEEN min(least(t.claimed_at, a.first)) AND max(coalesce(t.finished_at, now()))
                        THEN max(i.idle) ELSE '0' END)) AS elapsed,
               :advancing AS advancing
        FROM muster_runs r LEFT JOIN muster_rests i ON i.run_id = r.id,
          (SELECT id, state, database_name, schema_name, table_name, quoted_name, claimed_at, finished_at
           FROM muster_tasks
           WHERE run_id = :run AND EXISTS (
             SELECT FROM (SELECT table_name FROM muster_tasks WHERE run_id = :run ORDER BY id LIMIT 10000) head
             WHERE table_name IS NOT NULL)
           ORDER BY id LIMIT 100000) t
          LEFT JOIN LATERAL (SELECT * FROM muster_reports WHERE run_id = :run AND task_id = t.id LIMIT 1) p ON true,
          LATERAL (SELECT count(*) AS n FROM muster_bad_rows WHERE run_id = :run AND task_id = t.id) b,
          LATERAL (SELECT min(started_at) AS first FROM muster_attempts WHERE run_id = :run AND task_id = t.id) a
        WHERE r.scheduler = :scheduler AND r.id = :run AND t.table_name IS NOT NULL
        GROUP BY t.database_name, t.schema_name, t.table_name, t.quoted_name) tables
      ORDER BY failed = 0, unfinished IS NULL, running = 0, waiting = 0, "table" LIMIT :limit""";

  private record Counted(@Nested Tally.Counts tasks, long recent, double seconds, Instant now) {}

  private record OfRun(RunInfo run, Counted counted, Sums sums, double recentRows)
      implements Tally, RunProgress {
    @Override
    public Counts tasks() {
      return counted.tasks();
    }

    @Override
    public double tasksPerSecond() {
      if (run.state().isOver()) {
        return Tally.super.tasksPerSecond();
      }
      return sums.advancing() && counted.seconds() > 0 ? counted.recent() / counted.seconds() : 0;
    }

    /**
     * While the run waits for more than a thread, one early task says nothing of when the next may
     * start. Nor can the run end before its wait does.
     */
    @Override
    public Optional<Duration> timeLeft() {
      Optional<WaitReason> wait =
          run.waitReason().filter(why -> why.kind() != WaitReason.Kind.TURN);
      if (wait.isPresent() && counted.recent() < 2 && recentRows == 0) {
        return Optional.empty();
      }
      Duration least =
          wait.flatMap(WaitReason::until)
              .map(until -> Duration.between(counted.now(), until))
              .orElse(Duration.ZERO);
      return Tally.super.timeLeft().filter(left -> left.compareTo(least) >= 0);
    }

    @Override
    public double fraction() {
      return run.state() == RunState.SUCCEEDED ? 1 : Tally.super.fraction();
    }
  }

  private record TableRow(
      String table,
      Optional<String> unfinished,
      @Nested Tally.Counts tasks,
      @Nested Tally.Sums sums) {}

  private record OfTable(
      String table, Optional<String> unfinished, Counts tasks, Sums sums, double recentRows)
      implements Tally, TableProgress {}

  Optional<RunProgress> ofRun(RunInfo run) {
    SqlCall count =
        run.state().isOver()
            ? sql.statement(STORED_COUNT)
            : sql.statement(ViewPlans.BY_INDEX, ViewPlans.WHOLE_RUN, COUNT);
    List<Counted> counted = count.bind("run", run.id()).write(Rows.of(Counted.class));
    if (counted.isEmpty()) {
      return Optional.empty();
    }
    return sql.statement(ViewPlans.BY_INDEX, OF_RUN)
        .bind("run", run.id())
        .bind("advancing", advances(run))
        .bind("elapsed", run.duration().toNanos() / 1e9)
        .writeFirst(Rows.of(Tally.Sums.class))
        .map(
            sums ->
                new OfRun(
                    run,
                    counted.get(0),
                    sums,
                    sums.moves() ? new RateView(sql).ofRun(run.id()) : 0));
  }

  List<TableProgress> ofTables(RunInfo info, int limit) {
    long run = info.id();
    List<TableRow> rows =
        sql.statement(ViewPlans.BY_INDEX, OF_TABLES)
            .bind("run", run)
            .bind("limit", limit)
            .bind("advancing", advances(info))
            .write(Rows.of(TableRow.class));
    Map<String, Double> rates =
        rows.stream().anyMatch(row -> row.sums().moves())
            ? new RateView(sql).ofTables(run)
            : Map.of();
    return rows.stream()
        .<TableProgress>map(
            row ->
                new OfTable(
                    row.table(),
                    row.unfinished(),
                    row.tasks(),
                    row.sums(),
                    rates.getOrDefault(row.table(), 0.0)))
        .toList();
  }

  /** A run that is held has no pace to go by. One that waits for a thread still has. */
  private boolean advances(RunInfo run) {
    return run.state() == RunState.RUNNING
        && !run.stopping()
        && run.waitReason().map(WaitReason::kind).filter(HOLDS::contains).isEmpty()
        && !new SweepView(sql).isHalted(run.id());
  }
}
