package dev.muster.internal.catalog;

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
}
