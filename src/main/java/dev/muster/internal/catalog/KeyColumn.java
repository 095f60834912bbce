package dev.muster.internal.catalog;

/**
 * One column of the key that a table is walked by. All names are exact and unquoted.
 *
 * @param type the column's type, or for a domain the type beneath it
 * @param collation the index's, or empty if that is the column's own
 */
public record KeyColumn(
    String name,
    String typeSchema,
    String type,
    boolean domain,
    String collationSchema,
    String collation) {
  /** A row's position, by which a table without a key is walked. */
  public static final KeyColumn POSITION =
      new KeyColumn("ctid", "pg_catalog", "tid", false, "", "");

  /** The column as it must be compared and sorted for the index to apply. */
  public String expression(String qualifier) {
    String column = qualifier + Identifiers.quote(name);
    // A domain over an enum has no operators of its own.
    String typed = domain ? "CAST(" + column + " AS " + typeName() + ")" : column;
    return collation.isEmpty()
        ? typed
        : "(%s COLLATE %s.%s)"
            .formatted(typed, Identifiers.quote(collationSchema), Identifiers.quote(collation));
  }

  /** A parameter of the column's type, without the length or scale that would round it. */
  public String parameter() {
    return "CAST(? AS " + typeName() + ")";
  }

  private String typeName() {
    return Identifiers.quote(typeSchema) + "." + Identifiers.quote(type);
  }
}
