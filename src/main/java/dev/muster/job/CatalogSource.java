package dev.muster.job;

import dev.muster.internal.catalog.CatalogEntry;
import dev.muster.internal.catalog.Listing;
import dev.muster.internal.catalog.Selection;
import dev.muster.internal.catalog.Survey;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import javax.sql.DataSource;

/**
 * A task for each table, or each schema, that patterns match when a run is planned, largest first.
 * Immutable: each method returns a copy.
 *
 * @see Databases#tables
 * @see Databases#schemas
 */
public final class CatalogSource implements TaskSource {
  private final Databases databases;
  private final Selection selection;

  CatalogSource(Databases databases, Selection selection) {
    this.databases = databases;
    this.selection = selection;
  }

  /** Leaves out what these patterns match. A partitioned table takes its partitions with it. */
  public CatalogSource excluding(String... patterns) {
    return new CatalogSource(databases, selection.excluding(patterns));
  }

  /** Accepts a pattern that matches nothing, which otherwise fails the run. */
  public CatalogSource allowingNoMatch() {
    return new CatalogSource(databases, selection.allowingNoMatch());
  }

  @Override
  public Optional<Databases> databases() {
    return Optional.of(databases);
  }

  @Override
  public void plan(TaskPlan plan) throws SQLException, InterruptedException {
    Map<String, DataSource> all = databases.current();
    Optional<String> deferred = plan.deferredDatabase();
    Map<String, DataSource> asked =
        deferred.map(name -> Map.of(name, databases.dataSource(name))).orElse(all);
    Selection meant = selection.among(all.keySet());
    Survey<Listing> survey =
        Survey.of(asked, meant::reaches, databases.planningTimeout(), meant::list);
    if (deferred.isPresent()) {
      survey.requireAll();
    }
    Optional<String> refusal = meant.refusal(all.keySet(), survey.answers(), deferred.isPresent());
    if (refusal.isPresent()) {
      throw new DoNotRetryException(refusal.get());
    }
    survey.deferFailures(plan::deferDatabase);
    survey.answers().values().stream()
        .flatMap(listing -> listing.entries().stream())
        .sorted(CatalogEntry.LARGEST_FIRST)
        .forEachOrdered(entry -> plan.add(task(entry)));
  }

  private static TaskSpec task(CatalogEntry entry) {
    TaskSpec task = TaskSpec.named(entry.taskName());
    return entry.table().isEmpty()
        ? task.withSchema(entry.database(), entry.schema())
        : task.withTable(
            TableName.of(entry.database(), entry.schema(), entry.table(), entry.quoted()));
  }
}
