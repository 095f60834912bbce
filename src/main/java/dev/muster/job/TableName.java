package dev.muster.job;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.text.Checks;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A table in one of the {@link Databases}. Its {@link #toString} is safe to put into SQL. */
public final class TableName {
  private final String database;
  private final String schema;
  private final String name;
  private final String quoted;

  private TableName(String database, String schema, String name, String quoted) {
    this.database = Checks.name("database name", database);
    this.schema = Checks.text("schema name", schema);
    this.name = Checks.text("table name", name);
    this.quoted = Checks.text("quoted table name", quoted);
  }

  /** A PostgreSQL table, from its exact, unquoted names. */
  public static TableName of(String database, String schema, String name) {
    return of(
        database, schema, name, quote("schema name", schema) + "." + quote("table name", name));
  }

  /** A table on an engine that quotes in its own way. The schema is empty if it has none. */
  public static TableName of(String database, String schema, String name, String quoted) {
    return new TableName(database, schema, name, quoted);
  }

  /** The database's name in {@link Databases}. */
  public String database() {
    return database;
  }

  /** The schema, unquoted. */
  public String schema() {
    return schema;
  }

  /** The table's own name, unquoted. */
  public String name() {
    return name;
  }

  /** The qualified, quoted name, such as {@code "public"."Order Lines"}. */
  public String quoted() {
    return quoted;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof TableName that
        && database.equals(that.database)
        && quoted.equals(that.quoted);
  }

  @Override
  public int hashCode() {
    return Objects.hash(database, quoted);
  }

  /** The same as {@link #quoted}. */
  @Override
  public String toString() {
    return quoted;
  }

  private static String quote(String what, String identifier) {
    return Identifiers.quote(Checks.given(what, identifier));
  }
}
