package dev.muster.internal.sweep.plan;

import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.sql.Connections;
import dev.muster.internal.sweep.key.BatchKeys;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.RangeReader;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.Rollback;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.walk.BatchFailure;
import dev.muster.internal.sweep.walk.BatchSession;
import dev.muster.internal.sweep.walk.FilterExit;
import dev.muster.internal.sweep.walk.OpenBatch;
import dev.muster.internal.sweep.walk.RowDrift;
import dev.muster.internal.sweep.walk.RowMover;
import dev.muster.internal.sweep.walk.SchemaSlip;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import dev.muster.job.RunContext;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.sql.DataSource;

/** Tries a sweep's SQL out, in transactions that are rolled back. */
public record Trial(SweepSettings settings, RunContext run, SqlTemplate sql) {
  /** What the SQL did to one batch. */
  public record Result(
      PlannedTable table,
      BatchKeys keys,
      long changed,
      Duration duration,
      List<String> queryPlan,
      Optional<String> betterIndex) {}

  public static Trial of(SweepSettings settings, String sql, Map<String, String> parameters) {
    SqlTemplate template = SqlTemplate.ofStatements(sql);
    return new Trial(settings, TrialRun.with(parameters), template);
  }

  /** Checks the SQL against every table, then runs it on the first that has rows and is free. */
  public Optional<Result> onFirstOf(List<PlannedTable> tables) {
    TrialPlans plans = new TrialPlans(settings, run, sql);
    List<PlannedTable> ready = new ArrayList<>();
    for (PlannedTable table : tables) {
      if (rolledBack(table, open -> plans.check(table, open)) && table.hasRows()) {
        ready.add(table);
      }
    }
    return ready.stream().findFirst().map(table -> rolledBack(table, open -> measure(table, open)));
  }

  /** Checks the mover's destination for every table, then tries it on the first that has rows. */
  public Optional<Result> onFirstOf(List<PlannedTable> tables, RowMover mover) {
    try {
      checkAll(settings, mover, tables);
    } catch (SQLException | DoNotRetryException e) {
      throw new MusterException(String.valueOf(e.getMessage()), e);
    }
    return tables.stream()
        .filter(table -> table.hasRows() && table.table().checked() != null)
        .findFirst()
        .map(table -> rolledBack(table, open -> move(table, mover, open)));
  }

  /** A table that was locked at planning is checked by its first batch. */
  static void checkAll(SweepSettings settings, RowMover mover, List<PlannedTable> tables)
      throws SQLException {
    for (PlannedTable planned : tables) {
      KeyedTable table = planned.table();
      if (table.checked() != null) {
        try (Connection connection =
            Borrowing.briefly(settings.databases().dataSource(table.name().database()))) {
          Rollback.after(
              connection,
              open -> {
                settings.opening(table).execute(open);
                mover.check(table, open);
                return true;
              });
        }
      }
    }
  }

  private Result move(PlannedTable table, RowMover mover, Connection connection)
      throws SQLException {
    RangeReader reader = table.table().reader(connection, settings.opening(table.table()));
    BatchKeys keys = reader.next(table.ranges().get(0), settings.batchSize());
    OpenBatch batch = new OpenBatch(settings, run, table.table(), keys, connection);
    SchemaSlip.refuse(settings, table.table(), sql, connection);
    Optional<String> index = IndexAdvice.of(this, table, connection);
    long start = System.nanoTime();
    try {
      mover.handle(batch);
    } catch (SQLException e) {
      requireLeftToNextPass(e);
    }
    return new Result(
        table,
        keys,
        batch.changed(),
        Duration.ofNanos(System.nanoTime() - start),
        List.of(),
        index);
  }

  /** A run that passes again leaves the rows that are still referred to for later. */
  private void requireLeftToNextPass(SQLException e) throws SQLException {
    if (!settings.walk().untilDone() || !Errors.hasState(e, SqlStates.FOREIGN_KEY_VIOLATION)) {
      throw e;
    }
  }

  private <T> T rolledBack(PlannedTable table, Connections.Work<T> work) {
    DataSource database = settings.databases().dataSource(table.table().name().database());
    try (Connection connection = Borrowing.briefly(database)) {
      return Rollback.after(connection, work);
    } catch (SQLException | DoNotRetryException e) {
      Exception error = BatchFailure.withoutRow(e);
      String why = Texts.oneLine(String.valueOf(error.getMessage()));
      throw new MusterException(
          "the trial batch on %s failed: %s".formatted(Texts.quote(table.name()), why), error);
    }
  }

  private Result measure(PlannedTable table, Connection connection) throws SQLException {
    KeyRange range = table.ranges().get(0);
    RangeReader reader = table.table().reader(connection, settings.opening(table.table()));
    BatchKeys keys = reader.next(range, settings.batchSize());
    OpenBatch batch = new OpenBatch(settings, run, table.table(), keys, connection);
    BoundSql filled = batch.target(sql).fill(sql, Map.of());
    List<SqlTemplate> statements = sql.statements();
    List<String> queryPlan =
        statements.size() == 1
            ? new BoundSql("EXPLAIN ").add(filled).query(connection, row -> row.getString(1))
            : List.of();
    Optional<String> index = IndexAdvice.of(this, table, connection);
    TrialReach reach = new TrialReach(settings, run, table.table(), range, connection);
    long changed = 0;
    long nanos = 0;
    FilterExit exit = FilterExit.before(batch, sql);
    RowDrift drift = RowDrift.before(batch, sql);
    long start;
    try {
      for (SqlTemplate statement : statements) {
        TrialReach.Effect effect = reach.execute(statement, keys);
        changed += effect.reported();
        nanos += effect.nanos();
      }
      exit.require();
      drift.refuse(table.last());
      start = System.nanoTime();
      new BoundSql(BatchSession.CHECK_DEFERRED).execute(connection);
    } catch (SQLException e) {
      requireLeftToNextPass(e);
      return new Result(table, keys, 0, Duration.ofNanos(nanos), List.copyOf(queryPlan), index);
    }
    Duration spent = Duration.ofNanos(nanos + System.nanoTime() - start);
    return new Result(table, keys, changed, spent, List.copyOf(queryPlan), index);
  }
}
