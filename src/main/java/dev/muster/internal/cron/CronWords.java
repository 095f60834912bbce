package dev.muster.internal.cron;

import java.time.DayOfWeek;
import java.time.LocalTime;
import java.time.Month;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;

/** Describes the values that an expression selects, so the words cannot differ from the firings. */
final class CronWords {
  private static final String EVERY_DAY = "every day";
  private static final int MAX_TIMES_LISTED = 6;

  private CronWords() {}

  static String describe(CronFields fields) {
    boolean listed =
        count(fields.seconds()) * count(fields.minutes()) * count(fields.hours())
            <= MAX_TIMES_LISTED;
    String text = listed ? listedTimes(fields) : recurringTimes(fields);
    String days = days(fields);
    if (listed || !days.equals(EVERY_DAY)) {
      text += " " + days;
    }
    if (!fields.months().all()) {
      text += " in " + list(runs(fields.months().values(), month -> name(Month.of(month))));
    }
    if (!fields.years().all()) {
      text += " in " + years(fields.years().values());
    }
    return Character.toUpperCase(text.charAt(0)) + text.substring(1);
  }

  /** Such as "on Monday to Friday" or "every day". */
  static String days(CronFields fields) {
    FieldValues dates = fields.daysOfMonth();
    FieldValues weekdays = fields.daysOfWeek();
    if (isEveryDay(fields)) {
      return EVERY_DAY;
    }
    if (weekdays.all()) {
      return "on " + dates(dates);
    }
    if (dates.all()) {
      return "on " + list(weekdays(weekdays));
    }
    return fields.eitherDay()
        ? "on " + dates(dates) + " and also on " + list(weekdays(weekdays))
        : "on " + dates(dates) + " if it is " + list(weekdays(weekdays), " or ");
  }

  static boolean isEveryDay(CronFields fields) {
    boolean dates = fields.daysOfMonth().all();
    boolean weekdays = fields.daysOfWeek().all();
    return fields.eitherDay() ? dates || weekdays : dates && weekdays;
  }

  private static String listedTimes(CronFields fields) {
    List<String> times = new ArrayList<>();
    for (int hour : fields.hours().values().stream().toArray()) {
      for (int minute : fields.minutes().values().stream().toArray()) {
        for (int second : fields.seconds().values().stream().toArray()) {
          times.add(LocalTime.of(hour, minute, second).toString());
        }
      }
    }
    return "at " + list(times);
  }

  private static String recurringTimes(CronFields fields) {
    FieldValues seconds = fields.seconds();
    FieldValues minutes = fields.minutes();
    FieldValues hours = fields.hours();
    List<String> parts = new ArrayList<>();
    boolean onTheMinute = seconds.values().length() == 1;
    if (!onTheMinute) {
      parts.add(unit(seconds));
    }
    if (!(minutes.all() && !onTheMinute && period(seconds) > 0)) {
      parts.add(unit(minutes));
    }
    String text = String.join(" of ", parts);
    int first = hours.values().nextSetBit(0);
    int last = hours.values().length() - 1;
    if (period(minutes) == 0 || (!hours.all() && last - first + 1 != count(hours))) {
      text += " of " + unit(hours);
    } else if (!hours.all()) {
      text += " from " + LocalTime.of(first, 0) + " to " + LocalTime.of(last, 59);
    }
    return text.startsWith("every") ? text : "at " + text;
  }

  private static String unit(FieldValues field) {
    String label = field.position().label();
    int period = period(field);
    if (period == 0) {
      return numbered(field.values(), label);
    }
    return period == 1 ? "every " + label : "every " + period + " " + label + "s";
  }

  /** The even distance between values, all the way round from zero, or 0 if there is none. */
  private static int period(FieldValues field) {
    int step = field.values().nextSetBit(1);
    boolean even =
        step * count(field) == field.position().size()
            && field.values().stream().allMatch(value -> value % step == 0);
    return even ? step : 0;
  }

  private static String dates(FieldValues field) {
    List<String> parts = new ArrayList<>();
    if (!field.values().isEmpty()) {
      parts.add(numbered(field.values(), "day"));
    }
    field.rules().forEach(rule -> parts.add(rule.words()));
    return list(parts) + " of the month";
  }

  private static List<String> weekdays(FieldValues field) {
    List<String> parts = runs(field.values(), day -> name(DayOfWeek.of(day)));
    field.rules().forEach(rule -> parts.add(rule.words() + " of the month"));
    return parts;
  }

  private static String years(BitSet years) {
    List<String> runs = runs(years, Integer::toString);
    return runs.size() <= 10
        ? list(runs)
        : String.join(", ", runs.subList(0, 3)) + " and others up to " + (years.length() - 1);
  }

  private static String numbered(BitSet values, String label) {
    return label + (values.cardinality() == 1 ? " " : "s ") + list(runs(values, Integer::toString));
  }

  /** The values, with three or more in a row as "first to last". */
  private static List<String> runs(BitSet values, IntFunction<String> name) {
    List<String> runs = new ArrayList<>();
    int first = values.nextSetBit(0);
    while (first >= 0) {
      int end = values.nextClearBit(first);
      boolean run = end - first >= 3;
      runs.add(run ? name.apply(first) + " to " + name.apply(end - 1) : name.apply(first));
      first = values.nextSetBit(run ? end : first + 1);
    }
    return runs;
  }

  private static String list(List<String> items) {
    return list(items, " and ");
  }

  private static String list(List<String> items, String conjunction) {
    int last = items.size() - 1;
    return last == 0
        ? items.get(0)
        : String.join(", ", items.subList(0, last)) + conjunction + items.get(last);
  }

  static String name(Enum<?> constant) {
    return constant.name().charAt(0) + constant.name().substring(1).toLowerCase(Locale.ROOT);
  }

  private static int count(FieldValues field) {
    return field.values().cardinality();
  }
}
