package dev.muster.internal.cron;

import java.time.Instant;
import java.time.LocalDate;
import java.util.Optional;
import java.util.function.Predicate;

/** A rule's firings under a calendar. A search goes day by day, for a century at most. */
final class CalendarFirings {
  private static final int HORIZON = 36_525;

  private final Firings base;
  private final CalendarRule rule;
  private final WorkDays calendar;
  private final long firstDay;
  private final long lastDay;

  /** No search goes far outside the bounds, and the caller drops what it finds there. */
  CalendarFirings(Firings base, CalendarRule rule, WorkDays calendar, Instant start, Instant end) {
    this.base = base;
    this.rule = rule;
    this.calendar = calendar;
    // Two days cover any zone's offset, and a firing that a clock change puts on the next day.
    this.firstDay = Math.max(-1, Math.floorDiv(start.getEpochSecond(), 86_400) - 2);
    this.lastDay =
        Math.min(
            LocalDate.of(10_000, 1, 1).toEpochDay(),
            Math.floorDiv(end.getEpochSecond(), 86_400) + 2);
  }

  /** The nearest firing strictly beyond that instant. */
  Optional<Instant> beyond(Instant from, int direction) {
    if (base instanceof ZonedCron cron) {
      return step(cron.on(days(cron.pattern()::matches)), from, direction);
    }
    Days days = days(day -> true);
    Optional<Instant> firing = step(base, from, direction);
    for (int i = 0; i < HORIZON && firing.isPresent(); i++) {
      LocalDate day = dayOf(firing.get());
      LocalDate open = days.seek(day, direction);
      if (open == null) {
        break;
      }
      if (open.equals(day)) {
        return firing;
      }
      firing =
          direction == Days.FORWARD
              ? base.next(startOf(open).minusSeconds(1))
              : base.previous(startOf(open.plusDays(1)));
    }
    return Optional.empty();
  }

  /** That instant if its day may have firings, or else the start of the next day that may. */
  Optional<Instant> opening(Instant from) {
    LocalDate day = dayOf(from);
    return Optional.ofNullable(days(any -> true).seek(day, Days.FORWARD))
        .map(open -> open.equals(day) ? from : startOf(open));
  }

  /**
   * The start of the next day if the instant's own can have no firing, or else {@code Instant.MIN}.
   */
  Instant endOfDayOff(Instant instant) {
    LocalDate day = dayOf(instant);
    return rule.firesOn(day, any -> true, calendar.working())
        ? Instant.MIN
        : startOf(day.plusDays(1));
  }

  private Days days(Predicate<LocalDate> planned) {
    return (from, direction) -> {
      long day =
          direction == Days.FORWARD
              ? Math.max(firstDay, from.toEpochDay())
              : Math.min(lastDay, from.toEpochDay());
      for (int i = 0; i < HORIZON && day >= firstDay && day <= lastDay; i++, day += direction) {
        LocalDate date = LocalDate.ofEpochDay(day);
        if (rule.firesOn(date, planned, calendar.working())) {
          return date;
        }
      }
      return null;
    };
  }

  private LocalDate dayOf(Instant instant) {
    long bound = 1L << 40; // beyond the year 9999, and within what a date can hold
    long second = Math.max(-bound, Math.min(bound, instant.getEpochSecond()));
    return LocalDate.ofInstant(Instant.ofEpochSecond(second), calendar.zone());
  }

  private Instant startOf(LocalDate day) {
    return day.atStartOfDay(calendar.zone()).toInstant();
  }

  private static Optional<Instant> step(Firings firings, Instant from, int direction) {
    return direction == Days.FORWARD ? firings.next(from) : firings.previous(from);
  }
}
