package dev.muster.internal.catalog;

import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;

/** Lists the tables and schemas of another engine, in the connection's own catalog. */
final class JdbcCatalog {
  private static final Set<String> SYSTEM_SCHEMAS =
      Set.of("information_schema", "performance_schema", "mysql", "sys");

  private JdbcCatalog() {}

  static List<CatalogEntry> tables(String database, Connection connection) throws SQLException {
    DatabaseMetaData meta = connection.getMetaData();
    String catalog = connection.getCatalog();
    String current = Objects.toString(connection.getSchema(), "");
    if (meta.supportsCatalogsInTableDefinitions() && catalog == null && current.isEmpty()) {
      throw new SQLException("its connections select no database; name one in the JDBC URL");
    }
    String mark = meta.getIdentifierQuoteString().strip();
    List<CatalogEntry> tables = new ArrayList<>();
    try (ResultSet row = meta.getTables(catalog, null, "%", new String[] {"TABLE", "BASE TABLE"})) {
      while (row.next()) {
        String schema = Objects.toString(row.getString("TABLE_SCHEM"), "");
        String table = row.getString("TABLE_NAME");
        // Drivers read the catalog as a LIKE pattern, in which shop_1 also matches shop21.
        String found = row.getString("TABLE_CAT");
        boolean here = found == null || catalog == null || found.equals(catalog);
        if (here && !isSystem(schema) && !table.equals("muster_progress")) {
          String quoted =
              (schema.isEmpty() ? "" : Identifiers.quote(schema, mark) + ".")
                  + Identifiers.quote(table, mark);
          boolean isDefault = schema.isEmpty() || schema.equals(current);
          tables.add(CatalogEntry.unsized(database, schema, isDefault, table, quoted, 0));
        }
      }
    }
    return tables;
  }

  static List<CatalogEntry> schemas(String database, Connection connection) throws SQLException {
    DatabaseMetaData meta = connection.getMetaData();
    String mark = meta.getIdentifierQuoteString().strip();
    List<CatalogEntry> schemas = new ArrayList<>();
    try (ResultSet row = meta.getSchemas(connection.getCatalog(), null)) {
      while (row.next()) {
        String schema = row.getString("TABLE_SCHEM");
        if (!isSystem(schema)) {
          schemas.add(
              CatalogEntry.unsized(
                  database, schema, false, "", Identifiers.quote(schema, mark), 0));
        }
      }
    }
    return schemas;
  }

  private static boolean isSystem(String schema) {
    return SYSTEM_SCHEMAS.contains(schema.toLowerCase(Locale.ROOT));
  }
}
