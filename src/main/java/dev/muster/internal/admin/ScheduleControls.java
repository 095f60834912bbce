package dev.muster.internal.admin;

import dev.muster.internal.cron.CalendarRule;
import dev.muster.internal.cron.ScheduleText;
import dev.muster.internal.cron.Timetable;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.CalendarStore;
import dev.muster.internal.store.cluster.OverrideStore;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import dev.muster.job.Schedule;
import dev.muster.job.WorkCalendar;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** The part of {@link Admin} that is about calendars and jobs' schedules. */
abstract class ScheduleControls extends Controls {
  private static final String RULES =
      """
      SELECT (policies ->> 'shortest_ms')::bigint / 1000.0 AS shortest
      FROM muster_jobs WHERE scheduler = :scheduler AND name = :job AND NOT removed""";

  private static final int MAX_TRIES = 100;

  private final Sql scoped;
  private final CalendarStore calendars;

  ScheduleControls(Sql sql, String scheduler, Caller by) {
    super(sql, scheduler, by);
    this.scoped = this.sql;
    this.calendars = new CalendarStore(scoped);
  }

  @Override
  public void overrideSchedule(String job, Schedule schedule) {
    String name = Checks.name("job name", job);
    Schedule checked = previewSchedule(name, schedule);
    if (!new OverrideStore(history.ofEditedJob(name, "set the schedule to " + checked))
        .override(name, checked)) {
      throw noSuchJob(name);
    }
  }

  @Override
  public void resetSchedule(String job) {
    String name = Checks.name("job name", job);
    if (!new OverrideStore(history.ofEditedJob(name, "reset the schedule to the code's"))
        .reset(name)) {
      throw noSuchJob(name);
    }
  }

  @Override
  public Schedule previewSchedule(String job, Schedule schedule) {
    String name = Checks.name("job name", job);
    refuseQueue(name, "has no schedule of its own; put one on a key");
    Timetable timetable =
        ScheduleText.parse(Checks.given("schedule", schedule).toString()).hashedBy(name);
    Duration shortest =
        scoped
            .statement(RULES)
            .bind("job", name)
            .readFirst(row -> Columns.seconds(row, "shortest"))
            .orElseThrow(() -> noSuchJob(name));
    if (timetable.shortestPeriod().compareTo(shortest) < 0) {
      throw timetable.tooOften(shortest);
    }
    return schedule
        .calendar()
        .map(
            calendar ->
                schedule.using(
                    findCalendar(calendar)
                        .orElseThrow(
                            () -> new IllegalArgumentException(CalendarRule.missing(calendar)))))
        .orElse(schedule)
        .hashedBy(name);
  }

  @Override
  public void putCalendar(WorkCalendar calendar) {
    new CalendarStore(history.ofEditedCalendar(Checks.given("calendar", calendar).name()))
        .put(calendar);
  }

  @Override
  public WorkCalendar changeCalendar(String name, UnaryOperator<WorkCalendar> change) {
    String clean = CalendarRule.checkedName(name);
    for (int tries = 0; tries < MAX_TRIES; tries++) {
      CalendarStore.Stored stored = calendars.find(clean).orElseThrow(() -> noSuchCalendar(clean));
      WorkCalendar changed = Checks.given("change", change).apply(stored.calendar());
      if (!Checks.given("the changed calendar", changed).name().equals(clean)) {
        throw new IllegalArgumentException(
            "the change of calendar %s returned calendar %s; store another with putCalendar"
                .formatted(Texts.quote(clean), Texts.quote(changed.name())));
      }
      if (new CalendarStore(history.ofEditedCalendar(clean)).replace(changed, stored.revision())) {
        return changed;
      }
    }
    throw new MusterException(
        "calendar %s was changed by others %s times in a row; try again"
            .formatted(Texts.quote(clean), MAX_TRIES));
  }

  @Override
  public void removeCalendar(String name) {
    String clean = CalendarRule.checkedName(name);
    new CalendarStore(history.ofRemovedCalendar(clean))
        .remove(clean)
        .orElseThrow(() -> noSuchCalendar(clean))
        .requireNone(clean);
  }

  @Override
  public Optional<WorkCalendar> findCalendar(String name) {
    return calendars.find(CalendarRule.checkedName(name)).map(CalendarStore.Stored::calendar);
  }

  @Override
  public List<WorkCalendar> calendars(String nameContains, String after, int limit) {
    return calendars
        .page(
            Checks.text("name filter", nameContains).strip(),
            Checks.text("calendar name", after),
            Checks.between("limit", limit, 1, 10_000))
        .stream()
        .map(CalendarStore.Stored::calendar)
        .toList();
  }

  private MusterException noSuchCalendar(String name) {
    return new MusterException(
        "scheduler %s has no calendar %s; list its calendars for their names"
            .formatted(Texts.quote(scheduler), Texts.quote(name)));
  }
}
