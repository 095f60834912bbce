package dev.muster.internal.cron;

import java.time.DayOfWeek;
import java.util.List;

/**
 * A day that depends on the month's shape: the {@code L}, {@code W} and {@code #} forms.
 *
 * @param words the day in plain English
 */
record DayRule(String words, Finder finder) {
  private static final String LAST_DAY = "the last day";
  private static final List<String> ORDINALS =
      List.of("first", "second", "third", "fourth", "fifth");

  interface Finder {
    /**
     * The day in a month of that length whose first day is that weekday (Monday is 1). A result
     * outside the month means that it has no such day.
     */
    int day(int length, int firstWeekday);
  }

  static int weekdayOf(int day, int firstWeekday) {
    return Math.floorMod(firstWeekday + day - 2, 7) + 1;
  }

  /** A plain day, as the subject of {@code W}. */
  static DayRule numbered(int number) {
    return new DayRule("day " + number, (length, first) -> number);
  }

  /** {@code L} and {@code L-3}. */
  static DayRule beforeLast(int days) {
    String before = days == 1 ? "the day before " : "the day " + days + " days before ";
    return new DayRule(days == 0 ? LAST_DAY : before + LAST_DAY, (length, first) -> length - days);
  }

  /** {@code FRIL}. */
  static DayRule lastOfMonth(int weekday) {
    return new DayRule(
        "the last " + CronWords.name(DayOfWeek.of(weekday)),
        (length, first) -> length - Math.floorMod(weekdayOf(length, first) - weekday, 7));
  }

  /** {@code FRI#3}. */
  static DayRule nthOfMonth(int weekday, int nth) {
    return new DayRule(
        "the " + ORDINALS.get(nth - 1) + " " + CronWords.name(DayOfWeek.of(weekday)),
        (length, first) -> 1 + Math.floorMod(weekday - first, 7) + 7 * (nth - 1));
  }

  /** {@code W}: the nearest of Monday to Friday, without leaving the month. */
  DayRule nearestWeekday() {
    String nearest = words.equals(LAST_DAY) ? "the last weekday" : "the weekday nearest " + words;
    return new DayRule(nearest, this::offWeekend);
  }

  private int offWeekend(int length, int firstWeekday) {
    int day = finder.day(length, firstWeekday);
    if (day < 1 || day > length) {
      return day;
    }
    return switch (weekdayOf(day, firstWeekday)) {
      case 6 -> day == 1 ? 3 : day - 1;
      case 7 -> day == length ? day - 2 : day + 1;
      default -> day;
    };
  }
}
