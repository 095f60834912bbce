package dev.muster.job;

import static java.util.Objects.requireNonNull;

import dev.muster.internal.cron.CalendarRule;
import dev.muster.internal.cron.Misreading;
import dev.muster.internal.cron.ScheduleText;
import dev.muster.internal.cron.Syntax;
import dev.muster.internal.cron.Timetable;
import dev.muster.internal.cron.TypedText;
import dev.muster.internal.cron.WorkDays;
import dev.muster.internal.text.Checks;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * When a job fires, to the second. A schedule is immutable and never reads a clock.
 *
 * <p>When daylight saving skips a time with a fixed hour, it fires once, at the end of the gap.
 * When such a time repeats, it fires the first time only. An expression for every hour keeps its
 * rhythm through both.
 */
public final class Schedule {
  private final Timetable timetable;
  private final String stored;

  private Schedule(Timetable timetable) {
    this.timetable = timetable;
    this.stored = ScheduleText.stored(timetable);
  }

  /**
   * A crontab, Spring or Quartz expression, whose dialect is told from its form. Quotes and
   * comments around it are dropped, and a {@code CRON_TZ=} or {@code TZ=} prefix takes the zone's
   * place.
   *
   * @throws IllegalArgumentException if it is malformed, never fires, or means different weekdays
   *     in Spring and Quartz and could be either
   */
  public static Schedule cron(String expression, ZoneId zone) {
    return readCron(expression, zone, null);
  }

  /**
   * A cron expression in the given dialect.
   *
   * @throws IllegalArgumentException if it is malformed or never fires
   */
  public static Schedule cron(String expression, ZoneId zone, CronDialect dialect) {
    return readCron(expression, zone, Syntax.valueOf(requireNonNull(dialect, "dialect").name()));
  }

  /**
   * Fires at every multiple of the period since 1970-01-01T00:00Z, however long runs take.
   *
   * @throws IllegalArgumentException unless the period is whole seconds, from 1 to 36,500 days'
   *     worth
   */
  public static Schedule fixedRate(Duration period) {
    return new Schedule(ScheduleText.fixedRate(requireNonNull(period, "period")));
  }

  /**
   * Fires that long after the last run ends, rounded up to a second.
   *
   * @throws IllegalArgumentException unless the delay is whole seconds, from 1 to 36,500 days'
   *     worth
   */
  public static Schedule fixedDelay(Duration delay) {
    return new Schedule(ScheduleText.fixedDelay(requireNonNull(delay, "delay")));
  }

  /**
   * Reads what {@link #toString()} wrote.
   *
   * @throws IllegalArgumentException if the text is not in that form
   */
  public static Schedule parse(String text) {
    return new Schedule(ScheduleText.parse(requireNonNull(text, "text")));
  }

  /**
   * Reads what an end user typed: whatever {@link #cron} or {@link #parse} reads, with any of the
   * clauses of {@link #toString()}. The zone is for text that names none.
   *
   * @throws IllegalArgumentException with a message that is fit to show to that user
   */
  public static Schedule read(String text, ZoneId zone) {
    try {
      return new Schedule(
          ScheduleText.typed(requireNonNull(text, "text"), requireNonNull(zone, "zone")));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(Misreading.forUsers(e), e);
    }
  }

  /** The same schedule, with no firing before that instant. A firing at it counts. */
  public Schedule startingAt(Instant start) {
    return new Schedule(timetable.startingAt(start));
  }

  /** The same schedule, with no firing after that instant. A firing at it counts. */
  public Schedule endingAt(Instant end) {
    return new Schedule(timetable.endingAt(end));
  }

  /**
   * The same schedule, kept off the days off of the stored {@link WorkCalendar} of that name.
   *
   * @throws IllegalArgumentException if the policy moves firings and this is not a cron expression
   */
  public Schedule calendar(String name, DayOffPolicy policy) {
    CalendarRule.Kind kind =
        switch (Checks.given("policy", policy)) {
          case SKIP -> CalendarRule.Kind.SKIP;
          case NEXT_WORKING_DAY -> CalendarRule.Kind.NEXT;
          case PREVIOUS_WORKING_DAY -> CalendarRule.Kind.PREVIOUS;
        };
    return new Schedule(timetable.under(new CalendarRule(name, kind, 0)));
  }

