package dev.muster.internal.text;

import java.util.regex.Pattern;

/** Reads the path under which the dashboard is served. */
public final class UrlPaths {
  private static final Pattern PLAIN = Pattern.compile("(/[\\w~-][\\w.~-]*){0,20}");

  private UrlPaths() {}

  /** With a slash before it and none after; empty for the root. */
  public static String clean(String what, String path) {
    String rooted = "/" + Checks.given(what, path).strip();
    Checks.exactName(what, rooted, Checks.MAX_NAME);
    String clean = rooted.replaceAll("/+", "/").replaceFirst("/\\z", "");
    if (!PLAIN.matcher(clean).matches()) {
      throw new IllegalArgumentException(
          what
              + " "
              + Texts.quote(path)
              + " is not a plain path; use letters, digits, - and _, as in /ops/muster");
    }
    return clean;
  }
}
