package dev.muster.internal.cli.input;

import dev.muster.admin.TaskState;
import dev.muster.internal.cron.TypedText;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.CronDialect;
import dev.muster.job.DailyWindow;
import dev.muster.job.RunState;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads option values as people type them. */
public final class TypedValues {

  private static final Pattern WHOLE_NUMBER =
      Pattern.compile("\\d{1,18}|\\d{1,3}(?:[,_]\\d{3}){1,5}");
  private static final Pattern DURATION_PART =
      Pattern.compile("\\G(\\d{1,9}(?:\\.\\d{1,9})?) ?([a-z]+) ?");

  private TypedValues() {}

  /** Makes every command read its options' values this way. */
  public static void register(CommandLine line) {
    line.registerConverter(Duration.class, converter(TypedValues::duration))
        .registerConverter(Integer.class, converter(TypedValues::count))
        .registerConverter(int.class, converter(TypedValues::count))
        .registerConverter(Long.class, converter(TypedValues::number))
        .registerConverter(long.class, converter(TypedValues::number))
        .registerConverter(ZoneId.class, converter(TypedValues::zone))
        .registerConverter(DailyWindow.class, converter(DailyWindow::parse))
        .registerConverter(RunState.class, converter(text -> constant(RunState.class, text)))
        .registerConverter(TaskState.class, converter(text -> constant(TaskState.class, text)))
        .registerConverter(CronDialect.class, converter(text -> constant(CronDialect.class, text)));
  }

  private static <T> ITypeConverter<T> converter(Function<String, T> reader) {
    return text -> {
      try {
        return reader.apply(text);
      } catch (IllegalArgumentException e) {
        throw new TypeConversionException(e.getMessage());
      }
    };
  }

  /** Drops a byte order mark, outer spaces, and quotes that no shell removed. */
  public static String bare(String text) {
    return text.replace("\uFEFF", "")
        .replace('\u00A0', ' ')
        .strip()
        .replaceFirst("(?s)^(?:\"(.*)\"|'(.*)'|[\u2018\u201C](.*)[\u2019\u201D])$", "$1$2$3")
        .strip();
  }

  public static long number(String text) {
    String digits = bare(text);
    if (!WHOLE_NUMBER.matcher(digits).matches()) {
      throw new IllegalArgumentException(
          Texts.quote(text) + " is not a whole number, such as 5000");
    }
    return Long.parseLong(digits.replaceAll("[,_]", ""));
  }

  public static int count(String text) {
    long number = number(text);
    if (number > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          Texts.quote(text) + " is too large; the most is " + Integer.MAX_VALUE);
    }
    return (int) number;
  }

  /** Reads 250ms, 30s, 1.5h, 1h30m, "2 minutes" and PT30S. */
  public static Duration duration(String text) {
    String clean = TypedText.clean(bare(text)).toLowerCase(Locale.ROOT);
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
      throw new IllegalArgumentException(
          Texts.quote(text) + " is out of range; give from 1ms to 36500d");
    }
    return total;
  }

  /** Reads a date, with or without a time and an offset. Without an offset it is in the zone. */
  public static Instant instant(String text, ZoneId zone) {
    String iso =
        TypedText.clean(bare(text))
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
          : LocalDateTime.parse(iso).atZone(zone).toInstant();
    } catch (DateTimeException e) {
      throw new IllegalArgumentException(
          Texts.quote(text)
              + " is not a time; write it as 2030-01-31 22:00, or 2030-01-31T22:00:00Z",
          e);
    }
  }

  public static ZoneId zone(String text) {
    return TypedText.zone(bare(text));
  }

  public static <E extends Enum<E>> E constant(Class<E> type, String text) {
    String word = bare(text).toLowerCase(Locale.ROOT).replace("canceled", "cancelled");
    List<String> words = Arrays.stream(type.getEnumConstants()).map(Wording::word).toList();
    if (!words.contains(word)) {
      throw new IllegalArgumentException(
          Texts.quote(text) + " is not one of " + String.join(", ", words));
    }
    return type.getEnumConstants()[words.indexOf(word)];
  }

  /** Reads NAME=VALUE pairs. A value is kept exactly, and never repeated in a message. */
  public static Map<String, String> parameters(List<String> pairs) {
    Map<String, String> parameters = new TreeMap<>();
    for (String pair : pairs) {
      int equals = pair.indexOf('=');
      String name = equals < 0 ? "" : pair.substring(0, equals).strip();
      if (name.isEmpty()) {
        throw new IllegalArgumentException("a --param has no name; write it as --param NAME=VALUE");
      }
      if (parameters.put(name, pair.substring(equals + 1)) != null) {
        throw new IllegalArgumentException(
            "--param " + Texts.quote(name) + " is given twice; keep one");
      }
    }
    return parameters;
  }

  private static Duration unit(String name) {
    return switch (name) {
      case "ms", "msec", "millis", "millisecond", "milliseconds" -> Duration.ofMillis(1);
      case "s", "sec", "secs", "second", "seconds" -> Duration.ofSeconds(1);
      case "m", "min", "mins", "minute", "minutes" -> Duration.ofMinutes(1);
      case "h", "hr", "hrs", "hour", "hours" -> Duration.ofHours(1);
      case "d", "day", "days" -> Duration.ofDays(1);
      default -> throw new DateTimeException("no such unit");
    };
  }
}
