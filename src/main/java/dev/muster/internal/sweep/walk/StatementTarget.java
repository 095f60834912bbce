package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.Parent;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.template.TableUses;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import java.util.Optional;

/**
 * What {@code {table}} stands for in one statement, so that it does what it would in psql on the
 * table that the user named. A part is written directly only where nothing can tell the difference,
 * which spares a hash partition's batch a search of every other partition.
 */
public final class StatementTarget {
  private final KeyedTable table;
  private final TableUses uses;
  private final Optional<Parent> through;

  public StatementTarget(KeyedTable table, SqlTemplate statement) {
    this.table = table;
    this.uses = statement.uses();
    this.through =
        table
            .route()
            .parent()
            .filter(parent -> uses.hasTable() && (!parent.bypassable() || wouldDiffer(parent)));
    if (!uses.hasTable()) {
      requireOwnName(statement);
    } else if (through.isPresent() && !staysInPart(through.get())) {
      throw new DoNotRetryException(
          "the SQL must go through %s, where it could reach another part's rows with the same keys; put {range} in the WHERE of each {table} that it changes, as {range:alias} if that has an alias, and leave out ONLY"
              .formatted(Texts.oneLine(through.get().quoted())));
    }
  }

  /** The text for a {@code {table}} of this statement, or of its filter. */
  String table(TableUses.Role role) {
    return switch (role) {
      case WHOLE -> table.route().parent().map(Parent::quoted).orElse(table.name().quoted());
      case QUALIFIER -> through.map(Parent::quoted).orElse(table.name().quoted());
      case RANGED, DRIVING -> through.map(Parent::quoted).orElse(table.own());
    };
  }

  /** Nothing, or a condition to go before the range at that token. */
  String part(int token) {
    String alias = uses.aliasFor(token);
    return through
        .map(
            parent ->
                parent.filter().sql((alias.isEmpty() ? parent.quoted() : alias) + ".") + " AND ")
        .orElse("");
  }

  /** Whether a row that leaves the part can only have been moved to another by an update. */
  boolean mayMoveRows() {
    return through.filter(Parent::partitioned).isPresent()
        && uses.hasWord("update")
        && !uses.hasWord("delete");
  }

  /**
   * Whether the statement depends on the order of columns, their defaults or where a new row goes.
   */
  private boolean wouldDiffer(Parent parent) {
    return uses.hasWord("default")
        || (uses.hasWord("insert")
            && (uses.hasWord("merge") || (uses.hasWord("*") && !parent.sameColumns())));
  }

  private boolean staysInPart(Parent parent) {
    return uses.rangesAreTied()
        && (!uses.hasDriver() || (parent.keyIsUnique() && !uses.hasWord("ctid")));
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
    if (!named && (!table.alone() || table.hasHeirs())) {
      throw new DoNotRetryException(
          "the SQL has no {table}, but the sweep visits several tables or partitions, so it could change a row once for each; write {table} in place of the table's name");
    }
  }
}
