package dev.muster.internal.sweep.walk;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.Parent;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.template.TableUses;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.RunContext;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * A user's statements, filled in for one batch so that they do what they would in psql on the table
 * that the user named. A part is written directly only where nothing can tell the difference, which
 * spares a hash partition's batch a search of every other partition.
 */
public final class StatementTarget implements SqlTemplate.Batch {
  private final SweepSettings settings;
  private final RunContext run;
  private final KeyedTable table;
  private final Function<String, BoundSql> keys;
  private final TableUses uses;
  private final Optional<Parent> through;

  /** Throws if the SQL does not suit the table. {@code keys} turns a qualifier into the range. */
  public StatementTarget(
      SweepSettings settings,
      RunContext run,
      KeyedTable table,
      SqlTemplate statement,
      Function<String, BoundSql> keys) {
    this.settings = settings;
    this.run = run;
    this.table = table;
    this.keys = keys;
    this.uses = statement.uses();
    Optional<Parent> parent = uses.hasTable() ? table.route().parent() : Optional.empty();
    this.through = parent.filter(found -> !found.bypassable() || wouldDiffer(found));
    if (!uses.hasTable()) {
      requireOwnName(statement);
    } else if (uses.hasOnly()
        && (table.hasHeirs() || parent.filter(found -> !found.partitioned()).isPresent())) {
      throw new DoNotRetryException(
          "the SQL has ONLY {table}, but the sweep visits the tables that inherit as well; leave out ONLY, and exclude those that must not change");
    } else if (through
        .map(found -> !staysInPart(found))
        .orElse(table.hasHeirs() && !uses.drivesOwnRows(table.columnNames()))) {
      throw new DoNotRetryException(
          "the SQL must go through %s, where it could reach another part's rows with the same keys; put {range} in the WHERE of each {table} that it changes, as {range:alias} if that has an alias, and leave out ONLY"
              .formatted(Texts.oneLine(table(TableUses.Role.WHOLE))));
    }
  }

  /** Fills the statements, or one of them. Values in {@code more} win over any others. */
  public BoundSql fill(SqlTemplate statements, Map<String, ?> more) {
    SqlTemplate filter = settings.filter();
    Map<String, Object> values = settings.valuesWith(run.parameters());
    values.putAll(more);
    statements.refuseQuotedValues(values.keySet(), filter);
    if (filter != null) {
      filter.refuseQuotedValues(values.keySet(), statements);
    }
    return statements.fill(this, run.fireTime(), values);
  }

  /** Fills a statement of Muster's own, beside which the filter's values are not judged. */
  public BoundSql fillOwn(SqlTemplate statement) {
    return statement.fill(this, run.fireTime(), settings.valuesWith(run.parameters()));
  }

  @Override
  public String table(TableUses.Role role) {
    return switch (role) {
      case WHOLE -> table.route().parent().map(Parent::quoted).orElse(table.name().quoted());
      case QUALIFIER -> through.map(Parent::quoted).orElse(table.name().quoted());
      case RANGED, DRIVING -> through.map(Parent::quoted).orElse(table.own());
    };
  }

  @Override
  public String schema() {
    return Identifiers.quote(table.named().schema());
  }

  @Override
  public BoundSql range(int token, String qualifier) {
    BoundSql range = new BoundSql();
    if (through.isPresent()) {
      String alias = uses.aliasFor(token);
      String owner = alias.isEmpty() ? through.get().quoted() : alias;
      range.add(through.get().filter().sql(owner + ".") + " AND ");
    }
    range.add(keys.apply(qualifier));
    SqlTemplate filter = settings.filter();
    if (filter != null) {
      Map<String, Object> values = settings.valuesWith(run.parameters());
      // The line break ends a comment that the filter may close with.
      range.add(" AND (").add(filter.fill(this, run.fireTime(), values)).add("\n)");
    }
    return range;
  }

  /** The partitioned table within which the SQL could move a row to another partition. */
  Optional<Parent> movesRowsIn() {
    return through
        .filter(parent -> parent.partitioned() && uses.hasWord("update"))
        .filter(parent -> parent.triggerSetsRows() || parent.filter().reads(uses::maySet));
  }

  /** Whether the SQL depends on the parent's columns, its defaults, its name or its other parts. */
  private boolean wouldDiffer(Parent parent) {
    boolean inserts = uses.hasWord("insert");
    return uses.hasWord("default")
        || (inserts
            && (uses.hasWord("merge")
                || (uses.hasWord("conflict") && uses.has(TableUses.Role.QUALIFIER))))
        || (!parent.columns().equals(parent.partColumns()) && uses.readsWholeRows())
        || (uses.has(TableUses.Role.DRIVING)
            && (staysInPart(parent) || !uses.drivesOwnRows(table.columnNames())));
  }

  private boolean staysInPart(Parent parent) {
    return uses.rangesAreTied()
        && (!uses.has(TableUses.Role.DRIVING) || (parent.keyIsUnique() && !uses.hasWord("ctid")));
  }

  /**
   * With a fixed name, such as a partitioned table's, the SQL would run on the same rows for the
   * ranges of each table that is swept.
   */
  private void requireOwnName(SqlTemplate statement) {
    boolean named = statement.text().contains(table.own());
    if (named && table.route().detour().isPresent()) {
      throw new DoNotRetryException(
          "the SQL names %s itself, which would bypass the policies, triggers or grants of %s; write {table} in place of the table's name"
              .formatted(Texts.oneLine(table.name().quoted()), Texts.oneLine(table.sql())));
    }
    boolean namesParent =
        table
            .route()
            .parent()
            .filter(parent -> parent.hasOtherParts() && uses.hasWord(parent.name()))
            .isPresent();
    if (!named && (!table.alone() || table.hasHeirs() || namesParent)) {
      throw new DoNotRetryException(
          "the SQL has no {table}, but the sweep visits several tables or partitions, so it could change a row once for each; write {table} in place of the table's name");
    }
  }
}
