package dev.muster.internal.catalog;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The leading columns of a B-tree that has an entry for every row, as far as ORDER BY and the
 * comparison operators follow it. It need not be unique, and may hold nulls.
 */
public record TableIndex(List<KeyColumn> columns, List<Sorting> sorting) {
  private static final String INDEXES =
      """
      WITH RECURSIVE columns AS (
        SELECT i.indexrelid, i.indnatts, k.position, a.attname, a.atttypid AS type, false AS domain,
               nullif(k.coll, a.attcollation) AS coll, k.options
        FROM pg_catalog.pg_index i
        CROSS JOIN unnest(i.indkey::int2[], i.indcollation::oid[], i.indclass::oid[], i.indoption::int2[])
          WITH ORDINALITY k(attnum, coll, class, options, position)
        JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
        JOIN pg_catalog.pg_opclass o ON o.oid = k.class AND o.opcdefault AND pg_catalog.pg_opclass_is_visible(o.oid)
        JOIN pg_catalog.pg_am m ON m.oid = o.opcmethod AND m.amname = 'btree'
        WHERE i.indrelid = ?::oid AND i.indisvalid AND i.indpred IS NULL AND k.position <= i.indnkeyatts
        UNION ALL
        SELECT indexrelid, indnatts, position, attname, t.typbasetype, true, coll, options
        FROM columns c JOIN pg_catalog.pg_type t ON t.oid = c.type AND t.typtype = 'd')
      SELECT c.indexrelid::bigint, c.attname, tn.nspname, t.typname, c.domain,
             coalesce(ln.nspname, ''), coalesce(l.collname, ''), c.position, c.options
      FROM columns c
      JOIN pg_catalog.pg_type t ON t.oid = c.type AND t.typtype <> 'd' AND t.oid <> 'pg_catalog.money'::regtype
      JOIN pg_catalog.pg_namespace tn ON tn.oid = t.typnamespace
      LEFT JOIN pg_catalog.pg_collation l ON l.oid = c.coll
      LEFT JOIN pg_catalog.pg_namespace ln ON ln.oid = l.collnamespace
      ORDER BY bool_or(c.coll IS NOT NULL) OVER (PARTITION BY c.indexrelid), c.indnatts, c.indexrelid, c.position
      """;

  private record Entry(long index, int position, KeyColumn column, int options) {}

  /**
   * The table's indexes: first those in the columns' own collations, and of those the narrowest.
   */
  public static List<TableIndex> of(long table, Connection connection) throws SQLException {
    Queries.RowValue<Entry> reader =
        row -> new Entry(row.getLong(1), row.getInt(8), TableKeys.column(row), row.getInt(9));
    Map<Long, TableIndex> indexes = new LinkedHashMap<>();
    for (Entry entry : Queries.list(connection, INDEXES, reader, table)) {
      TableIndex index =
          indexes.computeIfAbsent(
              entry.index(), oid -> new TableIndex(new ArrayList<>(), new ArrayList<>()));
      if (entry.position() == index.columns.size() + 1) {
        index.columns.add(entry.column());
        index.sorting.add(new Sorting((entry.options() & 1) != 0, (entry.options() & 2) != 0));
      }
    }
    return indexes.values().stream().filter(index -> !index.columns.isEmpty()).toList();
  }

  public List<String> names() {
    return columns.stream().map(KeyColumn::name).toList();
  }

  /** Its first columns, read forwards or backwards so that the very first goes the given way. */
  public TableIndex leading(int count, boolean descending) {
    boolean forwards = sorting.get(0).descending() == descending;
    return new TableIndex(
        columns.subList(0, count),
        sorting.stream().limit(count).map(one -> forwards ? one : one.reversed()).toList());
  }
}
