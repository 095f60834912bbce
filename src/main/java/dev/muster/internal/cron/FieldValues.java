package dev.muster.internal.cron;

import java.util.BitSet;
import java.util.List;

/** What one field selects: plain values, in {@code java.time}'s numbering, and special days. */
record FieldValues(Position position, String text, BitSet values, List<DayRule> rules) {
  /** Whether the values depend on a job's name or a key. */
  boolean hashed() {
    return FieldReader.hasHash(text);
  }

  boolean all() {
    return values.cardinality() == position.size();
  }

  /** For the two day fields: whether this one selects the day in a month of that shape. */
  boolean selects(int day, int length, int firstWeekday) {
    int value = position == Position.DAY_OF_WEEK ? DayRule.weekdayOf(day, firstWeekday) : day;
    if (values.get(value)) {
      return true;
    }
    for (DayRule rule : rules) {
      if (rule.finder().day(length, firstWeekday) == day) {
        return true;
      }
    }
    return false;
  }
}
