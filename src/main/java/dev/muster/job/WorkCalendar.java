package dev.muster.job;

import dev.muster.internal.cron.CalendarRule;
import dev.muster.internal.dates.DateFiles;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Wording;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.Year;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Which days are working days. It is immutable: each setting returns a copy. {@code
 * Admin.putCalendar} stores it, and {@link Schedule#calendar(String, DayOffPolicy)} names it.
 */
public final class WorkCalendar {
  private static final int NOTICE_DAYS = 60;

  private final String name;
  private final ZoneId zone;
  private final Set<DayOfWeek> weekend;

  /** The listed dates, each with whether it is a working day. */
  private final NavigableMap<LocalDate, Boolean> listed;

  private final @Nullable LocalDate through;

  private WorkCalendar(
      String name,
      ZoneId zone,
      Set<DayOfWeek> weekend,
      NavigableMap<LocalDate, Boolean> listed,
      @Nullable LocalDate through) {
    this.name = name;
    this.zone = zone;
    this.weekend = weekend;
    this.listed = listed;
    this.through = through;
  }

  /**
   * A calendar with Saturday and Sunday off. Its name is up to 100 letters, digits, dots, hyphens
   * and underscores.
   */
  public static WorkCalendar named(String name) {
    return new WorkCalendar(
        CalendarRule.checkedName(name),
        ZoneOffset.UTC,
        EnumSet.of(DayOfWeek.SATURDAY, DayOfWeek.SUNDAY),
        new TreeMap<>(),
        null);
  }

  /** The calendar's name. */
  public String name() {
    return name;
  }

  /**
   * Where the days begin and end for a fixed rate or delay; UTC by default. A cron expression goes
   * by its own zone.
   */
  public WorkCalendar zone(ZoneId zone) {
    return new WorkCalendar(name, Checks.given("zone", zone), weekend, listed, through);
  }

  /** See {@link #zone(ZoneId)}. */
  public ZoneId zone() {
    return zone;
  }

  /** The days that are off in every week. There may be none, or all seven. */
  public WorkCalendar weekend(Collection<DayOfWeek> days) {
    Set<DayOfWeek> copy = EnumSet.noneOf(DayOfWeek.class);
    copy.addAll(Checks.given("weekend", days));
    return new WorkCalendar(name, zone, copy, listed, through);
  }

  /** The days that are off in every week, from Monday on. */
  public Set<DayOfWeek> weekend() {
    return Collections.unmodifiableSet(weekend);
  }

  /** Adds days off. A calendar lists up to 50,000 dates, in the years 1970 to 9999. */
  public WorkCalendar plusDaysOff(Collection<LocalDate> dates) {
    return listing(dates, false);
  }

  /**
   * Adds the days off in an iCalendar file's text, which needs {@code org.mnode.ical4j:ical4j}, or
   * in a list of dates.
   *
   * @throws IllegalArgumentException if it cannot be read, with a message that is fit to show to
   *     whoever gave the text
   */
  public WorkCalendar plusDaysOffIn(String text) {
    return plusDaysOff(DateFiles.read(Checks.given("text", text), zone, Year.now(zone)));
  }

  /** Adds working days, which count even on a weekend. They cease to be listed as days off. */
  public WorkCalendar plusWorkingDays(Collection<LocalDate> dates) {
    return listing(dates, true);
  }

  /** Takes the dates off both lists, so that the weekend alone decides them. */
  public WorkCalendar minusDates(Collection<LocalDate> dates) {
    NavigableMap<LocalDate, Boolean> copy = new TreeMap<>(listed);
    Checks.given("dates", dates).forEach(copy::remove);
    return new WorkCalendar(
        name,
        zone,
        weekend,
        copy,
        Objects.equals(through, yearEnd(listed)) ? yearEnd(copy) : through);
  }

  /** The listed days off, in order. */
  public List<LocalDate> daysOff() {
    return listedAs(false);
  }

  /** The listed working days, in order. */
  public List<LocalDate> workingDays() {
    return listedAs(true);
  }

  /**
   * The last day up to which the lists are complete. Adding a later date moves it to the end of
   * that date's year.
   */
  public WorkCalendar through(LocalDate last) {
    return new WorkCalendar(name, zone, weekend, listed, checked(last));
  }

  /**
   * When the calendar runs out; empty if it lists no dates. Schedules go on by its weekend after
   * that.
   */
  public Optional<LocalDate> through() {
    return Optional.ofNullable(through);
  }

  /** Whether the day is listed as a working day, or is neither listed nor on the weekend. */
  public boolean isWorkingDay(LocalDate day) {
    return listed.getOrDefault(day, !weekend.contains(day.getDayOfWeek()));
  }

  /** A sentence for people, if the calendar has run out or does so within 60 days. */
  public Optional<String> warning(Instant now) {
    LocalDate today = LocalDate.ofInstant(now, zone);
    return through()
        .filter(last -> !last.isAfter(today.plusDays(NOTICE_DAYS)))
        .map(
            last ->
                "Calendar %s %s out on %s. After that day it knows only its weekend, so add the coming days off."
                    .formatted(name, last.isBefore(today) ? "ran" : "runs", last));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof WorkCalendar that
        && name.equals(that.name)
        && zone.equals(that.zone)
        && weekend.equals(that.weekend)
        && listed.equals(that.listed)
        && Objects.equals(through, that.through);
  }

  @Override
  public int hashCode() {
    return Objects.hash(name, zone, weekend, listed, through);
  }

  @Override
  public String toString() {
    return "calendar " + name;
  }

  private WorkCalendar listing(Collection<LocalDate> dates, boolean working) {
    NavigableMap<LocalDate, Boolean> copy = new TreeMap<>(listed);
    LocalDate last = through;
    for (LocalDate date : Checks.given("dates", dates)) {
      copy.put(checked(date), working);
      last = last == null || date.isAfter(last) ? yearEnd(date) : last;
    }
    if (copy.size() > DateFiles.MAX_DATES) {
      throw new IllegalArgumentException(
          "Calendar %s would list %s dates, and the limit is 50,000. Take past years out."
              .formatted(name, Wording.number(copy.size())));
    }
    return new WorkCalendar(name, zone, weekend, copy, last);
  }

  private List<LocalDate> listedAs(boolean working) {
    return listed.entrySet().stream()
        .filter(day -> day.getValue() == working)
        .map(Map.Entry::getKey)
        .toList();
  }

  private static @Nullable LocalDate yearEnd(NavigableMap<LocalDate, Boolean> dates) {
    return dates.isEmpty() ? null : yearEnd(dates.lastKey());
  }

  private static LocalDate yearEnd(LocalDate date) {
    return date.withDayOfYear(date.lengthOfYear());
  }

  private static LocalDate checked(LocalDate date) {
    if (Checks.given("date", date).getYear() < 1970 || date.getYear() > 9999) {
      throw new IllegalArgumentException(
          "A calendar cannot list " + date + ". Give a date in the years 1970 to 9999.");
    }
    return date;
  }
}
