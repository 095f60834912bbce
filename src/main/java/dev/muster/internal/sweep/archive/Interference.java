package dev.muster.internal.sweep.archive;

import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** What can make a table's insert or delete do something else, and report success all the same. */
final class Interference {
  private static final String ENABLED =
      "IN ('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END)";

  // In tgtype, 1 is FOR EACH ROW, 2 is BEFORE, 4 is INSERT and 8 is DELETE.
  private static final String ON_INSERT =
      """
      WITH RECURSIVE parts (oid, kind) AS (
        SELECT oid, relkind FROM pg_catalog.pg_class WHERE oid = to_regclass(?)
        UNION ALL
        SELECT c.oid, c.relkind FROM parts JOIN pg_catalog.pg_inherits ON inhparent = parts.oid
        JOIN pg_catalog.pg_class c ON c.oid = inhrelid WHERE kind = 'p')
      SELECT format('its trigger %%L could change or drop a row', tgname)
      FROM parts JOIN pg_catalog.pg_trigger ON tgrelid = parts.oid WHERE tgtype & 7 = 7 AND tgenabled %1$s
      UNION
      SELECT format('its rule %%L could drop or redirect a row', rulename)
      FROM pg_catalog.pg_rewrite WHERE ev_class = to_regclass(?) AND ev_type = '3' AND is_instead AND ev_enabled %1$s
      UNION
      SELECT format('its partition %%L is not a logged table', relname)
      FROM parts JOIN pg_catalog.pg_class USING (oid) WHERE relispartition AND (relkind = 'f' OR relpersistence <> 'p')
      ORDER BY 1 LIMIT 5"""
          .formatted(ENABLED);

  private static final String DELETE_RULE =
      "SELECT rulename FROM pg_catalog.pg_rewrite WHERE ev_class IN (%s::oid, %s::oid) AND ev_type = '4' AND is_instead AND ev_enabled "
          + ENABLED;

  private static final String MAY_KEEP =
      """
      SELECT row_security_active(%s::oid) OR EXISTS (
        SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = %s::oid AND tgtype & 11 = 11 AND tgenabled %s)""";

  private Interference() {}

  /** Why rows that are written to the table might not stay there as they were written. */
  static List<String> onInsert(String quoted, Connection connection) throws SQLException {
    Object name = SqlValues.typed("text", quoted);
    return new BoundSql(ON_INSERT, name, name).query(connection, row -> row.getString(1));
  }

  /**
   * A rule can return rows from a delete that leaves them in place.
   *
   * @param named the table that the delete names, which may be a parent
   */
  static void refuseDeleteRule(SourceTable table, long named, Connection connection)
      throws SQLException {
    List<String> rules =
        new BoundSql(DELETE_RULE.formatted(table.oid(), named))
            .query(connection, row -> row.getString(1));
    if (!rules.isEmpty()) {
      throw new DoNotRetryException(
          "the rule %s of %s does something else in place of a delete, so its rows would stay; disable the rule, or sweep with SQL of your own"
              .formatted(Texts.quote(rules.get(0)), table));
    }
  }

  /** Whether a trigger or a policy can keep a row from being deleted, with no error. */
  static boolean mayKeepRows(SourceTable table, long named, Connection connection)
      throws SQLException {
    return new BoundSql(MAY_KEEP.formatted(named, table.oid(), ENABLED))
        .one(connection, row -> row.getBoolean(1));
  }
}
