package dev.muster.internal.cron;

import java.util.function.UnaryOperator;

/**
 * All seven fields of an expression.
 *
 * @param eitherDay whether one of the two day fields is enough to select a day, as in crontab
 */
record CronFields(
    FieldValues seconds,
    FieldValues minutes,
    FieldValues hours,
    FieldValues daysOfMonth,
    FieldValues months,
    FieldValues daysOfWeek,
    FieldValues years,
    boolean eitherDay) {

  /** The selected days of a month of that shape: bit 1 is its first day. */
  long days(int length, int firstWeekday) {
    long days = 0;
    for (int day = 1; day <= length; day++) {
      boolean byDate = daysOfMonth.selects(day, length, firstWeekday);
      boolean byWeekday = daysOfWeek.selects(day, length, firstWeekday);
      if (eitherDay ? byDate || byWeekday : byDate && byWeekday) {
        days |= 1L << day;
      }
    }
    return days;
  }

  boolean hashed() {
    return seconds.hashed()
        || minutes.hashed()
        || hours.hashed()
        || daysOfMonth.hashed()
        || months.hashed()
        || daysOfWeek.hashed();
  }

  /** With the values that the name picks for each {@code H}. */
  CronFields hashedBy(String name, Syntax syntax) {
    UnaryOperator<FieldValues> pick =
        field ->
            field.hashed() ? FieldReader.read(field.text(), field.position(), syntax, name) : field;
    return new CronFields(
        pick.apply(seconds),
        pick.apply(minutes),
        pick.apply(hours),
        pick.apply(daysOfMonth),
        pick.apply(months),
        pick.apply(daysOfWeek),
        years,
        eitherDay);
  }
}
