package dev.muster.internal.migration;

import static java.util.stream.Collectors.joining;

import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.text.Texts;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds the publications that would send a new table's rows to subscribers that lack the table.
 * Such a subscriber applies nothing more, for any table, until it has it.
 */
public record Publications(Sql sql) {
  private static final Logger LOG = LoggerFactory.getLogger(Publications.class);
  private static final int FIRST_TO_PUBLISH_SCHEMAS = 15;

  private static final String ALL_TABLES =
      "SELECT pubname FROM pg_catalog.pg_publication WHERE puballtables ORDER BY 1 LIMIT 100";

  private static final String ALL_TABLES_OR_SCHEMA =
      """
      SELECT pubname FROM pg_catalog.pg_publication
      WHERE puballtables OR oid IN (
        SELECT p.pnpubid FROM pg_catalog.pg_publication_namespace p
        JOIN pg_catalog.pg_namespace n ON n.oid = p.pnnspid WHERE n.nspname = :schema)
      ORDER BY 1 LIMIT 100""";

  private static final String FIND_TABLE =
      """
      SELECT 1 FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
      WHERE n.nspname = :schema AND c.relname = :table""";

  private static final String WITHOUT_IDENTITY =
      """
      SELECT DISTINCT c.relname FROM pg_catalog.pg_publication_tables t
      JOIN pg_catalog.pg_publication p ON p.pubname = t.pubname AND (p.pubupdate OR p.pubdelete)
      JOIN pg_catalog.pg_namespace n ON n.nspname = t.schemaname
      JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = t.tablename
      WHERE t.schemaname = :schema AND starts_with(c.relname, :prefix) AND c.relreplident <> 'f'
        AND NOT EXISTS (SELECT FROM pg_catalog.pg_index i WHERE i.indrelid = c.oid
                        AND (i.indisreplident OR i.indisprimary AND c.relreplident = 'd'))
      ORDER BY 1 LIMIT 100""";

  /** The names of those that take in every table which is created in the schema. */
  public List<String> ofNewTables() {
    SqlCall query =
        SchemaCheck.server(sql).major() < FIRST_TO_PUBLISH_SCHEMAS
            ? sql.statement(ALL_TABLES)
            : sql.statement(ALL_TABLES_OR_SCHEMA).bind("schema", sql.schema());
    return query.read(row -> row.getString(1));
  }

  /** Those that would take in the table if it were created now: none, if it is there. */
  public List<String> ofMissingTable(String table) {
    return exists(table) ? List.of() : ofNewTables();
  }

  /** Those that would take in a migration's tables: none, if no migration is due. */
  public List<String> ofDueMigration() {
    List<String> names = ofNewTables();
    if (names.isEmpty() || !exists("muster_version")) {
      return names;
    }
    // A role that may not read the version cannot migrate either.
    int version = SchemaCheck.readableVersion(sql).orElse(Migrations.REQUIRED_VERSION);
    return version < Migrations.REQUIRED_VERSION ? names : List.of();
  }

  /** Muster's published tables that refuse updates or deletes for want of a replica identity. */
  public List<String> tablesWithoutIdentity() {
    return sql.statement(WITHOUT_IDENTITY)
        .bind("schema", sql.schema())
        .bind("prefix", "muster_")
        .read(row -> row.getString(1));
  }

  /** Logs what creating tables in the schema does to these publications, if there are any. */
  public void warn(List<String> names) {
    if (!names.isEmpty()) {
      LOG.warn(
          "Muster is creating tables in schema {}, which is in {}. A subscriber that lacks them applies nothing more until it has them; 'muster doctor' gives the steps.",
          Texts.quote(sql.schema()),
          describe(names));
    }
  }

  /** The names for a message, as in "publication 'all'". */
  public static String describe(List<String> names) {
    return (names.size() == 1 ? "publication " : "publications ")
        + names.stream().map(Texts::quote).collect(joining(", "));
  }

  private boolean exists(String table) {
    return sql.statement(FIND_TABLE).bind("schema", sql.schema()).bind("table", table).read();
  }
}
