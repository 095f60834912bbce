package dev.muster.dashboard;

import dev.muster.admin.Admin;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.WorkCalendar;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** The list of calendars, and the form that shows and edits one. */
final class CalendarPages {
  private CalendarPages() {}

  static Model calendars(Visit visit) {
    String filter = visit.query().text("q");
    String after = visit.query().text("after");
    Function<String, String> link = name -> Links.to("calendars", "q", filter, "after", name);
    return Visit.paged(
            "calendars",
            visit.admin().calendars(filter, after, Visit.PAGE_SIZE + 1),
            calendar -> row(visit, calendar),
            last -> link.apply(last.name()))
        .with("first", after.isEmpty() ? "" : link.apply(""))
        .with("title", "Calendars")
        .with("q", filter)
        .with("filtered", !filter.isBlank() || !after.isEmpty());
  }

  /** Without a name, the form for a new one. */
  static Model calendar(Visit visit) {
    boolean stored = !visit.query().text("name").isEmpty();
    WorkCalendar calendar =
        stored
            ? find(visit, visit.query().text("name"))
            : WorkCalendar.named("new").zone(ZoneId.of("UTC"));
    return row(visit, calendar)
        .with("title", stored ? calendar.name() : "New calendar")
        .with("stored", stored)
        .with("zones", Visit.zones(calendar.zone()))
        .list(
            "weekdays",
            List.of(DayOfWeek.values()),
            day ->
                new Model()
                    .with("field", Wording.word(day))
                    .with("label", Wording.weekdays(List.of(day)))
                    .with("chosen", calendar.weekend().contains(day)))
        .list("off", calendar.daysOff(), date -> new Model().with("date", date))
        .list("working", calendar.workingDays(), date -> new Model().with("date", date))
        .with(
            "href",
            Links.to("action", "do", Action.SAVE_CALENDAR, "target", stored ? calendar.name() : ""))
        .with(
            "actions",
            stored ? List.of(Action.REMOVE_CALENDAR.button(calendar.name())) : List.of());
  }

  static WorkCalendar find(Visit visit, String name) {
    return visit
        .admin()
        .findCalendar(name)
        .orElseThrow(() -> Refusal.missing("calendar " + Texts.quote(name)));
  }

  /**
   * Applies the form as changes, so that dates which others have added meanwhile stay. Returns the
   * name.
   */
  static String save(Admin admin, Fields form) {
    WorkCalendar blank =
        WorkCalendar.named(form.text("name")).zone(form.zone("zone", ZoneId.of("UTC")));
    Function<String, List<LocalDate>> dates =
        field ->
            form.text(field).isBlank()
                ? List.of()
                : blank.plusDaysOffIn(form.text(field)).daysOff();
    List<LocalDate> through = dates.apply("through");
    if (through.size() > 1) {
      throw Refusal.malformed("Give one date as the last that is complete.");
    }
    UnaryOperator<WorkCalendar> change =
        calendar -> {
          WorkCalendar changed =
              calendar
                  .zone(blank.zone())
                  .weekend(
                      Arrays.stream(DayOfWeek.values())
                          .filter(day -> !form.text(Wording.word(day)).isEmpty())
                          .toList())
                  .minusDates(dates.apply("unlist"))
                  .plusDaysOff(dates.apply("off"))
                  .plusWorkingDays(dates.apply("working"));
          return through.isEmpty() ? changed : changed.through(through.get(0));
        };
    if (!form.text("stored").isEmpty()) {
      admin.changeCalendar(blank.name(), change);
    } else if (admin.findCalendar(blank.name()).isEmpty()) {
      admin.putCalendar(change.apply(blank));
    } else {
      throw new Refusal(
          409,
          "That could not be done",
          "There is a calendar "
              + Texts.quote(blank.name())
              + " already. Choose another name, or edit that one.");
    }
    return blank.name();
  }

  private static Model row(Visit visit, WorkCalendar calendar) {
    return new Model()
        .with("name", calendar.name())
        .with("href", Links.to("calendar", "name", calendar.name()))
        .with("weekend", Wording.weekdays(calendar.weekend()))
        .with("offCount", calendar.daysOff().size())
        .with("workingCount", calendar.workingDays().size())
        .with("through", calendar.through())
        .with("warning", calendar.warning(visit.cluster().now()));
  }
}
