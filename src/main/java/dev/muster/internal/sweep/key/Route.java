package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.CatalogEntry;
import dev.muster.internal.catalog.TableFacts;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;

/**
 * How a table's rows are reached, and what that rests on.
 *
 * @param facts the table as it was last checked
 */
public record Route(TableFacts facts, Optional<Parent> parent, boolean rowSecurityAllowed) {
  /** Throws if a policy would hide rows from a sweep that has not allowed it. */
  public static Route of(
      SweepSettings settings,
      TableFacts facts,
      Optional<CatalogEntry> parent,
      Duration patience,
      Connection connection)
      throws SQLException {
    refuseHiddenRows(settings, facts, parent);
    Parent read = parent.isEmpty() ? null : Parent.read(facts, parent.get(), patience, connection);
    return new Route(facts, Optional.ofNullable(read), settings.rowSecurityAllowed());
  }

  /** A sweep would pass over the rows that a policy hides, and still succeed. */
  public static void refuseHiddenRows(
      SweepSettings settings, TableFacts facts, Optional<CatalogEntry> parent) {
    CatalogEntry table = parent.orElse(facts.table());
    if (!settings.rowSecurityAllowed() && facts.underRowSecurity().contains(table.oid())) {
      throw new DoNotRetryException(hiddenRows(table.taskName()));
    }
  }

  /** The parent, if the table's rows may be reached only through it. */
  public Optional<Parent> detour() {
    return parent.filter(found -> !found.bypassable());
  }

  /** The table's oid now, which a restore may have changed since planning. */
  public long oid() {
    return facts.table().oid();
  }

  /** The oid of the table that statements name: the detour's, or else its own. */
  public long throughOid() {
    return detour().map(Parent::oid).orElse(oid());
  }

  /** Statements that fail unless all this still holds. They must follow a lock on the table. */
  BoundSql check() {
    BoundSql check = checkShape();
    if (!rowSecurityAllowed) {
      String active = "row_security_active(" + parent.map(Parent::oid).orElse(oid()) + "::oid)";
      check.add(new BoundSql(active).mustGive("false", hiddenRows(facts.table().taskName())));
    }
    return check;
  }

  /**
   * Statements that fail after a change that the batch's lock does not hold off: a renamed schema,
   * a first heir, or a concurrent detach.
   */
  BoundSql checkAfterStatement() {
    String name = detour().map(Parent::quoted).orElse(facts.table().quoted());
    String sql =
        "SELECT to_regclass(?)::oid || ' ' || relhassubclass FROM pg_catalog.pg_class WHERE oid = "
            + oid()
            + "::oid";
    BoundSql check =
        new BoundSql(sql, SqlValues.typed("text", name))
            .mustGive(
                throughOid() + " " + facts.hasHeirs(),
                "its schema was renamed, or its heirs changed");
    return parent.isEmpty() ? check : check.add(checkShape());
  }

  private BoundSql checkShape() {
    String why = "its definition keeps changing, or its connections reach different databases";
    return new BoundSql(facts.shapeSql()).mustGive(facts.shape(), why);
  }

  private static String hiddenRows(String table) {
    return "row-level security may hide rows of %s from this database user; use a role with BYPASSRLS, exclude the table, or %s to visit only the rows that it sees"
        .formatted(Texts.quote(table), ErrorCode.ROW_SECURITY.advise("use allowingRowSecurity()"));
  }
}
