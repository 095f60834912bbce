package dev.muster.internal.cli.input;

import dev.muster.internal.text.Texts;

/** Reads SQL as editors save it, so that the same statement is the same sweep on every machine. */
public final class SqlFile {
  static final int MAX_BYTES = 256 * 1_024;

  private SqlFile() {}

  /** Reads the file, or standard input for {@code -}. */
  public static String read(String name) {
    return decode(name, TextFile.bytes(name, MAX_BYTES + 1));
  }

  static String decode(String name, byte[] bytes) {
    if (bytes.length > MAX_BYTES) {
      throw new IllegalArgumentException(
          Texts.quote(name) + " is over 256 KiB; move long lists of values into a table");
    }
    return clean(TextFile.decode(name, bytes));
  }

  /** Drops a byte order mark, outer spaces and a last semicolon, and makes each line end in LF. */
  public static String clean(String sql) {
    String text = sql.replaceFirst("^\uFEFF+", "").replaceAll("\r\n?", "\n").strip();
    return text.endsWith(";") ? text.substring(0, text.length() - 1).strip() : text;
  }
}
