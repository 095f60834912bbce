package dev.muster.internal.sweep.plan;

import dev.muster.internal.catalog.TableIndex;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.walk.BatchFailure;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds an index that would spare a sweep most of a table. */
final class IndexAdvice {
  private static final Pattern PLANNED_ROWS = Pattern.compile(" rows=(\\d+)");
  private static final int LEAST_ROWS = 10_000;
  private static final int LEAST_GAIN = 4;

  private IndexAdvice() {}

  /** The first column of the index in which the filter and the SQL select the shortest stretch. */
  static Optional<String> of(Trial trial, PlannedTable planned, Connection connection)
      throws SQLException {
    SweepSettings settings = trial.settings();
    KeyedTable table = planned.table();
    if (!settings.walk().by().isEmpty() || settings.hasKeyBounds() || planned.rows() < LEAST_ROWS) {
      return Optional.empty();
    }
    Map<String, Object> values = settings.valuesWith(trial.run().parameters());
    Optional<String> best = Optional.empty();
    long fewest = planned.rows() / LEAST_GAIN;
    for (TableIndex index : TableIndex.of(table.oid(), connection)) {
      List<String> first = index.names().subList(0, 1);
      BoundSql explain = new BoundSql("EXPLAIN SELECT" + table.fromWhere() + "true");
      Stream.of(settings.filter(), trial.sql())
          .filter(Objects::nonNull)
          .flatMap(sql -> sql.conditionOn(first, trial.run().fireTime(), values).stream())
          .forEach(condition -> explain.add(" AND ").add(condition));
      long rows = rows(explain, connection);
      if (rows < fewest) {
        fewest = rows;
        best = Optional.of(first.get(0));
      }
    }
    return best;
  }

  /** A condition that needs the statement's other tables is no stretch of this one. */
  private static long rows(BoundSql explain, Connection connection) throws SQLException {
    Savepoint before = connection.setSavepoint();
    try {
      Matcher rows = PLANNED_ROWS.matcher(explain.one(connection, row -> row.getString(1)));
      return rows.find() ? Long.parseLong(rows.group(1)) : Long.MAX_VALUE;
    } catch (SQLException e) {
      if (BatchFailure.of(e) != BatchFailure.DEFINITION) {
        throw e;
      }
      connection.rollback(before);
      return Long.MAX_VALUE;
    }
  }
}
