package dev.muster.sweep;

import dev.muster.internal.catalog.Survey;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.plan.DatabasePlan;
import dev.muster.internal.sweep.plan.PlannedTable;
import dev.muster.internal.sweep.plan.Trial;
import dev.muster.internal.sweep.plan.TrialRun;
import dev.muster.internal.sweep.walk.RowMover;
import dev.muster.internal.text.Checks;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.sql.DataSource;

/** What a sweep would visit, as found by {@link Sweep#preview}. */
public final class SweepPreview {
  private final SweepSettings settings;
  private final List<PlannedTable> planned;
  private final List<SweptTable> tables;
  private final List<String> keyless;

  private SweepPreview(SweepSettings settings, Survey<DatabasePlan> survey) {
    this.settings = settings;
    this.planned = DatabasePlan.tables(survey);
    this.tables = planned.stream().map(SweptTable::new).toList();
    this.keyless = DatabasePlan.keyless(survey);
  }

  static SweepPreview of(SweepSettings given) {
    return reading(
        () -> {
          Map<String, DataSource> databases = given.databases().current();
          SweepSettings settings = given.among(databases.keySet());
          Survey<DatabasePlan> survey =
              DatabasePlan.survey(settings, TrialRun.with(Map.of()), databases, 1);
          survey.requireAll();
          DatabasePlan.requireMatches(settings, databases.keySet(), survey, false);
          return new SweepPreview(settings, survey);
        });
  }

  interface Read<T> {
    T get() throws SQLException, InterruptedException;
  }

  /** Turns whatever goes wrong in reading a sweep's tables into a {@link MusterException}. */
  static <T> T reading(Read<T> read) {
    try {
      return read.get();
    } catch (SQLException | DoNotRetryException e) {
      throw new MusterException(String.valueOf(e.getMessage()), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new MusterException("interrupted while listing the sweep's tables", e);
    }
  }

  /** The tables that have a usable key, most rows first. */
  public List<SweptTable> tables() {
    return tables;
  }

  /**
   * The names of the matching tables that have none. They fail a run, unless it is {@link
   * Sweep#skippingKeylessTables}.
   */
  public List<String> keylessTables() {
    return keyless;
  }

  /**
   * Has the SQL planned for every table, then runs it on the first batch of the largest and rolls
   * that back. A table that is locked is passed over. Sequences that it draws on stay advanced.
   *
   * @param parameters stand in for the run's
   * @return empty if every table is empty or locked
   * @throws MusterException if the SQL fails, does not fit a table, would miss rows of another
   *     table, or reaches outside its batch as a forgotten join does
   */
  public Optional<BatchTrial> tryBatch(String sql, Map<String, String> parameters) {
    return Trial.of(settings, sql, parameters).onFirstOf(planned).map(this::shown);
  }

  /**
   * Checks the archive's columns against every table, then moves the first batch of the largest and
   * takes that back at both ends.
   *
   * @param parameters stand in for the run's
   * @return empty if every table is empty or locked
   * @throws MusterException if a value could be lost, or the batch fails
   */
  public Optional<BatchTrial> tryBatch(Archive archive, Map<String, String> parameters) {
    return new Trial(settings, TrialRun.with(parameters), RowMover.DELETE)
        .onFirstOf(planned, Checks.given("archive", archive).archiver().fitting(settings))
        .map(this::shown);
  }

  private BatchTrial shown(Trial.Result result) {
    return new BatchTrial(tables.get(planned.indexOf(result.table())), result);
  }
}
