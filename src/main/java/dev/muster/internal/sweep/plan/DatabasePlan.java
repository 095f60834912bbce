package dev.muster.internal.sweep.plan;

import dev.muster.internal.catalog.Listing;
import dev.muster.internal.catalog.Survey;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.RunContext;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import javax.sql.DataSource;

/**
 * What a sweep has to do in one database.
 *
 * @param identity equal for two names of one database
 * @param keyless the names of the tables that have no usable key
 */
public record DatabasePlan(
    String identity, Listing listing, List<PlannedTable> tables, List<String> keyless) {
  /** Plans the databases that the patterns reach, each on a thread of its own. */
  public static Survey<DatabasePlan> survey(
      SweepSettings settings, RunContext run, Map<String, DataSource> databases, int threads)
      throws InterruptedException {
    Survey<DatabasePlan> survey =
        Survey.of(
            databases,
            settings.selection()::reaches,
            settings.databases().planningTimeout(),
            (name, connection) -> new TablePlanner(settings, run, connection, threads).plan(name));
    for (Throwable failure : survey.failures().values()) {
      if (failure instanceof DoNotRetryException refusal) {
        throw refusal;
      }
    }
    if (!settings.readOnly()) {
      refuseRepeats(survey);
    }
    return survey;
  }

  /** Under row-level security, each name may well see rows of its own. */
  private static void refuseRepeats(Survey<DatabasePlan> survey) {
    Map<List<String>, PlannedTable> seen = new HashMap<>();
    for (DatabasePlan plan : survey.answers().values()) {
      for (PlannedTable table : plan.tables()) {
        String quoted = table.table().name().quoted();
        PlannedTable first = seen.put(List.of(plan.identity(), quoted), table);
        if (first != null
            && !(first.filtered()
                && table.filtered()
                && Collections.disjoint(first.ends(), table.ends()))) {
          throw new DoNotRetryException(
              "%s and %s are one table, whose rows would be changed twice; name each database once, or exclude one of the two"
                  .formatted(Texts.quote(first.name()), Texts.quote(table.name())));
        }
      }
    }
  }

  /** Throws if a pattern matched nothing. */
  public static void requireMatches(
      SweepSettings settings,
      Set<String> databases,
      Survey<DatabasePlan> survey,
      boolean deferred) {
    Map<String, Listing> listings = new TreeMap<>();
    survey.answers().forEach((database, plan) -> listings.put(database, plan.listing()));
    Optional<String> refusal = settings.selection().refusal(databases, listings, deferred);
    if (refusal.isPresent()) {
      throw new DoNotRetryException(refusal.get());
    }
  }

  public static List<PlannedTable> tables(Survey<DatabasePlan> survey) {
    Comparator<PlannedTable> smallestFirst = Comparator.comparingLong(PlannedTable::rows);
    return survey.answers().values().stream()
        .flatMap(plan -> plan.tables().stream())
        .sorted(smallestFirst.reversed().thenComparing(PlannedTable::name))
        .toList();
  }

  public static List<String> keyless(Survey<DatabasePlan> survey) {
    return survey.answers().values().stream()
        .flatMap(plan -> plan.keyless().stream())
        .sorted()
        .toList();
  }
}
