package dev.muster.internal.cron;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A whole schedule: a rule for fire times, with its bounds, calendar and jitter.
 *
 * @param start the first instant that may fire, or {@code Instant.MIN}
 * @param end the last instant that may fire, or {@code Instant.MAX}
 * @param name the job's name or the key, which picks {@code H} and the jitter; it is not stored
 * @param days the calendar that the rule names, once it has been read; it is not stored
 */
public record Timetable(
    Firings base,
    Instant start,
    Instant end,
    @Nullable CalendarRule rule,
    Duration jitter,
    String name,
    @Nullable WorkDays days) {
  private static final Duration LONGEST_JITTER = Duration.ofDays(31);

  static Timetable of(Firings base) {
    return new Timetable(base, Instant.MIN, Instant.MAX, null, Duration.ZERO, "", null);
  }

  public Timetable startingAt(Instant first) {
    return bounded(
        Instant.ofEpochSecond(Firings.roundedUp(Checks.instant("a schedule's start", first))), end);
  }

  public Timetable endingAt(Instant last) {
    return bounded(start, Checks.instant("a schedule's end", last).truncatedTo(ChronoUnit.SECONDS));
  }

  private Timetable bounded(Instant first, Instant last) {
    if (last.isBefore(first)) {
      throw new IllegalArgumentException(
          "The schedule ends at %s, before it starts at %s. Put the earlier time first."
              .formatted(Wording.utcTime(last), Wording.utcTime(first)));
    }
    return new Timetable(base, first, last, rule, jitter, name, days);
  }

  /** Only the firings from one instant to the other, so that no search goes further. */
  public Timetable between(Instant first, Instant last) {
    return new Timetable(
        base,
        first.isAfter(start) ? first : start,
        last.isBefore(end) ? last : end,
        rule,
        jitter,
        name,
        days);
  }

  public Timetable under(CalendarRule other) {
    if (other.moves() && !(base instanceof ZonedCron)) {
      throw new IllegalArgumentException(
          "A period has no time of day to move to another day. Skip the days off, or use a cron expression.");
    }
    if (other.kind() == CalendarRule.Kind.NUMBERED
        && base instanceof ZonedCron cron
        && !CronWords.isEveryDay(cron.pattern().fields())) {
      throw new IllegalArgumentException(
          "The schedule fires %s, but a working day of the month can be any day. Write * in both day fields."
              .formatted(CronWords.days(cron.pattern().fields())));
    }
    return new Timetable(base, start, end, other, jitter, name, null);
  }

  public Timetable spreadOver(Duration span) {
    if (span.isNegative() || span.toNanosPart() != 0 || span.compareTo(LONGEST_JITTER) > 0) {
      throw new IllegalArgumentException(
          "A schedule's jitter is "
              + Texts.duration(span)
              + ", but must be whole seconds, up to 31 days.");
    }
    return new Timetable(base, start, end, rule, span, name, days);
  }

  public Timetable hashedBy(String other) {
    Firings picked = base instanceof ZonedCron cron ? cron.hashedBy(other) : base;
    return new Timetable(picked, start, end, rule, jitter, other, days);
  }

  public Timetable using(WorkDays calendar) {
    return new Timetable(base, start, end, rule, jitter, name, calendar);
  }

  public Optional<String> calendar() {
    return Optional.ofNullable(rule).map(CalendarRule::calendar);
  }

  public Optional<ZoneId> zone() {
    return base instanceof ZonedCron cron ? Optional.of(cron.zone()) : Optional.empty();
  }

  /** Whether its expression has an {@code H}. */
  public boolean hashed() {
    return base instanceof ZonedCron cron && cron.pattern().fields().hashed();
  }

  /** Whether it names a calendar that it has not been given. */
  public boolean lacksCalendar() {
    return rule != null && days == null;
  }

  /** Itself, unless it lacks its calendar, which is then an {@link IllegalArgumentException}. */
  public Timetable withCalendar() {
    if (rule != null && days == null) {
      throw new IllegalArgumentException(CalendarRule.missing(rule.calendar()));
    }
    return this;
  }

  public Optional<Duration> delay() {
    return base instanceof Firings.FixedDelay fixed ? Optional.of(fixed.delay()) : Optional.empty();
  }

  /** How long after its fire time each firing is due. */
  public Duration offset() {
    return jitter.isZero()
        ? jitter
        : Duration.ofSeconds(Spread.of(name, "JITTER", (int) jitter.toSeconds()));
  }

  public Optional<Instant> next(Instant after) {
    if (delay().isPresent()) {
      return base.next(after).flatMap(this::opening);
    }
    Instant from = notBeforeStart(after);
    return (rule == null ? base.next(from) : underCalendar(rule).beyond(from, Days.FORWARD))
        .filter(this::allows);
  }

  public Optional<Instant> previous(Instant before) {
    Instant from = before.isAfter(end) ? end.plusNanos(1) : before;
    return (rule == null ? base.previous(from) : underCalendar(rule).beyond(from, Days.BACKWARD))
        .filter(this::allows);
  }

  /** Up to that many firings, from the last one back. */
  public List<Instant> latest(int count) {
    List<Instant> times = new ArrayList<>();
    for (Optional<Instant> time = previous(Instant.MAX);
        time.isPresent();
        time = times.size() < count ? previous(time.get()) : Optional.empty()) {
      times.add(time.get());
    }
    return times;
  }

  /** For a fixed delay: the first instant, from that one on, that the bounds and calendar allow. */
  public Optional<Instant> opening(Instant from) {
    Instant first = from.isBefore(start) ? start : from;
    return (rule == null ? Optional.of(first) : underCalendar(rule).opening(first))
        .filter(this::allows);
  }

  /**
   * The first instant after that one at which some calendar would let it fire. The leader stores
   * this and asks the calendar when the time comes, so a calendar's change rewrites no schedule.
   */
  public Optional<Instant> nextCandidate(Instant after) {
    Firings candidates = base;
    if (rule != null && rule.moves() && base instanceof ZonedCron cron) {
      candidates =
          cron.on(
              (day, direction) ->
                  cron.pattern().seek(day.minusDays(CalendarRule.LONGEST_MOVE), Days.FORWARD)
                          == null
                      ? null
                      : day);
    }
    return candidates.next(notBeforeStart(after)).filter(this::allows);
  }

  /**
   * For a fixed delay, as {@link #nextCandidate}: the first instant from that one on that the
   * bounds allow. If {@code today} is a day off, it is no earlier than the day after.
   */
  public Optional<Instant> candidateOpening(Instant from, Instant today) {
    Instant open = rule == null ? from : underCalendar(rule).endOfDayOff(today);
    return Optional.of(Collections.max(List.of(from, start, open))).filter(this::allows);
  }

  /** The shortest time between two firings, leaving aside clock changes and moved firings. */
  public Duration shortestPeriod() {
    if (base instanceof ZonedCron cron) {
      return CronGaps.shortest(
          cron.pattern(), rule != null && rule.kind() == CalendarRule.Kind.NUMBERED ? 28 : 1);
    }
    return base instanceof Firings.FixedRate rate ? rate.period() : delay().orElseThrow();
  }

  /**
   * The refusal of a schedule whose firings come closer than that, in words fit for whoever typed
   * it.
   */
  public IllegalArgumentException tooOften(Duration least) {
    return new IllegalArgumentException(
        "This schedule has firings %s apart, and they must be at least %s apart."
            .formatted(Firings.inWords(shortestPeriod()), Firings.inWords(least)));
  }

  private Instant notBeforeStart(Instant after) {
    return after.isBefore(start) ? start.minusNanos(1) : after;
  }

  private boolean allows(Instant firing) {
    return !firing.isBefore(start) && !firing.isAfter(end);
  }

  private CalendarFirings underCalendar(CalendarRule named) {
    if (days == null) {
      throw new IllegalStateException(
          "the schedule needs calendar %s; store it with Admin.putCalendar, or to try the schedule pass it to Schedule.using"
              .formatted(Texts.quote(named.calendar())));
    }
    return new CalendarFirings(base, named, days, start, end);
  }
}
