package dev.muster.internal.catalog;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the key that each table can be walked by, and what else bears on walking it. */
public final class TableKeys {
  /**
   * An index serves if ORDER BY and the comparison operators follow it as they are. That rules out
   * mixed directions and special operator classes. The text of money depends on the session.
   */
  private static final String KEYS =
      """
      WITH RECURSIVE columns AS (
        SELECT i.indrelid, i.indexrelid, i.indisprimary, k.position, a.attname,
               a.atttypid AS type, false AS domain, nullif(k.coll, a.attcollation) AS coll, k.options,
               coalesce(a.attnotnull AND k.options IN (0, 3) AND o.opcdefault AND m.amname = 'btree'
                        AND pg_catalog.pg_opclass_is_visible(o.oid), false) AS usable
        FROM pg_catalog.pg_index i
        CROSS JOIN unnest(i.indkey::int2[], i.indcollation::oid[], i.indclass::oid[], i.indoption::int2[])
          WITH ORDINALITY k(attnum, coll, class, options, position)
        LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
        JOIN pg_catalog.pg_opclass o ON o.oid = k.class
        JOIN pg_catalog.pg_am m ON m.oid = o.opcmethod
        WHERE i.indrelid = ANY (?::bigint[]::oid[]) AND i.indisunique AND i.indisvalid
          AND i.indpred IS NULL AND k.position <= i.indnkeyatts
        UNION ALL
        SELECT indrelid, indexrelid, indisprimary, position, attname, t.typbasetype, true, coll, options, usable
        FROM columns c JOIN pg_catalog.pg_type t ON t.oid = c.type AND t.typtype = 'd'),
      chosen AS (
        SELECT DISTINCT ON (indrelid) indexrelid FROM columns
        GROUP BY indrelid, indexrelid, indisprimary
        HAVING bool_and(usable AND type <> 'pg_catalog.money'::regtype) AND min(options) = max(options)
        ORDER BY indrelid, indisprimary DESC, bool_or(attname IN (
          SELECT a.attname FROM pg_catalog.pg_constraint n
          JOIN pg_catalog.pg_attribute a ON a.attrelid = n.conrelid AND a.attnum = n.conkey[1]
          WHERE n.conrelid = indrelid AND n.contype = 'n' AND NOT n.convalidated)), max(position), indexrelid)
      SELECT c.indrelid::bigint, c.attname, tn.nspname, t.typname, c.domain,
             coalesce(ln.nspname, ''), coalesce(l.collname, '')
      FROM columns c JOIN chosen USING (indexrelid)
      JOIN pg_catalog.pg_type t ON t.oid = c.type AND t.typtype <> 'd'
      JOIN pg_catalog.pg_namespace tn ON tn.oid = t.typnamespace
      LEFT JOIN pg_catalog.pg_collation l ON l.oid = c.coll
      LEFT JOIN pg_catalog.pg_namespace ln ON ln.oid = l.collnamespace
      ORDER BY c.position
      """;

  private static final String UNPROVEN =
      """
      SELECT a.attname FROM pg_catalog.pg_constraint n
      JOIN pg_catalog.pg_attribute a ON a.attrelid = n.conrelid AND a.attnum = n.conkey[1]
      WHERE n.conrelid = ?::oid AND n.contype = 'n' AND NOT n.convalidated""";

  private static final String UNDER_ROW_SECURITY =
      "SELECT oid::bigint FROM pg_catalog.pg_class WHERE relrowsecurity AND pg_catalog.row_security_active(oid)";

  private static final String EXISTS = "SELECT 1 FROM pg_catalog.pg_class WHERE oid = ?::oid";

  private TableKeys() {}

  /** By table oid, the primary key or else the narrowest unique, not-null index, if it has one. */
  public static Map<Long, List<KeyColumn>> of(List<CatalogEntry> tables, Connection connection)
      throws SQLException {
    return Queries.list(
            connection,
            KEYS,
            row -> Map.entry(row.getLong(1), column(row)),
            CatalogEntry.oids(tables))
        .stream()
        .collect(groupingBy(Map.Entry::getKey, mapping(Map.Entry::getValue, toList())));
  }

  /** The table's columns that are NOT NULL for new rows only, as PostgreSQL 18 allows. */
  public static Set<String> unprovenNotNull(long oid, Connection connection) throws SQLException {
    return Set.copyOf(Queries.texts(connection, UNPROVEN, oid));
  }

  /** The oids of the tables whose row-level security applies to the connection's role. */
  public static Set<Long> underRowSecurity(Connection connection) throws SQLException {
    return Set.copyOf(Queries.list(connection, UNDER_ROW_SECURITY, row -> row.getLong(1)));
  }

  /** Whether the table still exists, under any name. */
  public static boolean exists(long oid, Connection connection) throws SQLException {
    return !Queries.texts(connection, EXISTS, oid).isEmpty();
  }

  static KeyColumn column(ResultSet row) throws SQLException {
    return new KeyColumn(
        row.getString(2),
        row.getString(3),
        row.getString(4),
        row.getBoolean(5),
        row.getString(6),
        row.getString(7));
  }
}
