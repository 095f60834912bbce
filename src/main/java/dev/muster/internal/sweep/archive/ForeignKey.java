package dev.muster.internal.sweep.archive;

import dev.muster.internal.catalog.Queries;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * A reference to a table's rows that keeps them from being deleted, or is deleted with them. One
 * that sets its columns to null or a default is no such thing: its rows are meant to stay.
 *
 * @param child the referring table, as it goes after FROM; likewise {@code parent}
 * @param hidden whether row-level security applies to the child
 */
record ForeignKey(
    long childOid,
    String schema,
    String table,
    String child,
    String columns,
    String parent,
    String parentColumns,
    boolean cascades,
    boolean hidden) {
  private static final String READ =
      """
      SELECT c.oid, n.nspname, c.relname,
             format(CASE c.relkind WHEN 'p' THEN '%I.%I' ELSE 'ONLY %I.%I' END, n.nspname, c.relname),
             (SELECT string_agg(quote_ident(attname), ', ' ORDER BY array_position(k.conkey, attnum))
              FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum = ANY (k.conkey)),
             (SELECT CASE relkind WHEN 'p' THEN '' ELSE 'ONLY ' END || oid::regclass FROM pg_catalog.pg_class WHERE oid = k.confrelid),
             (SELECT string_agg(quote_ident(attname), ', ' ORDER BY array_position(k.confkey, attnum))
              FROM pg_catalog.pg_attribute WHERE attrelid = k.confrelid AND attnum = ANY (k.confkey)),
             k.confdeltype = 'c', row_security_active(c.oid)
      FROM (SELECT ARRAY(SELECT relid::oid FROM pg_partition_ancestors(t) UNION SELECT relid::oid FROM pg_partition_tree(t)) || t AS family
            FROM (SELECT CAST(? AS int8)::oid AS t) asked OFFSET 0) f
      JOIN pg_catalog.pg_constraint k ON k.confrelid = ANY (family) AND k.oid = ANY (ARRAY(
        SELECT objid FROM pg_catalog.pg_depend
        WHERE refclassid = 'pg_catalog.pg_class'::regclass AND refobjid = ANY (family) AND classid = 'pg_catalog.pg_constraint'::regclass))
      JOIN pg_catalog.pg_class c ON c.oid = k.conrelid JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
      WHERE k.conparentid = 0 AND k.confdeltype IN ('a', 'r', 'c') ORDER BY k.oid""";

  /** Those that refer to the table, or to one that it is a partition of or has as a partition. */
  static List<ForeignKey> to(long oid, Connection connection) throws SQLException {
    return Queries.list(
        connection,
        READ,
        row ->
            new ForeignKey(
                row.getLong(1),
                row.getString(2),
                row.getString(3),
                row.getString(4),
                row.getString(5),
                row.getString(6),
                row.getString(7),
                row.getBoolean(8),
                row.getBoolean(9)),
        oid);
  }
}
