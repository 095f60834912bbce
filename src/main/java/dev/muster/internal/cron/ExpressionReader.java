package dev.muster.internal.cron;

import static dev.muster.internal.cron.TypedText.quote;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Splits an expression into fields and settles its dialect. */
final class ExpressionReader {
  private static final Map<String, String> MACROS =
      Map.of(
          "@YEARLY", "0 0 0 1 1 *",
          "@ANNUALLY", "0 0 0 1 1 *",
          "@MONTHLY", "0 0 0 1 * *",
          "@WEEKLY", "0 0 0 * * SUN",
          "@DAILY", "0 0 0 * * *",
          "@MIDNIGHT", "0 0 0 * * *",
          "@HOURLY", "0 0 * * * *");

  /** Longer short names, which are stored in the three letters that every release reads. */
  private static final Pattern LONGER_NAME =
      Pattern.compile("(?<![A-Z])(?:(TUE|WED)S|(THU)RS?|(SEP)T)(?=L?(?![A-Z]))");

  /** An expression in its clean spelling, with its dialect and meaning. */
  record Reading(String text, Syntax syntax, CronPattern pattern) {}

  private ExpressionReader() {}

  static Reading read(String expression, @Nullable Syntax syntax) {
    String typed = TypedText.clean(expression);
    String text =
        LONGER_NAME
            .matcher(typed.replaceAll(" ?, ?", ",").toUpperCase(Locale.ROOT))
            .replaceAll("$1$2$3");
    try {
      Reading reading = syntax == null ? detect(text) : readAs(text, syntax);
      if (reading.pattern().neverMatches()) {
        throw new IllegalArgumentException(
            "it never fires, because none of its months has such a day. For a month's last day, write L.");
      }
      return reading;
    } catch (IllegalArgumentException e) {
      throw new Misreading("Cannot use the cron expression " + quote(typed) + ": ", e);
    }
  }

  private static Reading detect(String text) {
    List<String> fields = split(text);
    if (text.startsWith("@") || fields.size() == 5) {
      return readAs(text, Syntax.UNIX);
    }
    if (fields.size() == 7) {
      return readAs(text, Syntax.QUARTZ);
    }
    // Quartz insists on a ? in one of the day fields, and Spring allows it.
    return fields.contains("?") ? springOrQuartz(text) : readAs(text, Syntax.SPRING);
  }

  private static Reading springOrQuartz(String text) {
    Reading quartz;
    try {
      quartz = readAs(text, Syntax.QUARTZ);
    } catch (IllegalArgumentException notQuartz) {
      return readAs(text, Syntax.SPRING);
    }
    Reading spring;
    try {
      spring = readAs(text, Syntax.SPRING);
    } catch (IllegalArgumentException notSpring) {
      return quartz;
    }
    if (!spring.pattern().sameDays(quartz.pattern())) {
      throw new Misreading(
          "it fires %s in Spring, but %s in Quartz."
              .formatted(
                  CronWords.days(spring.pattern().fields()),
                  CronWords.days(quartz.pattern().fields())),
          "Name the weekdays (MON-FRI), or pass CronDialect.SPRING or CronDialect.QUARTZ to Schedule.cron.",
          "Name the weekdays, as in MON-FRI.");
    }
    return spring;
  }

  private static List<String> split(String text) {
    if (text.startsWith("@")) {
      String expansion = MACROS.get(text);
      if (expansion == null) {
        throw new IllegalArgumentException(
            "the macros are @yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly and, with a period, @every 5m.");
      }
      return split(expansion);
    }
    List<String> fields = text.isEmpty() ? List.of() : List.of(text.split(" ", -1));
    if (fields.size() < 5 || fields.size() > 7) {
      throw new IllegalArgumentException(
          "it needs 5 fields (crontab, without the command), 6 (Spring, Quartz) or 7 (Quartz), but has "
              + fields.size()
              + ".");
    }
    if (fields.size() == 6 && (fields.get(2).equals("?") || fields.get(4).equals("?"))) {
      throw new IllegalArgumentException(
          "? belongs in a day field. If the fields are minute to year, put 0 in front for the second.");
    }
    if (fields.size() > 5 && fields.get(5).matches("[/~.][^0-9].*")) {
      throw new IllegalArgumentException(
          "it seems to end in a command. Give only the five fields.");
    }
    return fields;
  }

  private static Reading readAs(String text, Syntax syntax) {
    List<String> fields = split(text);
    if (!text.startsWith("@")) {
      checkCount(fields.size(), syntax);
    }
    int minute = fields.size() == 5 ? 0 : 1;
    String dayOfMonth = fields.get(minute + 2);
    String dayOfWeek = fields.get(minute + 4);
    CronFields parsed =
        new CronFields(
            FieldReader.read(minute == 0 ? "0" : fields.get(0), Position.SECOND, syntax),
            FieldReader.read(fields.get(minute), Position.MINUTE, syntax),
            FieldReader.read(fields.get(minute + 1), Position.HOUR, syntax),
            FieldReader.read(dayOfMonth, Position.DAY_OF_MONTH, syntax),
            FieldReader.read(fields.get(minute + 3), Position.MONTH, syntax),
            FieldReader.read(dayOfWeek, Position.DAY_OF_WEEK, syntax),
            FieldReader.read(fields.size() == 7 ? fields.get(6) : "*", Position.YEAR, syntax),
            syntax == Syntax.UNIX && !starred(dayOfMonth) && !starred(dayOfWeek));
    if (syntax == Syntax.QUARTZ && !parsed.daysOfMonth().all() && !parsed.daysOfWeek().all()) {
      throw new IllegalArgumentException(
          "Quartz takes a day-of-month or a day-of-week, not both. Write ? for one of them.");
    }
    if (parsed.eitherDay() && parsed.hashed()) {
      throw new IllegalArgumentException(
          "it sets both day fields, of which Jenkins needs both to match and crontab only one. For both, put 0 in front for the second.");
    }
    return new Reading(text, syntax, new CronPattern(parsed));
  }

  /** Crontab looks at the first character alone, so a star with a step counts as a star. */
  private static boolean starred(String field) {
    return field.startsWith("*") || field.equals("?");
  }

  private static void checkCount(int count, Syntax syntax) {
    int least = syntax == Syntax.UNIX ? 5 : 6;
    int most = syntax == Syntax.QUARTZ ? 7 : least;
    if (count < least || count > most) {
      String takes = " takes " + (least == most ? least : least + " or " + most) + ".";
      throw new Misreading(
          "it has " + count + " fields, but",
          "CronDialect." + syntax + takes,
          CronWords.name(syntax) + takes);
    }
  }
}
