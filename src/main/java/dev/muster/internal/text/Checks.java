package dev.muster.internal.text;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Every limit on users' input. A refusal names the setting, the value and the fix. */
public final class Checks {
  public static final int MAX_NAME = 200;
  public static final int MAX_TASK_NAME = 500;
  public static final int MAX_REASON = 1_000;
  public static final int MAX_TEXT_BYTES = 1 << 20;
  public static final int MAX_RESULT_BYTES = 64 << 10;
  public static final int MAX_PARAMETERS = 100;
  public static final int MAX_PARAMETER_BYTES = 64 << 10;
  public static final Duration MAX_DURATION = Duration.ofDays(36_500);

  private static final Instant EARLIEST = Instant.parse("0001-01-01T00:00:00Z");
  private static final Instant LATEST = Instant.parse("9999-12-31T23:59:59Z");

  private Checks() {}

  /** Returns the value, which must not be null. */
  public static <T> T given(String what, @Nullable T value) {
    if (value == null) {
      throw new IllegalArgumentException(what + " is null; pass a value");
    }
    return value;
  }

  /** Returns the name of a scheduler, node, job or the like, without a BOM or surrounding space. */
  public static String name(String what, @Nullable String value) {
    String name = given(what, value).replace("\uFEFF", "").strip();
    if (name.chars().anyMatch(Character::isISOControl)) {
      throw new IllegalArgumentException(
          what + " " + Texts.quote(name) + " holds a control character; remove it");
    }
    return exactName(what, name, MAX_NAME);
  }

  /** Returns a name that is kept as given, because it may come from data. */
  public static String exactName(String what, @Nullable String value, int limit) {
    String name = given(what, value);
    if (name.isBlank()) {
      throw new IllegalArgumentException(what + " is empty; give it at least one character");
    }
    if (name.length() > limit) {
      throw new IllegalArgumentException(
          "%s %s has %s characters; shorten it to %s or fewer"
              .formatted(what, Texts.quote(name), name.length(), limit));
    }
    if (storedBytes(name) < 0) {
      throw unstorable(what + " " + Texts.quote(name));
    }
    return name;
  }

  /** Returns a payload, checkpoint or value. The text itself never appears in the refusal. */
  public static String text(String what, @Nullable String value) {
    return text(what, value, MAX_TEXT_BYTES);
  }

  /** As {@link #text(String, String)}, with a lower limit. */
  public static String text(String what, @Nullable String value, int limit) {
    String text = given(what, value);
    long bytes = storedBytes(text);
    if (bytes < 0) {
      throw unstorable(what);
    }
    if (bytes > limit) {
      throw new IllegalArgumentException(
          "%s has %s bytes and the limit is %s; store it elsewhere and pass its key"
              .formatted(what, bytes, limit));
    }
    return text;
  }

  /** Returns a checked copy of a run's parameters, sorted by name. */
  public static Map<String, String> parameters(Map<String, String> given) {
    Map<String, String> copy = new TreeMap<>();
    long bytes = 0;
    for (Map.Entry<String, String> entry : given("parameters", given).entrySet()) {
      String name = name("parameter name", entry.getKey());
      String value = text("parameter " + Texts.quote(name), entry.getValue());
      if (copy.put(name, value) != null) {
        throw new IllegalArgumentException(
            "parameter " + Texts.quote(name) + " is given twice; remove one");
      }
      bytes += storedBytes(name) + storedBytes(value);
    }
    if (copy.size() > MAX_PARAMETERS || bytes > MAX_PARAMETER_BYTES) {
      throw new IllegalArgumentException(
          "the run has %s parameters of %s bytes, and the limits are %s and %s; store them elsewhere and pass a key"
              .formatted(copy.size(), bytes, MAX_PARAMETERS, MAX_PARAMETER_BYTES));
    }
    return Collections.unmodifiableMap(copy);
  }

  /** Returns the value, which must lie within the bounds, both included. */
  public static int between(String what, int value, int least, int most) {
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          "%s is %s; use a number from %s to %s".formatted(what, value, least, most));
    }
    return value;
  }

  /** Returns the duration, which must be from {@code least} to a hundred years. */
  public static Duration atLeast(String what, @Nullable Duration value, Duration least) {
    Duration duration = given(what, value);
    if (duration.compareTo(least) < 0 || duration.compareTo(MAX_DURATION) > 0) {
      throw new IllegalArgumentException(
          "%s is %s; use a duration from %s to 100 years"
              .formatted(what, Texts.duration(duration), Texts.duration(least)));
    }
    return duration;
  }

  /** Returns the instant, which must be one that PostgreSQL and people can both read. */
  public static Instant instant(String what, @Nullable Instant value) {
    Instant instant = given(what, value);
    if (instant.isBefore(EARLIEST) || instant.isAfter(LATEST)) {
      throw new IllegalArgumentException(
          what + " is " + instant + "; use an instant in the years 1 to 9999");
    }
    return instant;
  }

  /** The text's size in UTF-8, or -1 if PostgreSQL cannot store it unchanged. */
  public static long storedBytes(String text) {
    long bytes = 0;
    int i = 0;
    while (i < text.length()) {
      int c = text.codePointAt(i);
      if (c == 0 || (c >= Character.MIN_SURROGATE && c <= Character.MAX_SURROGATE)) {
        return -1;
      }
      bytes += c < 0x80 ? 1 : c < 0x800 ? 2 : c < 0x10000 ? 3 : 4;
      i += Character.charCount(c);
    }
    return bytes;
  }

  private static IllegalArgumentException unstorable(String what) {
    return new IllegalArgumentException(
        what
            + " holds a NUL or half a surrogate pair, which PostgreSQL cannot store as text; encode it, for example as Base64");
  }
}
