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
    return new Route(
        facts,
        parent.isEmpty()
            ? Optional.empty()
            : Optional.of(Parent.read(facts, parent.get(), patience, connection)),
        settings.rowSecurityAllowed());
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

  /** Statements that fail unless all this still holds. They must follow a lock on the table. */
  BoundSql check() {
    BoundSql check =
        new BoundSql()
            .expect(
                new BoundSql().add(facts.shapeSql()),
                facts.shape(),
                "its definition keeps changing, or its connections reach different databases");
    long oid = parent.map(Parent::oid).orElse(facts.table().oid());
    return rowSecurityAllowed
        ? check
        : check.expect(
            new BoundSql().add("row_security_active(" + oid + "::oid)"),
            "false",
            hiddenRows(facts.table().taskName()));
  }

  /**
   * A statement that fails if the name has passed to another table, as no lock keeps a schema's.
   */
  public BoundSql checkName() {
    return new BoundSql()
        .expect(
            new BoundSql()
                .bind(
                    "to_regclass(?)::oid",
                    SqlValues.typed(
                        "text", detour().map(Parent::quoted).orElse(facts.table().quoted()))),
            Long.toString(detour().map(Parent::oid).orElse(facts.table().oid())),
            "its schema was renamed");
  }

  private static String hiddenRows(String table) {
    return "row-level security may hide rows of %s from this database user; use a role with BYPASSRLS, exclude the table, or %s to visit only the rows that it sees"
        .formatted(Texts.quote(table), ErrorCode.ROW_SECURITY.advise("use allowingRowSecurity()"));
  }
}
