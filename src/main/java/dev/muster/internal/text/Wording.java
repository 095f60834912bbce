package dev.muster.internal.text;

import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.TextStyle;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Numbers, times and states as people read them, the same in every locale. */
public final class Wording {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT);

  private static final DateTimeFormatter FIRING =
      DateTimeFormatter.ofPattern("EEE uuuu-MM-dd HH:mm:ss xxx", Locale.ENGLISH);

  private Wording() {}

  public static String number(long number) {
    return String.format(Locale.ROOT, "%,d", number);
  }

  /** "1 row" or "2,000 rows". */
  /** For a count that stops at a bound. */
  public static String upTo(long number, long bound) {
    return number(number) + (number >= bound ? "+" : "");
  }

  public static String count(long number, String noun) {
    return number(number) + " " + noun + (number == 1 ? "" : "s");
  }

  /** At most four digits, as in 950, 12.5k and 3.20M. */
  public static String brief(double number) {
    if (number < 9_999.5) {
      return number < 10 && number != Math.rint(number)
          ? String.format(Locale.ROOT, "%.1f", number)
          : number(Math.round(number));
    }
    int power = Math.min(4, (int) (Math.log10(number * 1.0005) / 3));
    double scaled = number / Math.pow(1_000, power);
    return String.format(
            Locale.ROOT, scaled < 9.995 ? "%.2f" : scaled < 99.95 ? "%.1f" : "%.0f", scaled)
        + " kMGT".charAt(power);
  }

  /** As PostgreSQL shows a size: 512 bytes, 20 kB, 16 MB. */
  public static String bytes(long bytes) {
    int power = bytes < 10_240 ? 0 : bytes < 10_240L << 10 ? 1 : bytes < 10_240L << 20 ? 2 : 3;
    return (bytes >> (10 * power)) + " " + List.of("bytes", "kB", "MB", "GB").get(power);
  }

  /** Rounded down, so that 100% means done. */
  public static String percent(double fraction) {
    return (int) (fraction * 100) + "%";
  }

  /** The two largest units, as in 250ms, 4.2s, 3m 05s and 2d 4h. */
  public static String duration(Duration duration) {
    long millis = Math.max(0, duration.toMillis());
    long seconds = millis / 1_000;
    if (seconds < 10) {
      return seconds == 0 ? millis + "ms" : seconds + "." + millis % 1_000 / 100 + "s";
    }
    if (seconds < 3_600) {
      return seconds < 60
          ? seconds + "s"
          : String.format(Locale.ROOT, "%dm %02ds", seconds / 60, seconds % 60);
    }
    long hours = seconds / 3_600;
    return hours < 24
        ? String.format(Locale.ROOT, "%dh %02dm", hours, seconds / 60 % 60)
        : hours / 24 + "d " + hours % 24 + "h";
  }

  /** As {@link #duration}, where there is room: 250 ms, 4.2 s, 3 min 5 s and 2 h. */
  public static String spacedDuration(Duration duration) {
    return duration(duration)
        .replaceFirst(" 0+[a-z]$", "")
        .replace(" 0", " ")
        .replaceAll("(\\d)([a-z])", "$1 $2")
        .replaceFirst("m\\b", "min");
  }

  /** "now", "in 45 s" or "3 min ago". */
  public static String spacedRelative(Instant time, Instant now) {
    long seconds = Duration.between(time, now).abs().toSeconds();
    String length =
        seconds < 60 ? seconds + " s" : spacedDuration(Duration.ofMinutes(seconds / 60));
    return seconds == 0 ? "now" : time.isAfter(now) ? "in " + length : length + " ago";
  }

  /** As {@link #duration}, but in whole seconds, for a figure that keeps changing. */
  public static String roughDuration(Duration duration) {
    return duration.toSeconds() < 10 ? duration.toSeconds() + "s" : duration(duration);
  }

  /** "3m 05s ago" or "in 2h 00m". */
  public static String relative(Instant time, Instant now) {
    String length = roughDuration(Duration.between(time, now).abs());
    return time.isAfter(now) ? "in " + length : length + " ago";
  }

  /** In this machine's time zone. */
  public static String time(Instant time) {
    return TIME.format(time.atZone(ZoneId.systemDefault()));
  }

  public static String utcTime(Instant time) {
    return TIME.format(time.atZone(ZoneOffset.UTC)) + " UTC";
  }

  /** With its weekday and offset, by which people check a schedule. */
  public static String firing(Instant time, ZoneId zone) {
    return FIRING.format(time.atZone(zone));
  }

  /** "Saturday, Sunday" or "none". */
  public static String weekdays(Collection<DayOfWeek> days) {
    return days.isEmpty()
        ? "none"
        : days.stream()
            .map(day -> day.getDisplayName(TextStyle.FULL, Locale.ENGLISH))
            .collect(Collectors.joining(", "));
  }

  public static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  /** The first few names, in quotes. */
  public static String names(List<String> names) {
    return names.stream().limit(10).map(Texts::quote).collect(Collectors.joining(", "))
        + (names.size() > 10 ? " and " + (names.size() - 10) + " more" : "");
  }
}
