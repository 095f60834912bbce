package dev.muster.internal.cli.output;

import dev.muster.admin.RunInfo;
import dev.muster.internal.text.Texts;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Numbers, times and states as people read them. */
public final class Wording {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT);

  private Wording() {}

  public static String number(long number) {
    return String.format(Locale.ROOT, "%,d", number);
  }

  /** "1 row" or "2,000 rows". */
  public static String count(long number, String noun) {
    return number(number) + " " + noun + (number == 1 ? "" : "s");
  }

  /** At most four digits, as in 950, 12.5k and 3.20M. */
  static String brief(double number) {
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

  /** "3m 05s ago" or "in 2h 00m". */
  public static String relative(Instant time, Instant now) {
    Duration gap = Duration.between(time, now).abs();
    String length = gap.toSeconds() < 10 ? gap.toSeconds() + "s" : duration(gap);
    return time.isAfter(now) ? "in " + length : length + " ago";
  }

  /** In this machine's time zone. */
  public static String time(Instant time) {
    return TIME.format(time.atZone(ZoneId.systemDefault()));
  }

  public static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  public static Terminal.Span state(RunInfo run) {
    return state(run.stopping() ? "stopping" : run.paused() ? "paused" : word(run.state()));
  }

  public static Terminal.Span state(String word) {
    return new Terminal.Span(
        word,
        switch (word) {
          case "succeeded", "ok" -> Terminal.Tone.GOOD;
          case "failed", "dead", "lost", "problem", "no node" -> Terminal.Tone.BAD;
          case "running", "planning", "working" -> Terminal.Tone.ACTIVE;
          case "paused", "stopping", "draining", "cancelled", "warning" -> Terminal.Tone.WARNING;
          case "skipped", "idle" -> Terminal.Tone.QUIET;
          default -> Terminal.Tone.PLAIN;
        });
  }

  /** The first few names, in quotes. */
  public static String names(List<String> names) {
    return names.stream().limit(10).map(Texts::quote).collect(Collectors.joining(", "))
        + (names.size() > 10 ? " and " + (names.size() - 10) + " more" : "");
  }
}
