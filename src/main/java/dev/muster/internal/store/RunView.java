package dev.muster.internal.store;

import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.run.StoredRun;
import dev.muster.internal.text.Texts;
import dev.muster.job.RunState;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads runs. */
public final class RunView {
  private static final String PAGE =
      """
      SELECT *, now() AS now FROM muster_runs
      WHERE scheduler = :scheduler AND NOT pruning AND id < :before
        AND (:job = '' OR job = :job) AND (:state = '' OR state = :state) AND (NOT :open OR finished_at IS NULL)
      ORDER BY id DESC LIMIT :limit""";

  private static final String ONE =
      "SELECT *, now() AS now FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning";

  // Naming the job as a range keeps the planner off the primary key, where a rare job is a long
  // walk.
  private static final String RECENT =
      """
      SELECT r.*, now() AS now FROM unnest(CAST(:jobs AS text[])) AS j (name), LATERAL (
        SELECT * FROM muster_runs WHERE scheduler = :scheduler AND job BETWEEN j.name AND j.name AND NOT pruning
        ORDER BY job DESC, id DESC LIMIT 10) r
      ORDER BY r.id DESC""";

  private final Sql sql;

  private record Line(
      long id,
      String job,
      long number,
      RunState state,
      Cause cause,
      Instant fireTime,
      Map<String, String> parameters,
      boolean paused,
      boolean stopping,
      Optional<String> reason,
      Optional<Instant> startedAt,
      Optional<Instant> finishedAt,
      Duration duration)
      implements RunInfo {
    /** Without the parameters, which do not belong in logs. */
    @Override
    public String toString() {
      return "run %s of job %s, %s".formatted(id, Texts.quote(job), Columns.word(state));
    }
  }

  public RunView(Sql sql) {
    this.sql = sql;
  }

  public List<RunInfo> page(RunQuery query) {
    return sql.statement(ViewPlans.BY_SIZE, PAGE)
        .bind("before", query.before())
        .bind("job", query.job().orElse(""))
        .bind("state", query.state().map(Columns::word).orElse(""))
        .bind("open", query.state().filter(state -> !state.isOver()).isPresent())
        .bind("limit", query.limit())
        .write(RunView::map);
  }

  public Optional<RunInfo> find(long run) {
    return sql.statement(ONE).bind("run", run).read(RunView::map).stream().findFirst();
  }

  /** The run, which must exist. */
  public RunInfo get(String scheduler, long run) {
    return find(run).orElseThrow(() -> StoredRun.missing(scheduler, run));
  }

  List<RunInfo> recent(String[] jobs) {
    return sql.statement(ViewPlans.BY_INDEX, RECENT).bind("jobs", jobs).write(RunView::map);
  }

  private static RunInfo map(ResultSet row) throws SQLException {
    Optional<Instant> started = Columns.optionalInstant(row, "started_at");
    Optional<Instant> finished = Columns.optionalInstant(row, "finished_at");
    Instant end = finished.orElse(Columns.instant(row, "now"));
    return new Line(
        row.getLong("id"),
        row.getString("job"),
        row.getLong("number"),
        Columns.constant(RunState.class, row, "state"),
        Columns.constant(RunInfo.Cause.class, row, "cause"),
        Columns.optionalInstant(row, "firing").orElse(Columns.instant(row, "due_at")),
        Columns.pairs(Columns.texts(row, "parameters")),
        finished.isEmpty() && row.getBoolean("paused"),
        finished.isEmpty() && row.getString("outcome") != null,
        Optional.ofNullable(row.getString("reason")),
        started,
        finished,
        started
            .filter(end::isAfter)
            .map(start -> Duration.between(start, end))
            .orElse(Duration.ZERO));
  }
}
