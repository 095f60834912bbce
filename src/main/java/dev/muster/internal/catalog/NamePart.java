package dev.muster.internal.catalog;

import java.util.stream.IntStream;

/**
 * One dot-separated part of a pattern.
 *
 * @param text the part without its quotes
 * @param kinds for each character: {@code q} if quoted, {@code *} if a wildcard, else {@code u}
 */
record NamePart(String text, String kinds) {
  static final NamePart ANY = new NamePart("*", "*");

  /** Matches in time proportional to the two lengths' product, however many wildcards there are. */
  boolean matches(String name, boolean anyCase) {
    int at = 0;
    int read = 0;
    int wildcard = -1;
    int resume = 0;
    while (read < name.length()) {
      if (at < text.length() && kinds.charAt(at) == '*') {
        wildcard = at++;
        resume = read;
      } else if (at < text.length() && same(at, name.charAt(read), anyCase)) {
        at++;
        read++;
      } else if (wildcard >= 0) {
        at = wildcard + 1;
        read = ++resume;
      } else {
        return false;
      }
    }
    return kinds.substring(at).chars().allMatch(kind -> kind == '*');
  }

  private boolean same(int at, char c, boolean anyCase) {
    char wanted = text.charAt(at);
    if (kinds.charAt(at) == 'q') {
      return wanted == c;
    }
    return anyCase
        ? Character.toLowerCase(wanted) == Character.toLowerCase(c)
        : Identifiers.fold(wanted) == c;
  }

  /** How many characters must be added, dropped or changed for this part to match the name. */
  int distance(String name) {
    int[] above = IntStream.rangeClosed(0, name.length()).toArray();
    for (int at = 0; at < text.length(); at++) {
      int cost = kinds.charAt(at) == '*' ? 0 : 1;
      int[] row = new int[above.length];
      row[0] = above[0] + cost;
      for (int read = 1; read < row.length; read++) {
        int changed = above[read - 1] + (same(at, name.charAt(read - 1), true) ? 0 : cost);
        row[read] = Math.min(changed, Math.min(above[read], row[read - 1]) + cost);
      }
      above = row;
    }
    return above[name.length()];
  }

  /** The greatest {@link #distance} that still looks like a slip of the finger. */
  int tolerance() {
    return (int) Math.min(2, kinds.chars().filter(kind -> kind != '*').count() / 3);
  }
}
