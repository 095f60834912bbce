package dev.muster.sweep;

import dev.muster.internal.catalog.Survey;
import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import dev.muster.job.RunContext;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.sql.DataSource;

/** What a sweep would visit, as found by {@link Sweep#preview}. */
public final class SweepPreview {
  private record TrialRun(
      String job, long runId, long runNumber, Instant fireTime, Map<String, String> parameters)
      implements RunContext {}

  private interface Step<T> {
    T on(Connection connection) throws SQLException;
  }

  private final SweepSettings settings;
  private final List<SweptTable> tables;
  private final List<String> keyless;

  private SweepPreview(SweepSettings settings, Survey<DatabasePlan> survey) {
    this.settings = settings;
    this.tables = DatabasePlan.tables(survey);
    this.keyless = DatabasePlan.keyless(survey);
  }

  static SweepPreview of(SweepSettings settings) {
    try {
      Map<String, DataSource> databases = settings.databases().current();
      Survey<DatabasePlan> survey = DatabasePlan.survey(settings, databases, 1);
      survey.requireAll();
      DatabasePlan.requireMatches(settings, databases.keySet(), survey, false);
      return new SweepPreview(settings, survey);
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
   * @throws MusterException if the SQL fails, does not fit a table, never uses the swept table, or
   *     reaches outside its batch as a forgotten join does
   */
  public Optional<BatchTrial> tryBatch(String sql, Map<String, String> parameters) {
    SqlTemplate template = SqlTemplate.ofStatements(sql);

    RunContext run = new TrialRun("preview", 0, 0, Instant.now(), Checks.parameters(parameters));
    TrialPlans plans = new TrialPlans(settings, run, template);
    List<SweptTable> ready = new ArrayList<>();
    for (SweptTable table : tables) {
      if (rolledBack(table, connection -> plans.check(table, connection))
          && !table.assignments().isEmpty()) {
        ready.add(table);
      }
    }
    return ready.stream()
        .findFirst()
        .map(table -> rolledBack(table, connection -> measure(table, template, run, connection)));
  }

  private <T> T rolledBack(SweptTable table, Step<T> step) {
    try (Connection connection =
        Borrowing.briefly(settings.databases().dataSource(table.table().database()))) {
      boolean autoCommit = connection.getAutoCommit();
      connection.setAutoCommit(false);
      try {
        return step.on(connection);
      } finally {
        connection.rollback();
        connection.setAutoCommit(autoCommit);
      }
    } catch (SQLException | DoNotRetryException e) {
      Exception error = BatchFailure.withoutRow(e);
      throw new MusterException(
          "the trial batch on %s failed: %s"
              .formatted(
                  Texts.quote(table.name()), Texts.oneLine(String.valueOf(error.getMessage()))),
          error);
    }
  }

  private BatchTrial measure(
      SweptTable table, SqlTemplate template, RunContext run, Connection connection)
      throws SQLException {
    Assignment first = table.assignments().get(0);
    KeyReader.Counted keys =
        new KeyReader(first.table(), connection, settings.opening())
            .next(first.range(), settings.batchSize());
    BoundSql sql =
        new OpenBatch(settings, run, first.table(), keys, connection).fill(template, Map.of());
    List<SqlTemplate> statements = template.statements();
    List<String> queryPlan =
        statements.size() == 1
            ? new BoundSql().add("EXPLAIN ").add(sql).query(connection, row -> row.getString(1))
            : List.of();
    TrialReach reach = new TrialReach(settings, run, first, connection);
    long changed = 0;
    for (SqlTemplate statement : statements) {
      changed += reach.execute(statement, keys);
    }
    long start = System.nanoTime();
    new BoundSql().add(RangeWalk.CHECK_DEFERRED).execute(connection);
    return new BatchTrial(
        table, keys, changed, reach.spent().plusNanos(System.nanoTime() - start), queryPlan);
  }
}
