package dev.muster.internal.sweep.plan;

import dev.muster.internal.catalog.Survey;
import dev.muster.internal.execute.RangePlan;
import dev.muster.internal.store.task.TableRecord;
import dev.muster.internal.sweep.key.Assignment;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.walk.OpenBatch;
import dev.muster.internal.sweep.walk.RowMover;
import dev.muster.internal.text.Texts;
import dev.muster.internal.transaction.TableRecords;
import dev.muster.job.Databases;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.RunContext;
import dev.muster.job.TaskPlan;
import dev.muster.job.TaskSource;
import dev.muster.sweep.BatchHandler;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A sweep's task source: a task for each range of each table that has rows. */
public record SweepPlanner(SweepSettings settings, BatchHandler handler) implements TaskSource {
  private static final Logger LOG = LoggerFactory.getLogger(SweepPlanner.class);
  private static final int MAX_NAMED = 20;

  @Override
  public Optional<Databases> databases() {
    return Optional.of(settings.databases());
  }

  @Override
  public void plan(TaskPlan plan) throws SQLException, InterruptedException {
    if (!(plan instanceof RangePlan ranges)) {
      throw new DoNotRetryException(
          "a sweep must be planned by a node; add its job to a TaskSchedulerManager");
    }
    SqlTemplate sql = handler instanceof OpenBatch.SqlOnly only ? only.sql() : null;
    Set<String> values = settings.valuesWith(plan.parameters()).keySet();
    Stream.of(sql, settings.filter())
        .filter(Objects::nonNull)
        .forEach(template -> template.requireValues(values));
    if (sql != null) {
      sql.refuseQuotedValues(values, settings.filter());
    }

    Map<String, DataSource> all = settings.databases().current();
    new SweepPlanner(settings.among(all.keySet()), handler).plan(ranges, all);
  }

  private void plan(RangePlan plan, Map<String, DataSource> all)
      throws SQLException, InterruptedException {
    Optional<String> deferred = plan.deferredDatabase();
    Map<String, DataSource> asked =
        deferred.map(name -> Map.of(name, settings.databases().dataSource(name))).orElse(all);
    Survey<DatabasePlan> survey = DatabasePlan.survey(settings, plan, asked, plan.clusterThreads());
    if (deferred.isPresent()) {
      survey.requireAll();
    }
    DatabasePlan.requireMatches(settings, all.keySet(), survey, deferred.isPresent());
    checkKeys(DatabasePlan.keyless(survey));
    if (handler instanceof RowMover mover) {
      List<PlannedTable> tables = DatabasePlan.tables(survey);
      Trial.checkAll(settings, mover, tables);
      mover.prepare(tables.stream().map(PlannedTable::record).toList());
    }
    TableRecords records = plan.newRecords();
    survey.answers().forEach((database, found) -> record(database, found, plan, records));
    if (deferred.isPresent() && !settings.readOnly()) {
      refuseNamesakes(deferred.get(), plan, records);
    }
    survey.deferFailures(plan::deferDatabase);
    DatabasePlan.tables(survey).stream()
        .flatMap(table -> table.tasks().stream())
        .sorted(Comparator.comparingLong(Assignment::rows).reversed())
        .forEachOrdered(range -> plan.add(range.task(range.label()), range.rows()));
    if (settings.walk().untilDone()) {
      survey.answers().keySet().forEach(database -> plan.add(PassCheck.first(database), 0));
    }
  }

  private void record(String database, DatabasePlan found, RangePlan ranges, TableRecords records) {
    if (!settings.readOnly() && !found.tables().isEmpty()) {
      ranges.checkTransactions(database);
    }
    List<TableRecord> tables =
        found.tables().stream().filter(PlannedTable::hasRows).map(PlannedTable::record).toList();
    if (!tables.isEmpty()) {
      records.record(database, tables);
    }
  }

  /**
   * Surveys a late database together with those that it may be another name of, since only two live
   * answers tell a server from its clone. Each records its tables first, so two cannot miss each
   * other.
   */
  private void refuseNamesakes(String late, RunContext run, TableRecords records)
      throws SQLException, InterruptedException {
    Map<String, DataSource> together = new HashMap<>();
    Stream.concat(Stream.of(late), records.namesakes(late).stream())
        .forEach(name -> together.put(name, settings.databases().dataSource(name)));
    if (together.size() > 1) {
      DatabasePlan.survey(settings, run, together, 1).requireAll();
    }
  }

  private void checkKeys(List<String> keyless) {
    if (keyless.isEmpty()) {
      return;
    }
    String names =
        keyless.stream().limit(MAX_NAMED).map(Texts::quote).collect(Collectors.joining(", "))
            + (keyless.size() > MAX_NAMED ? " and " + (keyless.size() - MAX_NAMED) + " more" : "");
    if (!settings.skipKeyless()) {
      throw new DoNotRetryException(settings.walk().refusal(names));
    }
    LOG.warn("Leaving out tables that have no key to sweep by: {}", names);
  }
}
