package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.input.TextFile;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.cli.sweep.SweepLedger;
import dev.muster.internal.cron.TypedTimes;
import dev.muster.internal.dates.DateFiles;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import dev.muster.job.WorkCalendar;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.Year;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "calendar",
    description = "Show, make, change or remove a calendar of working days.")
public final class CalendarCommand extends ClusterCommand {
  @Parameters(paramLabel = "NAME", description = "Such as de-bank.")
  String name = "";

  @Option(
      names = "--import",
      paramLabel = "FILE",
      description =
          "Add the days off in an iCalendar file or a list of dates; - is standard input.")
  List<String> files = new ArrayList<>();

  @Option(
      names = "--off",
      paramLabel = "DATES",
      description = "Add days off, such as 2030-05-01,2030-12-24..2030-12-26.")
  List<String> off = new ArrayList<>();

  @Option(
      names = "--working",
      paramLabel = "DATES",
      description = "Add working days, which count even on a weekend.")
  List<String> working = new ArrayList<>();

  @Option(
      names = "--unlist",
      paramLabel = "DATES",
      description = "Take dates off both lists, before any are added.")
  List<String> unlisted = new ArrayList<>();

  @Option(
      names = "--weekend",
      paramLabel = "DAYS",
      description = "Such as fri,sat, or none. A new calendar has sat,sun.")
  @Nullable String weekend;

  @Option(
      names = {"-z", "--zone"},
      paramLabel = "ZONE",
      description =
          "Where its days begin, for periods and for times in a file. A new calendar has UTC.")
  @Nullable ZoneId zone;

  @Option(
      names = "--through",
      paramLabel = "DATE",
      description =
          "The last day for which it is complete. Default: the end of its last date's year.")
  @Nullable String through;

  @Option(names = "--remove", description = "Remove it, if no schedule names it.")
  boolean remove;

  @Mixin SaveOptions saving = new SaveOptions();

  @Override
  Exit run(Session session) {
    boolean edits =
        Stream.of(files, off, working, unlisted).anyMatch(list -> !list.isEmpty())
            || weekend != null
            || zone != null
            || through != null;
    if (edits && remove) {
      throw new IllegalArgumentException("give --remove or changes, not both");
    }
    Admin admin = owner(session);
    Instant now = session.now();
    Optional<WorkCalendar> stored = admin.findCalendar(name);
    if (!edits) {
      WorkCalendar calendar =
          stored.orElseThrow(
              () ->
                  new MusterException(
                      "there is no calendar "
                          + Texts.quote(name)
                          + "; 'muster calendars' lists them"));
      if (remove) {
        session.schedulers().checkRemovable(admin.scheduler(), calendar.name());
      }
      ObjectNode shape = JsonShapes.calendar(admin.scheduler(), calendar, now);
      return remove
          ? saving.offer(
              this,
              shape,
              () -> Terminal.print("Calendar " + calendar.name() + " is to be removed."),
              () -> admin.removeCalendar(name))
          : show(shape, () -> print(WorkCalendar.named(name), calendar, now));
    }
    WorkCalendar before = stored.orElse(WorkCalendar.named(name));
    UnaryOperator<WorkCalendar> change = change(zone != null ? zone : before.zone());
    WorkCalendar after = change.apply(before);
    return saving.offer(
        this,
        JsonShapes.calendar(admin.scheduler(), after, now),
        () -> print(before, after, now),
        stored.isPresent()
            ? () -> admin.changeCalendar(name, change)
            : () -> admin.putCalendar(after));
  }

  /** The scheduler that has the calendar or, for a new one, the only one. */
  private Admin owner(Session session) {
    List<Admin> all = all(session);
    List<Admin> owners =
        all.stream().filter(admin -> admin.findCalendar(name).isPresent()).toList();
    List<Admin> meant =
        !owners.isEmpty()
            ? owners
            : all.stream()
                .filter(admin -> !admin.scheduler().equals(SweepLedger.SCHEDULER))
                .toList();
    if (meant.isEmpty()) {
      throw new MusterException(
          "a calendar belongs to a scheduler, and no node has joined yet; start one first");
    }
    if (meant.size() > 1) {
      throw new IllegalArgumentException(
          "each of the schedulers %s has calendars of its own; choose one with --scheduler"
              .formatted(Wording.names(meant.stream().map(Admin::scheduler).toList())));
    }
    return meant.get(0);
  }

  private UnaryOperator<WorkCalendar> change(ZoneId place) {
    List<LocalDate> daysOff =
        dates(
            Stream.concat(
                    files.stream()
                        .map(
                            file ->
                                TextFile.read(
                                    file,
                                    DateFiles.MAX_LENGTH,
                                    "is over 8 MiB; export the days off alone")),
                    off.stream())
                .toList(),
            place);
    List<LocalDate> workingDays = dates(working, place);
    List<LocalDate> dropped = dates(unlisted, place);
    List<LocalDate> last = dates(Stream.ofNullable(through).toList(), place);
    if (last.size() > 1) {
      throw new IllegalArgumentException("--through takes one date");
    }
    Optional<Set<DayOfWeek>> weekly = Optional.ofNullable(weekend).map(TypedTimes::weekdays);
    return calendar -> {
      WorkCalendar changed =
          calendar
              .zone(place)
              .weekend(weekly.orElse(calendar.weekend()))
              .minusDates(dropped)
              .plusDaysOff(daysOff)
              .plusWorkingDays(workingDays);
      return last.isEmpty() ? changed : changed.through(last.get(0));
    };
  }

  private static List<LocalDate> dates(List<String> texts, ZoneId place) {
    return texts.stream()
        .flatMap(text -> DateFiles.read(text, place, Year.now(place)).stream())
        .toList();
  }

  /** Its settings, and the dates that it lists otherwise than before. */
  private static void print(WorkCalendar before, WorkCalendar after, Instant now) {
    Terminal.print(
        "Calendar %s (%s). Weekend: %s.%s"
            .formatted(
                after.name(),
                after.zone().getId(),
                Wording.weekdays(after.weekend()),
                after.through().map(last -> " Complete through " + last + ".").orElse("")));
    Map<LocalDate, String> was = listing(before);
    Map<LocalDate, String> changes = listing(after);
    was.keySet().forEach(date -> changes.putIfAbsent(date, "no longer listed"));
    changes.entrySet().removeIf(day -> day.getValue().equals(was.get(day.getKey())));
    Grid grid = new Grid("", "", "");
    changes.forEach(
        (date, kind) ->
            grid.row(date.toString(), Wording.weekdays(List.of(date.getDayOfWeek())), kind));
    grid.printSection();
    after.warning(now).ifPresent(Terminal::note);
  }

  private static Map<LocalDate, String> listing(WorkCalendar calendar) {
    Map<LocalDate, String> days = new TreeMap<>();
    calendar.daysOff().forEach(date -> days.put(date, "day off"));
    calendar.workingDays().forEach(date -> days.put(date, "working day"));
    return days;
  }
}