  /** The name of the calendar that the firings depend on, if any. */
  public Optional<String> calendar() {
    return timetable.calendar();
  }

  /**
   * The same times, on one working day of each month: 3 is the third and -1 the last. A month with
   * too few working days has no firing.
   *
   * @throws IllegalArgumentException if the expression picks days itself
   */
  public Schedule workingDayOfMonth(String calendar, int number) {
    return new Schedule(
        timetable.under(new CalendarRule(calendar, CalendarRule.Kind.NUMBERED, number)));
  }

  /**
   * The same fire times, each begun later by the same part of the span, which a hash of the job's
   * name or the key picks. The span is whole seconds, up to 31 days.
   */
  public Schedule jitter(Duration span) {
    return new Schedule(timetable.spreadOver(Checks.given("jitter", span)));
  }

  /**
   * An equal schedule whose {@code H} has the values that this job name or key gets. Muster does
   * this itself; call it to see such a schedule's firings beforehand.
   */
  public Schedule hashedBy(String name) {
    return new Schedule(timetable.hashedBy(Checks.given("name", name)));
  }

  /**
   * An equal schedule that takes its working days from this calendar. Muster uses the stored one;
   * call it to see such a schedule's firings without a database.
   *
   * @throws IllegalArgumentException if the schedule does not name that calendar
   */
  public Schedule using(WorkCalendar calendar) {
    if (!calendar().equals(Optional.of(Checks.given("calendar", calendar).name()))) {
      throw new IllegalArgumentException(
          "The schedule %s does not name calendar %s."
              .formatted(TypedText.quote(stored), TypedText.quote(calendar.name())));
    }
    return new Schedule(timetable.using(new WorkDays(calendar.zone(), calendar::isWorkingDay)));
  }

  /**
   * The first firing strictly after that instant, or empty if there are no more. For a fixed delay,
   * pass the end of the last run.
   *
   * @throws IllegalStateException if it names a calendar and is not {@link #using} one
   */
  public Optional<Instant> next(Instant after) {
    return timetable.next(requireNonNull(after, "after"));
  }

  /**
   * The first {@code count} (1 to 10,000) firings strictly after that instant, or as many as there
   * are. A fixed delay's are those of runs that take no time.
   */
  public List<Instant> next(Instant after, int count) {
    return Stream.iterate(next(after), Optional::isPresent, last -> last.flatMap(this::next))
        .limit(Checks.between("count", count, 1, 10_000))
        .map(Optional::orElseThrow)
        .toList();
  }

  /**
   * The last firing strictly before that instant, or empty if there was none. Always empty for a
   * fixed delay, whose past firings depend on how long its runs took.
   */
  public Optional<Instant> previous(Instant before) {
    return timetable.previous(requireNonNull(before, "before"));
  }

  /** The time zone, if this is a cron expression. */
  public Optional<ZoneId> zone() {
    return timetable.zone();
  }

  /** The schedule in plain English, for people. The wording may change between versions. */
  public String describe() {
    return ScheduleText.describe(timetable);
  }

  /** The delay, if this is a {@linkplain #fixedDelay fixed delay}. */
  public Optional<Duration> delay() {
    return timetable.delay();
  }

  /** Schedules are equal when their {@linkplain #toString() stored forms} are. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Schedule that && stored.equals(that.stored);
  }

  @Override
  public int hashCode() {
    return stored.hashCode();
  }

  /**
   * The stored form, which every later version can {@link #parse}: {@code cron 0 3 * * * in
   * Europe/Berlin (unix)}, {@code fixed rate PT5M} or {@code fixed delay PT30S}. Clauses may
   * follow, as in {@code ; from 2030-01-01T00:00:00Z; until 2030-12-31T00:00:00Z; calendar de skip;
   * jitter PT10M}.
   */
  @Override
  public String toString() {
    return stored;
  }

  private static Schedule readCron(String expression, ZoneId zone, @Nullable Syntax syntax) {
    return new Schedule(
        ScheduleText.cron(
            requireNonNull(expression, "expression"), requireNonNull(zone, "zone"), syntax));
  }
}
