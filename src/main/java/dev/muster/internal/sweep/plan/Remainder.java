package dev.muster.internal.sweep.plan;

import dev.muster.internal.catalog.CatalogEntry;
import dev.muster.internal.catalog.KeyColumn;
import dev.muster.internal.catalog.Survey;
import dev.muster.internal.catalog.TableFacts;
import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.Route;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.Rollback;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.walk.SchemaSlip;
import dev.muster.internal.sweep.walk.StatementTarget;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import dev.muster.job.RunContext;
import dev.muster.job.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import javax.sql.DataSource;

/** Counts the rows that still pass a sweep's filter, each table in one snapshot. */
public record Remainder(SweepSettings settings, RunContext run) {
  private static final SqlTemplate COUNT =
      SqlTemplate.ofStatements("SELECT count(*) FROM {table} WHERE {range}");

  /** By table, in every database. */
  public Map<String, Long> everywhere() throws SQLException, InterruptedException {
    Map<String, DataSource> databases = settings.databases().current();
    return new Remainder(settings.among(databases.keySet()), run).in(databases);
  }

  private Map<String, Long> in(Map<String, DataSource> databases)
      throws SQLException, InterruptedException {
    Survey<DatabasePlan> survey = DatabasePlan.survey(settings, run, databases, 1);
    survey.requireAll();
    DatabasePlan.requireMatches(settings, databases.keySet(), survey, false);
    Map<String, Long> counts = new TreeMap<>();
    for (Map.Entry<String, DatabasePlan> plan : survey.answers().entrySet()) {
      try (Connection connection =
          Borrowing.briefly(settings.databases().dataSource(plan.getKey()))) {
        counts.putAll(in(plan.getValue(), connection));
      }
    }
    return counts;
  }

  /** By table. One that has no key counts too, unless the sweep leaves those out. */
  Map<String, Long> in(DatabasePlan plan, Connection connection) throws SQLException {
    Map<String, Long> counts = new TreeMap<>();
    Map<Long, List<KeyColumn>> keys = new HashMap<>();
    plan.tables().forEach(planned -> keys.put(planned.table().oid(), planned.table().key()));

    for (CatalogEntry entry : plan.listing().entries()) {
      boolean keyless = plan.keyless().contains(entry.taskName());
      if (keyless && settings.hasKeyBounds() && !settings.skipKeyless()) {
        throw new DoNotRetryException(settings.walk().refusal(Texts.quote(entry.taskName())));
      }
      if (!keyless || !settings.skipKeyless()) {
        List<KeyColumn> key = keys.getOrDefault(entry.oid(), List.of(KeyColumn.POSITION));
        counts.put(entry.taskName(), count(entry, key, connection));
      }
    }
    return counts;
  }

  private long count(CatalogEntry entry, List<KeyColumn> key, Connection connection)
      throws SQLException {
    String table = "table " + Texts.quote(entry.taskName());
    TableFacts facts =
        TableFacts.named(entry.database(), entry.schema(), entry.table(), key, connection)
            .orElseThrow(
                () ->
                    new MusterException(table + " was dropped or renamed as it was being counted"));
    Optional<CatalogEntry> parent = settings.selection().parent(facts);
    TableName name = TableName.of(entry.database(), entry.schema(), entry.table());
    KeyedTable routed =
        new KeyedTable(name, entry.oid(), false, false, key, List.of(), null)
            .by(Route.of(settings, facts, parent, settings.lockTimeout(), connection));
    StatementTarget target =
        new StatementTarget(settings, run, routed, COUNT, withinBounds(routed, connection, entry));
    BoundSql sql =
        SweepSettings.timeouts(settings.statementTimeout(), Duration.ZERO)
            .add(settings.meaning(routed));
    sql.add(routed.guard()).add(target.fill(COUNT, Map.of()));
    return Rollback.after(
        connection,
        open -> {
          long rows = sql.one(open, row -> row.getLong(1));
          SchemaSlip.refuse(settings, routed, COUNT, open);
          return rows;
        });
  }

  /** The keys within the bounds, which are read under settings of their own. */
  private Function<String, BoundSql> withinBounds(
      KeyedTable table, Connection connection, CatalogEntry entry) throws SQLException {
    if (!settings.hasKeyBounds()) {
      return alias -> new BoundSql("true");
    }
    Optional<KeyRange> range =
        Rollback.after(
            connection,
            open ->
                table
                    .reader(open, settings.opening(table))
                    .extent(settings, run, entry.taskName()));
    return alias ->
        range.map(keys -> table.covering(keys, alias)).orElseGet(() -> new BoundSql("false"));
  }
}
