package dev.muster.internal.cron;

import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.regex.Pattern;

/** Cleans what people type or paste for schedules and windows, and quotes it in messages. */
public final class TypedText {
  private static final int MAX_LENGTH = 2_000;
  private static final int MAX_QUOTED = 120;
  private static final Pattern INVISIBLE = Pattern.compile("\\p{Cf}");
  private static final Pattern SPACES = Pattern.compile("[\\s\\p{Z}]+");
  private static final Pattern DASHES = Pattern.compile("[\\p{Pd}\\u2212]");
  private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{C}\\p{Zl}\\p{Zp}]");

  private TypedText() {}

  /** Drops byte order marks, and makes every dash a hyphen and every run of spaces one space. */
  public static String clean(String text) {
    return clean(text, MAX_LENGTH);
  }

  /** The same for a stored schedule, which is an expression with a zone and a dialect around it. */
  public static String cleanStored(String text) {
    return clean(text, 2 * MAX_LENGTH);
  }

  static void checkStoredLength(String text) {
    if (text.length() > 2 * MAX_LENGTH) {
      throw tooLong(text, MAX_LENGTH);
    }
  }

  private static IllegalArgumentException tooLong(String text, int limit) {
    return new IllegalArgumentException(
        quote(text) + " has " + text.length() + " characters; the limit is " + limit + ".");
  }

  private static String clean(String text, int limit) {
    if (text.length() > limit) {
      throw tooLong(text, limit);
    }
    String visible = INVISIBLE.matcher(text).replaceAll("");
    return DASHES.matcher(SPACES.matcher(visible).replaceAll(" ")).replaceAll("-").strip();
  }

  /** The text in quotes, short and safe to log. */
  public static String quote(String text) {
    String shown = text.length() > MAX_QUOTED ? text.substring(0, MAX_QUOTED) + "..." : text;
    return '"' + UNPRINTABLE.matcher(shown).replaceAll("\uFFFD") + '"';
  }

  /** The zone of that name, in any case. */
  public static ZoneId zone(String name) {
    try {
      return ZoneId.of(name);
    } catch (DateTimeException e) {
      for (String known : ZoneId.getAvailableZoneIds()) {
        if (known.equalsIgnoreCase(name)) {
          return ZoneId.of(known);
        }
      }
      throw new IllegalArgumentException(
          "Unknown time zone " + quote(name) + ". Use a name such as Europe/Berlin or UTC.");
    }
  }
}
