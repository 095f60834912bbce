package dev.muster.internal.cron;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.zone.ZoneOffsetTransition;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads durations and times as people type them. */
public final class TypedTimes {
  private static final Pattern DURATION_PART =
      Pattern.compile("\\G(\\d{1,9}(?:\\.\\d{1,9})?) ?([a-z]+) ?");

  private TypedTimes() {}

  /** Reads 250ms, 30s, 1.5h, 1h30m, "2 minutes" and PT30S. */
  public static Duration duration(String text) {
    return duration(text, "from 1ms to 36500d");
  }

  /** For a caller with a narrower range, which a refusal then names. */
  static Duration duration(String text, String range) {
    String clean = TypedText.clean(text).toLowerCase(Locale.ROOT);
    Duration total = Duration.ZERO;
    int end = 0;
    try {
      if (clean.startsWith("p")) {
        total = Duration.parse(clean);
        end = clean.length();
      }
      for (Matcher part = DURATION_PART.matcher(clean); part.find(); end = part.end()) {
        BigDecimal unit = BigDecimal.valueOf(unit(part.group(2)).toMillis());
        total = total.plusMillis(new BigDecimal(part.group(1)).multiply(unit).longValue());
      }
    } catch (DateTimeException e) {
      end = 0;
    }
    if (end == 0 || end < clean.length()) {
      throw new IllegalArgumentException(
          Texts.quote(text)
              + " is not a duration; write a number and a unit, such as 500ms, 30s, 5m or 1h30m");
    }
    if (total.compareTo(Duration.ofMillis(1)) < 0 || total.compareTo(Checks.MAX_DURATION) > 0) {
      throw new IllegalArgumentException(Texts.quote(text) + " is out of range; give " + range);
    }
    return total;
  }

  /** Reads a date, with or without a time and an offset. Without an offset it is in the zone. */
  public static Instant instant(String text, ZoneId zone) {
    String iso =
        TypedText.clean(text)
            .toUpperCase(Locale.ROOT)
            .replaceFirst("^(\\d{4}-\\d\\d-\\d\\d) ", "$1T")
            .replaceFirst(" ?UTC$", "Z")
            .replace(" ", "")
            .replaceFirst("(T.*[+-]\\d\\d)(\\d\\d)$", "$1:$2");
    try {
      if (!iso.contains("T")) {
        return LocalDate.parse(iso).atStartOfDay(zone).toInstant();
      }
      return iso.matches(".*T.*[Z+-].*")
          ? OffsetDateTime.parse(iso).toInstant()
          : firstReached(LocalDateTime.parse(iso), zone);
    } catch (DateTimeException e) {
      throw new IllegalArgumentException(
          Texts.quote(text)
              + " is not a time; write it as 2030-01-31 22:00, or 2030-01-31T22:00:00Z",
          e);
    }
  }

  /** A time that the clocks skip is reached at the gap's end, as it is for a cron expression. */
  private static Instant firstReached(LocalDateTime time, ZoneId zone) {
    ZoneOffsetTransition change = zone.getRules().getTransition(time);
    return change != null && change.isGap() ? change.getInstant() : time.atZone(zone).toInstant();
  }

  /** Reads "sat,sun", "Friday Saturday", "fri-sun" and "none". */
  public static Set<DayOfWeek> weekdays(String text) {
    String clean = TypedText.clean(text).toUpperCase(Locale.ROOT).replaceAll(" ?- ?", "-");
    Set<DayOfWeek> days = EnumSet.noneOf(DayOfWeek.class);
    for (String term : clean.equals("NONE") ? new String[0] : clean.split("[ ,;]+", -1)) {
      String[] ends = term.split("-", 2);
      DayOfWeek last = weekday(ends[ends.length - 1]);
      for (DayOfWeek day = weekday(ends[0]); day != last; day = day.plus(1)) {
        days.add(day);
      }
      days.add(last);
    }
    return days;
  }

  private static DayOfWeek weekday(String name) {
    return Arrays.stream(DayOfWeek.values())
        .filter(day -> name.length() >= 2 && day.name().startsWith(name))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    Texts.quote(name) + " is not a weekday; write names such as sat,sun, or none"));
  }

  private static Duration unit(String name) {
    return switch (name) {
      case "ms", "msec", "millis", "millisecond", "milliseconds" -> Duration.ofMillis(1);
      case "s", "sec", "secs", "second", "seconds" -> Duration.ofSeconds(1);
      case "m", "min", "mins", "minute", "minutes" -> Duration.ofMinutes(1);
      case "h", "hr", "hrs", "hour", "hours" -> Duration.ofHours(1);
      case "d", "day", "days" -> Duration.ofDays(1);
      case "w", "week", "weeks" -> Duration.ofDays(7);
      default -> throw new DateTimeException("no such unit");
    };
  }
}
