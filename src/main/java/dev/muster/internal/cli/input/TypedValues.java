package dev.muster.internal.cli.input;

import dev.muster.admin.TaskState;
import dev.muster.internal.cron.TypedText;
import dev.muster.internal.cron.TypedTimes;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.CronDialect;
import dev.muster.job.DailyWindow;
import dev.muster.job.RunState;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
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
  private static final Pattern SCALED_NUMBER =
      Pattern.compile("(\\d{1,9}(?:\\.\\d{1,6})?) ?([kKmM])");
  private static final Pattern BYTES =
      Pattern.compile("(?i)(\\d{1,9}(?:\\.\\d{1,6})?) ?(b|[kmg](?:i?b)?)(?:/s)?");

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
    Matcher scaled = SCALED_NUMBER.matcher(digits);
    if (scaled.matches()) {
      BigDecimal value =
          new BigDecimal(scaled.group(1))
              .movePointRight(scaled.group(2).equalsIgnoreCase("k") ? 3 : 6);
      digits = value.toPlainString();
    }
    if (!WHOLE_NUMBER.matcher(digits).matches()) {
      throw new IllegalArgumentException(
          Texts.quote(text) + " is not a whole number, such as 5000 or 5k");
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

  /** Reads 512kB, 20MB and 1.5GB, in PostgreSQL's units of 1024. */
  public static long bytes(String option, String text) {
    Matcher size = BYTES.matcher(bare(text));
    long bytes = 0;
    if (size.matches()) {
      int power = "bkmg".indexOf(Character.toLowerCase(size.group(2).charAt(0)));
      bytes = (long) (Double.parseDouble(size.group(1)) * (1L << (10 * power)));
    }
    if (bytes == 0) {
      throw new IllegalArgumentException(
          option
              + " "
              + Texts.quote(text)
              + " is not a size; write a number and a unit, such as 20MB");
    }
    return bytes;
  }

  public static Duration duration(String text) {
    return TypedTimes.duration(bare(text));
  }

  public static Instant instant(String text, ZoneId zone) {
    return TypedTimes.instant(bare(text), zone);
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
}
