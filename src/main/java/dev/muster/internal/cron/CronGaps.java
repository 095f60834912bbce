package dev.muster.internal.cron;

import java.time.Duration;
import java.time.LocalDate;
import java.util.List;

/** How close together an expression's firings come, by the wall clock. */
final class CronGaps {
  private static final long DAY = 86_400;

  /** Enough firing days to pass through every shape of month and a leap year's February. */
  private static final int DAYS_SEEN = 400;

  private CronGaps() {}

  /** The shortest gap, given that no two firing days are closer than {@code leastDays}. */
  static Duration shortest(CronPattern pattern, int leastDays) {
    CronFields fields = pattern.fields();
    long gap = Long.MAX_VALUE;
    // From the first to the last firing within a minute, then within an hour, then within a day.
    long span = 0;
    long unit = 1;
    for (FieldValues field : List.of(fields.seconds(), fields.minutes(), fields.hours())) {
      int[] values = field.values().stream().toArray();
      for (int i = 1; i < values.length; i++) {
        gap = Math.min(gap, (values[i] - values[i - 1]) * unit - span);
      }
      span += (values[values.length - 1] - values[0]) * unit;
      unit *= 60;
    }
    return Duration.ofSeconds(Math.min(gap, Math.max(leastDays, days(pattern)) * DAY - span));
  }

  private static long days(CronPattern pattern) {
    long least = Integer.MAX_VALUE;
    LocalDate last = pattern.seek(LocalDate.EPOCH, Days.FORWARD);
    for (int i = 0; i < DAYS_SEEN && last != null && least > 1; i++) {
      LocalDate next = pattern.seek(last.plusDays(1), Days.FORWARD);
      least = next == null ? least : Math.min(least, next.toEpochDay() - last.toEpochDay());
      last = next;
    }
    return least;
  }
}
