package dev.muster.internal.cron;

import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** The wall clock readings, in whole seconds, that an expression matches. */
final class CronPattern implements Days {
  private static final LocalTime LAST_SECOND = LocalTime.of(23, 59, 59);

  private final CronFields fields;

  /** The days for each shape of month: four lengths times seven first weekdays. */
  private final long[] daysByShape = new long[4 * 7];

  CronPattern(CronFields fields) {
    this.fields = fields;
    Arrays.setAll(daysByShape, shape -> fields.days(28 + shape / 7, 1 + shape % 7));
  }

  CronFields fields() {
    return fields;
  }

  boolean sameDays(CronPattern other) {
    return Arrays.equals(daysByShape, other.daysByShape);
  }

  boolean neverMatches() {
    return seek(LocalDate.of(Position.YEAR.min, 1, 1), FORWARD) == null;
  }

  boolean matches(LocalDate date) {
    return fields.years().values().get(Math.max(0, date.getYear()))
        && fields.months().values().get(date.getMonthValue())
        && (daysOfMonth(date.withDayOfMonth(1)) & 1L << date.getDayOfMonth()) != 0;
  }

  /** The nearest reading that has one of this pattern's times of day, on one of those days. */
  @Nullable LocalDateTime nearest(LocalDateTime from, int direction, Days days) {
    LocalDate date = days.seek(from.toLocalDate(), direction);
    if (date != null && date.equals(from.toLocalDate())) {
      LocalTime time = time(from.toLocalTime(), direction);
      if (time != null) {
        return date.atTime(time);
      }
      date = days.seek(date.plusDays(direction), direction);
    }
    LocalTime time = time(direction == FORWARD ? LocalTime.MIDNIGHT : LAST_SECOND, direction);
    return date == null || time == null ? null : date.atTime(time);
  }

  private long daysOfMonth(LocalDate first) {
    return daysByShape[(first.lengthOfMonth() - 28) * 7 + first.getDayOfWeek().getValue() - 1];
  }

  @Override
  public @Nullable LocalDate seek(LocalDate from, int direction) {
    BitSet years = fields.years().values();
    BitSet months = fields.months().values();
    for (int year = step(years, from.getYear(), direction);
        year >= 0;
        year = step(years, year + direction, direction)) {
      boolean sameYear = year == from.getYear();
      for (int month = step(months, sameYear ? from.getMonthValue() : edge(direction), direction);
          month >= 0;
          month = step(months, month + direction, direction)) {
        LocalDate first = LocalDate.of(year, month, 1);
        long days = daysOfMonth(first);
        if (sameYear && month == from.getMonthValue()) {
          int day = from.getDayOfMonth();
          days &= direction == FORWARD ? -1L << day : (2L << day) - 1;
        }
        if (days != 0) {
          long nearest = direction == FORWARD ? days : Long.highestOneBit(days);
          return first.withDayOfMonth(Long.numberOfTrailingZeros(nearest));
        }
      }
    }
    return null;
  }

  private @Nullable LocalTime time(LocalTime from, int direction) {
    BitSet hours = fields.hours().values();
    BitSet minutes = fields.minutes().values();
    for (int hour = step(hours, from.getHour(), direction);
        hour >= 0;
        hour = step(hours, hour + direction, direction)) {
      boolean sameHour = hour == from.getHour();
      for (int minute = step(minutes, sameHour ? from.getMinute() : edge(direction), direction);
          minute >= 0;
          minute = step(minutes, minute + direction, direction)) {
        int start = sameHour && minute == from.getMinute() ? from.getSecond() : edge(direction);
        int second = step(fields.seconds().values(), start, direction);
        if (second >= 0) {
          return LocalTime.of(hour, minute, second);
        }
      }
    }
    return null;
  }

  /** Where to start a search of all of a month, minute or second field. */
  private static int edge(int direction) {
    return direction == FORWARD ? 0 : 59;
  }

  private static int step(BitSet values, int from, int direction) {
    return direction == FORWARD ? values.nextSetBit(from) : values.previousSetBit(from);
  }
}
