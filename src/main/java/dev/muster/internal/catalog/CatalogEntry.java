package dev.muster.internal.catalog;

import java.util.Comparator;
import java.util.List;

/**
 * A table, or a schema if {@code table} is empty.
 *
 * @param oid 0 on another engine
 * @param parents the tables that it is a partition of or inherits from
 * @param rows an estimate, negative if there is none
 */
public record CatalogEntry(
    String database,
    String schema,
    boolean defaultSchema,
    String table,
    String quoted,
    long oid,
    Kind kind,
    List<Long> parents,
    long bytes,
    long rows) {
  /** Largest first, then by name. */
  public static final Comparator<CatalogEntry> LARGEST_FIRST =
      Comparator.comparingLong(CatalogEntry::bytes)
          .reversed()
          .thenComparing(CatalogEntry::taskName);

  /** How an entry holds rows. */
  public enum Kind {
    PLAIN,
    PARTITION,
    PARTITIONED
  }

  static CatalogEntry table(String database, String schema, String table, long oid) {
    String quoted = Identifiers.quote(schema) + "." + Identifiers.quote(table);
    return unsized(database, schema, schema.equals("public"), table, quoted, oid);
  }

  /** A plain entry whose size is not known. */
  static CatalogEntry unsized(
      String database, String schema, boolean isDefault, String table, String quoted, long oid) {
    return new CatalogEntry(
        database, schema, isDefault, table, quoted, oid, Kind.PLAIN, List.of(), 0, -1);
  }

  static long[] oids(List<CatalogEntry> entries) {
    return entries.stream().mapToLong(CatalogEntry::oid).toArray();
  }

  /** {@code db.table}, {@code db.schema.table} or {@code db.schema}. */
  public String taskName() {
    return String.join(".", parts().stream().map(Identifiers::taskPart).toList());
  }

  /** A pattern that matches this entry alone. */
  public String pattern() {
    return String.join(".", parts().stream().map(CatalogEntry::patternPart).toList());
  }

  CatalogEntry withSize(long newBytes, long newRows) {
    return new CatalogEntry(
        database, schema, defaultSchema, table, quoted, oid, kind, parents, newBytes, newRows);
  }

  private List<String> parts() {
    if (table.isEmpty()) {
      return List.of(database, schema);
    }
    return defaultSchema ? List.of(database, table) : List.of(database, schema, table);
  }

  private static String patternPart(String name) {
    return name.matches("[a-z0-9_]+") ? name : Identifiers.quote(name);
  }
}
