package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.admin.Admin;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.WorkCalendar;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "calendars", description = "List the calendars of working days.")
public final class CalendarsCommand extends ClusterCommand {
  private static final int PAGE = 200;

  @Parameters(
      arity = "0..1",
      paramLabel = "TEXT",
      description = "Only calendars whose name holds this.")
  String text = "";

  @Override
  Exit run(Session session) {
    List<Admin> admins = all(session);
    Instant now = session.now();
    List<JsonNode> shapes = new ArrayList<>();
    Grid grid =
        new Grid("SCHEDULER", "CALENDAR", "WEEKEND", "DAYS OFF>", "WORKING DAYS>", "THROUGH", "");
    for (Admin admin : admins) {
      List<WorkCalendar> page = admin.calendars(text, "", PAGE);
      for (;
          !page.isEmpty();
          page = admin.calendars(text, page.get(page.size() - 1).name(), PAGE)) {
        for (WorkCalendar calendar : page) {
          shapes.add(JsonShapes.calendar(admin.scheduler(), calendar, now));
          grid.row(
              admins.size() > 1 ? admin.scheduler() : "",
              calendar.name(),
              Wording.weekdays(calendar.weekend()),
              calendar.daysOff().size(),
              calendar.workingDays().size(),
              calendar.through().map(LocalDate::toString).orElse("-"),
              calendar.warning(now).isPresent() ? "needs more dates" : "");
        }
      }
    }
    String none =
        text.isEmpty()
            ? "No calendars. Make one with 'muster calendar NAME --import FILE'."
            : "No calendar's name holds " + Texts.quote(text) + ".";
    return show(
        JsonShapes.array(shapes, shape -> shape),
        shapes.isEmpty() ? () -> Terminal.print(none) : grid::print);
  }
}
