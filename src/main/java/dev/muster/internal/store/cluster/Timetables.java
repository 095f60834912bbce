package dev.muster.internal.store.cluster;

import dev.muster.internal.cron.CalendarRule;
import dev.muster.internal.cron.Misreading;
import dev.muster.internal.cron.ScheduleText;
import dev.muster.internal.cron.Timetable;
import dev.muster.internal.cron.WorkDays;
import dev.muster.internal.sql.Sql;
import dev.muster.job.Schedule;
import dev.muster.job.WorkCalendar;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns stored schedules into timetables that have their calendars. It remembers what it has read,
 * and is for one thread.
 */
public final class Timetables {
  private static final Logger LOG = LoggerFactory.getLogger(Timetables.class);
  private static final int MAX_PARSED = 20_000;
  private static final int MAX_CALENDARS = 2_000;

  private final CalendarStore store;
  private final Map<String, Timetable> parsed = new HashMap<>();
  private final Map<String, Schedule> schedules = new HashMap<>();
  private final Map<String, Known> calendars = new HashMap<>();

  private record Known(String revision, WorkCalendar calendar) {}

  public Timetables(Sql sql) {
    this.store = new CalendarStore(sql);
  }

  /**
   * Brings the calendars that these schedules name up to date. If they name none, it sends nothing.
   */
  public void refresh(Stream<String> texts) {
    Set<String> names =
        texts.flatMap(text -> ScheduleText.calendarOf(text).stream()).collect(Collectors.toSet());
    if (calendars.size() > MAX_CALENDARS) {
      calendars.keySet().retainAll(names);
    }
    if (!Collections.disjoint(names, calendars.keySet())) {
      Set<String> current = store.revisions(names);
      calendars
          .entrySet()
          .removeIf(
              known ->
                  names.contains(known.getKey()) && !current.contains(known.getValue().revision()));
    }
    for (CalendarStore.Stored stored :
        store.named(names.stream().filter(name -> !calendars.containsKey(name)).toList())) {
      try {
        calendars.put(stored.name(), new Known(stored.revision(), stored.calendar()));
      } catch (IllegalArgumentException e) {
        LOG.debug("Cannot read calendar {}, so its schedules lack it", stored.name(), e);
      }
    }
  }

  /**
   * The schedule of the job or key of that name, with its calendar as of the last refresh if that
   * is stored.
   *
   * @throws IllegalArgumentException if it cannot be read, as when this JVM lacks its zone
   */
  public Timetable timetable(String stored, String name) {
    if (parsed.size() > MAX_PARSED) {
      parsed.clear();
    }
    Timetable timetable = ScheduleText.parse(stored, parsed).hashedBy(name);
    return calendar(timetable.calendar())
        .map(days -> timetable.using(new WorkDays(days.zone(), days::isWorkingDay)))
        .orElse(timetable);
  }

  /** The same for users; empty if it cannot be read. */
  public Optional<Schedule> schedule(String stored, String name) {
    try {
      Schedule schedule = schedules.computeIfAbsent(stored, Schedule::parse).hashedBy(name);
      return Optional.of(calendar(schedule.calendar()).map(schedule::using).orElse(schedule));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  /** Why the schedule cannot fire, if it cannot. */
  public Optional<String> problem(String stored) {
    try {
      Timetable timetable = timetable(stored, "");
      return timetable.lacksCalendar()
          ? timetable.calendar().map(CalendarRule::missing)
          : Optional.empty();
    } catch (IllegalArgumentException e) {
      return Optional.of(Misreading.forUsers(e));
    }
  }

  /**
   * The first fire time that the schedule has once the leader looks at it, which is at {@code due}.
   */
  public Optional<Instant> firstFiring(String stored, String name, Instant due) {
    if (problem(stored).isPresent()) {
      return Optional.empty();
    }
    Timetable timetable = timetable(stored, name);
    Instant first = due.minus(timetable.offset());
    if (timetable.calendar().isEmpty()) {
      return Optional.of(first);
    }
    return timetable.delay().isPresent()
        ? timetable.opening(first)
        : timetable.next(first.minusNanos(1));
  }

  private Optional<WorkCalendar> calendar(Optional<String> name) {
    return name.map(calendars::get).map(Known::calendar);
  }
}
