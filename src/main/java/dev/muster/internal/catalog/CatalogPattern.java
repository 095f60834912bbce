package dev.muster.internal.catalog;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A table pattern, or a schema pattern. Without a schema, it means the default one. */
public record CatalogPattern(
    String text, NamePart database, @Nullable NamePart schema, NamePart table) {
  private static final int MAX_LENGTH = 1_000;

  /** Reads {@code table}, {@code db.table} or {@code db.schema.table}. */
  static CatalogPattern ofTables(String given) {
    String text = clean("table pattern", given);
    List<NamePart> parts = parts("table pattern", text);
    return switch (parts.size()) {
      case 1 -> new CatalogPattern(text, NamePart.ANY, null, parts.get(0));
      case 2 -> new CatalogPattern(text, parts.get(0), null, parts.get(1));
      case 3 -> new CatalogPattern(text, parts.get(0), parts.get(1), parts.get(2));
      default -> throw tooManyParts("table pattern", text, "table, db.table or db.schema.table");
    };
  }

  /** Reads {@code schema} or {@code db.schema}. */
  static CatalogPattern ofSchemas(String given) {
    String text = clean("schema pattern", given);
    List<NamePart> parts = parts("schema pattern", text);
    return switch (parts.size()) {
      case 1 -> new CatalogPattern(text, NamePart.ANY, parts.get(0), NamePart.ANY);
      case 2 -> new CatalogPattern(text, parts.get(0), parts.get(1), NamePart.ANY);
      default -> throw tooManyParts("schema pattern", text, "schema or db.schema");
    };
  }

  /** Database names are the application's labels and not SQL, so their case is not folded away. */
  boolean matchesDatabase(String name) {
    return database.matches(name, true);
  }

  boolean matches(CatalogEntry entry, boolean anyCase) {
    return matchesDatabase(entry.database())
        && (schema == null ? entry.defaultSchema() : schema.matches(entry.schema(), anyCase))
        && table.matches(entry.table(), anyCase);
  }

  /** Whether the entry is what a common slip was aiming at: another case, or a schema left out. */
  boolean nearlyMatches(CatalogEntry entry) {
    return matches(entry, true) || (schema == null && table.matches(entry.table(), true));
  }

  /** The entry that a slip of the finger in the table's name may have missed. */
  Optional<CatalogEntry> nearest(List<CatalogEntry> entries) {
    return entries.stream()
        .filter(
            entry -> table.distance(entry.table()) <= table.tolerance() && !entry.table().isEmpty())
        .filter(
            entry ->
                matchesDatabase(entry.database())
                    && (schema == null || schema.matches(entry.schema(), true)))
        .min(Comparator.comparingInt(entry -> table.distance(entry.table())));
  }

  /**
   * Reads a table pattern's {@code a.b} as {@code schema.table}, if no database is called {@code
   * a}.
   */
  CatalogPattern among(Set<String> databases) {
    boolean namesSchema =
        schema == null
            && !databases.isEmpty()
            && databases.stream().noneMatch(this::matchesDatabase);
    return namesSchema ? new CatalogPattern(text, NamePart.ANY, database, table) : this;
  }

  @Override
  public String toString() {
    return text;
  }

  private static String clean(String what, String given) {
    return Checks.exactName(
        what, Checks.given(what, given).replace("\uFEFF", "").strip(), MAX_LENGTH);
  }

  private static List<NamePart> parts(String what, String text) {
    List<NamePart> parts = new ArrayList<>();
    int start = 0;
    boolean quoted = false;
    for (int i = 0; i < text.length(); i++) {
      quoted ^= text.charAt(i) == '"';
      if (text.charAt(i) == '.' && !quoted) {
        parts.add(part(what, text, text.substring(start, i).strip()));
        start = i + 1;
      }
    }
    if (quoted) {
      throw refusal(
          what,
          text,
          "has an unclosed double quote; close it, and write a quote inside a name twice");
    }
    parts.add(part(what, text, text.substring(start).strip()));
    return parts;
  }

  private static NamePart part(String what, String pattern, String part) {
    StringBuilder text = new StringBuilder();
    StringBuilder kinds = new StringBuilder();
    boolean quoted = false;
    int i = 0;
    while (i < part.length()) {
      char c = part.charAt(i);
      boolean doubled = quoted && part.startsWith("\"\"", i);
      if (c == '"' && !doubled) {
        quoted = !quoted;
      } else {
        text.append(c);
        kinds.append(quoted ? 'q' : c == '*' ? '*' : 'u');
      }
      i += doubled ? 2 : 1;
    }
    if (text.isEmpty()) {
      throw refusal(what, pattern, "has an empty part; write a name or * on each side of a dot");
    }
    return new NamePart(text.toString(), kinds.toString());
  }

  private static IllegalArgumentException tooManyParts(String what, String text, String forms) {
    String fix = "write " + forms + ", and put a name that holds a dot in double quotes";
    return refusal(what, text, "has too many parts; " + fix);
  }

  private static IllegalArgumentException refusal(String what, String text, String problem) {
    return new IllegalArgumentException(what + " " + Texts.quote(text) + " " + problem);
  }
}
