package dev.muster.internal.dates;

import dev.muster.internal.text.Texts;
import java.io.IOException;
import java.io.StringReader;
import java.time.LocalDate;
import java.time.Year;
import java.time.ZoneId;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;
import net.fortuna.ical4j.data.CalendarParserImpl;
import net.fortuna.ical4j.data.ContentHandler;
import net.fortuna.ical4j.data.ParserException;
import net.fortuna.ical4j.data.UnfoldingReader;

/**
 * Collects an iCalendar file's events from ical4j's parser. It keeps their values as text, so that
 * an attendee, an alarm or a zone that breaks the standard does not stop the import.
 */
final class EventReader implements ContentHandler {
  private static final int YEARS_AHEAD = 10;

  private final ZoneId zone;
  private final List<CalendarEvent> events = new ArrayList<>();
  private final Deque<String> components = new ArrayDeque<>();
  private Map<String, List<String>> properties = new HashMap<>();
  private String property = "";

  private EventReader(ZoneId zone) {
    this.zone = zone;
  }

  static SortedSet<LocalDate> read(String text, ZoneId zone, Year year) {
    EventReader reader = new EventReader(zone);
    String lines =
        text.strip()
            .lines()
            .filter(line -> !line.isBlank())
            .map(String::stripTrailing)
            .collect(Collectors.joining("\r\n", "", "\r\n"));
    if (!lines.toUpperCase(Locale.ROOT).endsWith("END:VCALENDAR\r\n")) {
      throw new IllegalArgumentException(
          "The iCalendar file does not end in END:VCALENDAR, so it may be cut short. Export it again.");
    }
    try {
      new CalendarParserImpl().parse(new UnfoldingReader(new StringReader(lines), true), reader);
    } catch (IOException | ParserException e) {
      throw new IllegalArgumentException(
          "Cannot read the iCalendar file: "
              + Texts.quote(String.valueOf(e.getMessage()))
              + ". Export it again.",
          e);
    }
    return reader.dates(year);
  }

  private SortedSet<LocalDate> dates(Year year) {
    Map<String, Set<LocalDate>> replaced = new HashMap<>();
    for (CalendarEvent event : events) {
      event
          .replaces()
          .ifPresent(day -> replaced.computeIfAbsent(event.uid(), uid -> new HashSet<>()).add(day));
    }
    // Easter is listed year by year. Were Christmas to go on beyond it, the calendar would not seem
    // to run out.
    int lastYear =
        events.stream()
            .filter(CalendarEvent::isSingle)
            .mapToInt(event -> event.firstDay().getYear())
            .filter(listed -> listed >= year.getValue())
            .max()
            .orElse(year.getValue() + YEARS_AHEAD);
    // An event with an end may reach further. The calendar counts as complete through its last
    // date's year, so the endless events must fill that year and not spill into the next.
    SortedSet<LocalDate> ending = upTo(lastYear - 1, replaced);
    int through = ending.isEmpty() ? lastYear : Math.max(lastYear, ending.last().getYear());
    return upTo(through, replaced).headSet(LocalDate.of(through + 1, 1, 1));
  }

  /** Every event's days, with the endless ones repeated to the end of that year. */
  private SortedSet<LocalDate> upTo(int year, Map<String, Set<LocalDate>> replaced) {
    SortedSet<LocalDate> dates = new TreeSet<>();
    for (CalendarEvent event : events) {
      event.addTo(dates, LocalDate.of(year, 12, 31), replaced.getOrDefault(event.uid(), Set.of()));
    }
    return dates;
  }

  @Override
  public void startComponent(String name) {
    components.push(name.toUpperCase(Locale.ROOT));
    if (inEvent()) {
      properties = new HashMap<>();
    }
  }

  @Override
  public void endComponent(String name) {
    if (inEvent()) {
      events.add(new CalendarEvent(properties, zone));
    }
    components.pop();
  }

  @Override
  public void startProperty(String name) {
    property = name.toUpperCase(Locale.ROOT);
  }

  @Override
  public void propertyValue(String value) {
    if (inEvent()) {
      properties.computeIfAbsent(property, name -> new ArrayList<>()).add(value.strip());
    }
  }

  private boolean inEvent() {
    return "VEVENT".equals(components.peek());
  }

  @Override
  public void parameter(String name, String value) {}

  @Override
  public void endProperty(String name) {}

  @Override
  public void startCalendar() {}

  @Override
  public void endCalendar() {}
}
