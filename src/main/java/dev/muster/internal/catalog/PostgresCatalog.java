package dev.muster.internal.catalog;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Lists a PostgreSQL database's tables and schemas. */
public final class PostgresCatalog {
  private static final String USER_TABLES =
      """
      WITH schemas AS (
        SELECT n.oid, n.nspname, EXISTS (
            SELECT FROM pg_catalog.pg_class v
            WHERE v.relname = 'muster_version' AND v.relnamespace = n.oid) AS has_muster
        FROM pg_catalog.pg_namespace n
        WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'),
      tables AS (
        SELECT c.oid, s.nspname, c.relname, c.relkind, c.relispartition, c.reltuples,
               c.relpages * current_setting('block_size')::bigint AS bytes
        FROM pg_catalog.pg_class c JOIN schemas s ON s.oid = c.relnamespace
        WHERE (c.relkind IN ('r', 'p')
               OR c.relkind = 'f' AND c.oid IN (SELECT inhrelid FROM pg_catalog.pg_inherits))
          AND c.relname NOT IN ('muster_progress', 'muster_archived') AND NOT (s.has_muster AND c.relname ~ '^muster_'))
      """;

  private static final String TABLES =
      USER_TABLES
          + """
          SELECT oid::bigint, nspname, relname, relkind = 'p', relispartition, bytes, reltuples::bigint,
                 ARRAY(SELECT inhparent::bigint FROM pg_catalog.pg_inherits WHERE inhrelid = t.oid)
          FROM tables t
          """;

  private static final String SCHEMAS =
      USER_TABLES
          + """
          SELECT s.oid::bigint, s.nspname, coalesce(sum(t.bytes), 0)::bigint
          FROM schemas s LEFT JOIN tables t USING (nspname)
          GROUP BY s.oid, s.nspname, s.has_muster
          HAVING NOT s.has_muster OR count(t.oid) > 0
          """;

  /** Asking a table's size waits for an exclusive lock on it, so such a table is not asked. */
  private static final String SIZES =
      """
      SELECT id, pg_catalog.pg_relation_size(id::oid) FROM unnest(?::bigint[]) id
      WHERE id NOT IN (
        SELECT relation::bigint FROM pg_catalog.pg_locks
        WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL)
      """;

  private PostgresCatalog() {}

  /** Whether the connection is to PostgreSQL. */
  public static boolean isPostgres(Connection connection) throws SQLException {
    return "PostgreSQL".equals(connection.getMetaData().getDatabaseProductName());
  }

  static List<CatalogEntry> tables(String database, Connection connection) throws SQLException {
    return Queries.list(connection, TABLES, row -> table(database, row));
  }

  static List<CatalogEntry> schemas(String database, Connection connection) throws SQLException {
    return Queries.list(connection, SCHEMAS, row -> schema(database, row));
  }

  /** Replaces the sizes as of the last ANALYZE, which a new table lacks, with those on disk. */
  static List<CatalogEntry> measured(List<CatalogEntry> tables, Connection connection)
      throws SQLException {
    Map<Long, Long> sizes = new HashMap<>();
    Queries.list(
            connection,
            SIZES,
            row -> Map.entry(row.getLong(1), row.getLong(2)),
            CatalogEntry.oids(tables))
        .forEach(size -> sizes.put(size.getKey(), size.getValue()));
    return tables.stream()
        .map(table -> scaled(table, sizes.getOrDefault(table.oid(), table.bytes())))
        .toList();
  }

  private static CatalogEntry table(String database, ResultSet row) throws SQLException {
    String schema = row.getString(2);
    String table = row.getString(3);
    CatalogEntry.Kind leaf =
        row.getBoolean(5) ? CatalogEntry.Kind.PARTITION : CatalogEntry.Kind.PLAIN;
    return new CatalogEntry(
        database,
        schema,
        schema.equals("public"),
        table,
        Identifiers.quote(schema) + "." + Identifiers.quote(table),
        row.getLong(1),
        row.getBoolean(4) ? CatalogEntry.Kind.PARTITIONED : leaf,
        List.of((Long[]) row.getArray(8).getArray()),
        row.getLong(6),
        row.getLong(7));
  }

  private static CatalogEntry schema(String database, ResultSet row) throws SQLException {
    String name = row.getString(2);
    return CatalogEntry.unsized(database, name, false, "", Identifiers.quote(name), row.getLong(1))
        .withSize(row.getLong(3), -1);
  }

  private static CatalogEntry scaled(CatalogEntry table, long bytes) {
    boolean analyzed = table.rows() > 0 && table.bytes() > 0;
    return table.withSize(
        bytes, analyzed ? Math.round((double) table.rows() / table.bytes() * bytes) : -1);
  }
}
