package dev.muster.internal.dates;

import java.time.LocalDate;
import java.time.Year;
import java.time.ZoneId;
import java.util.Set;
import java.util.SortedSet;
import java.util.regex.Pattern;

/** Tells an iCalendar file from a list, and reads either. */
public final class DateFiles {
  public static final int MAX_DATES = 50_000;
  public static final int MAX_LENGTH = 8 << 20;

  private static final Pattern ICALENDAR = Pattern.compile("(?im)^\\h*BEGIN:V(?:CALENDAR|EVENT)");

  private DateFiles() {}

  /**
   * The dates in the text. Times in UTC count in the zone, and endless events end some years after
   * this one.
   */
  public static SortedSet<LocalDate> read(String text, ZoneId zone, Year year) {
    if (text.length() > MAX_LENGTH) {
      throw new IllegalArgumentException("The file is over 8 MiB. Export the days off alone.");
    }
    String clean = text.replace("\uFEFF", "").replace("\u001a", "");
    SortedSet<LocalDate> dates =
        ICALENDAR.matcher(clean).find() ? events(clean, zone, year) : DateList.read(clean);
    if (dates.isEmpty()) {
      throw new IllegalArgumentException(
          "There are no dates in it. Give an iCalendar file, or a date such as 2030-12-25 on each line.");
    }
    return dates;
  }

  private static SortedSet<LocalDate> events(String text, ZoneId zone, Year year) {
    try {
      Class.forName("net.fortuna.ical4j.data.ContentHandler");
    } catch (ClassNotFoundException e) {
      throw new IllegalArgumentException(
          "This application cannot read iCalendar files. Give a list of dates, or have org.mnode.ical4j:ical4j:4.4.0 added to it.",
          e);
    }
    return EventReader.read(text, zone, year);
  }

  /** Adds the days from one to the other, both included. */
  static void addRange(Set<LocalDate> dates, LocalDate first, LocalDate last) {
    for (LocalDate day = first; !day.isAfter(last); day = day.plusDays(1)) {
      if (dates.add(day) && dates.size() > MAX_DATES) {
        throw new IllegalArgumentException("it makes over 50,000 dates, which is the limit.");
      }
    }
  }
}
