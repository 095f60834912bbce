package dev.muster.internal.store;

import java.util.List;

/** Finds the publications that would send a new table's rows to subscribers that lack the table. */
public final class Publications {
  private static final String ALL_TABLES =
      "SELECT pubname FROM pg_catalog.pg_publication WHERE puballtables ORDER BY 1 LIMIT 100";

  private final Sql sql;

  public Publications(Sql sql) {
    this.sql = sql;
  }

  /** The names of those that take in every table which is created in the schema. */
  public List<String> ofNewTables() {
    return sql.statement(ALL_TABLES).read(row -> row.getString(1));
  }
}
