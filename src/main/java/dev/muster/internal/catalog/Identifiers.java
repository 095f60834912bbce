package dev.muster.internal.catalog;

/** Names as SQL and task names spell them. */
public final class Identifiers {
  private Identifiers() {}

  /** The name as a quoted SQL identifier. */
  public static String quote(String name) {
    return quote(name, "\"");
  }

  /** Likewise, for a database that quotes with another mark. */
  static String quote(String name, String mark) {
    return mark + name.replace(mark, mark + mark) + mark;
  }

  /** The name that an identifier stands for: exact if it is in double quotes, or else folded. */
  public static String read(String identifier) {
    if (identifier.length() > 2 && identifier.startsWith("\"") && identifier.endsWith("\"")) {
      return identifier.substring(1, identifier.length() - 1).replace("\"\"", "\"");
    }
    StringBuilder name = new StringBuilder();
    identifier.chars().forEach(c -> name.append(fold((char) c)));
    return name.toString();
  }

  /** The name as one part of a task's name: quoted if it could be taken for a separator. */
  static String taskPart(String name) {
    return name.contains(".") || name.contains("\"") || name.contains("#") ? quote(name) : name;
  }

  /** Lowers A to Z alone, as PostgreSQL does to an unquoted identifier. */
  static char fold(char c) {
    return c >= 'A' && c <= 'Z' ? (char) (c + ('a' - 'A')) : c;
  }
}
