package dev.muster.internal.dates;

import dev.muster.internal.text.Texts;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.Month;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Reads a date or a range on each line, in any column, beside whatever names it. */
final class DateList {
  private static final int MAX_LINE = 2_000;
  private static final String MONTH =
      "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?";
  private static final String TIME = "(?:[T ]0?0:00(?::00(?:\\.0+)?)?Z?| 12:00(?::00)? AM)?";
  private static final String DATE =
      "(\\d{4}[-/.]\\d\\d?[-/.]\\d\\d?|\\d\\d?[-/.]\\d\\d?[-/.]\\d{4}|(?:19|20)\\d\\d[01]\\d[0-3]\\d"
          + "|\\d\\d?(?:st|nd|rd|th)?[ .-]+"
          + MONTH
          + "[ ,-]+\\d{4}|"
          + MONTH
          + " \\d\\d?(?:st|nd|rd|th)?,? \\d{4})"
          + TIME
          + "(?![\\w:]|[ T]\\d\\d?:)";

  /** A date begins a cell, so that one in a title or a remark is not taken. */
  private static final Pattern ENTRY =
      Pattern.compile(
          "(?i)(?:^|[,;\\t|])[ \"'*=-]*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
              + DATE
              + "(?: ?(?:\\.\\.|to|-|/) ?"
              + DATE
              + ")?");

  private static final Pattern ANY_DATE = Pattern.compile("(?i)" + DATE);
  private static final Pattern DATE_LIKE =
      Pattern.compile(
          "(?i)(?:^|[,;\\t|])[ \"']*(?:\\d+[-/.](?:\\d+|"
              + MONTH
              + ")\\b(?<!\\d{4}[-/]\\d{4})|\\d\\d? "
              + MONTH
              + "|"
              + MONTH
              + " \\d\\d?\\b|\\d{5}\\b)");
  private static final Pattern NOTHING = Pattern.compile("[\\s,;|\"'=-]*(?:#.*)?|```\\w*");

  private final SortedSet<LocalDate> dates = new TreeSet<>();

  private DateList() {}

  static SortedSet<LocalDate> read(String text) {
    DateList list = new DateList();
    List<String> lines = text.lines().toList();
    boolean alone = text.strip().lines().count() == 1;
    for (int i = 0; i < lines.size(); i++) {
      try {
        list.add(lines.get(i), alone);
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(
            "Cannot read line %s, %s: %s"
                .formatted(i + 1, Texts.quote(lines.get(i)), e.getMessage()),
            e);
      }
    }
    return list.dates;
  }

  private void add(String typed, boolean alone) {
    if (typed.length() > MAX_LINE) {
      throw new IllegalArgumentException(
          "it has over 2,000 characters. Put each date on a line of its own.");
    }
    String line =
        typed
            .replaceAll("\\p{Cf}", "")
            .replaceAll("\\p{Z}+", " ")
            .replaceAll("[\\p{Pd}\\u2212]", "-");
    if (NOTHING.matcher(line).matches()) {
      return;
    }
    List<MatchResult> entries = ENTRY.matcher(line).results().toList();
    // Titles and headings come before the first date.
    if (entries.isEmpty() && (!dates.isEmpty() || DATE_LIKE.matcher(line).find())) {
      throw new IllegalArgumentException(
          "no cell begins with a whole day. Write it as 2030-12-25, or put # before a remark.");
    }
    // In a table, two dates may as well be a first and a last day.
    if (!entries.isEmpty()
        && ((entries.size() > 1 && !alone)
            || ANY_DATE.matcher(ENTRY.matcher(line).replaceAll(" ")).find())) {
      throw new IllegalArgumentException(
          "it has several dates. Put each on a line of its own, or write a range as 2030-12-24..2030-12-31.");
    }
    for (MatchResult entry : entries) {
      LocalDate first = date(entry.group(1));
      LocalDate last = entry.group(2) == null ? first : date(entry.group(2));
      if (last.isBefore(first)) {
        throw new IllegalArgumentException("its range runs backwards. Put the earlier date first.");
      }
      DateFiles.addRange(dates, first, last);
    }
  }

  private static LocalDate date(String text) {
    String[] parts =
        text.toUpperCase(Locale.ROOT)
            .replaceAll("(?<=\\d)(?:ST|ND|RD|TH)", "")
            .split("[^A-Z\\d]+", -1);
    try {
      if (parts.length == 1) {
        return LocalDate.parse(text, DateTimeFormatter.BASIC_ISO_DATE);
      }
      if (Character.isLetter(parts[0].charAt(0))) {
        return date(parts[2], parts[0], parts[1]);
      }
      if (parts[0].length() == 4) {
        return date(parts[0], parts[1], parts[2]);
      }
      // With dots the day comes first everywhere. With slashes or hyphens that depends on the
      // country.
      if (Character.isLetter(parts[1].charAt(0))
          || text.contains(".")
          || parts[0].equals(parts[1])
          || Integer.parseInt(parts[0]) > 12) {
        return date(parts[2], parts[1], parts[0]);
      }
      if (Integer.parseInt(parts[1]) > 12) {
        return date(parts[2], parts[0], parts[1]);
      }
      throw new IllegalArgumentException(
          text + " could have the day or the month first. Write the year first, as in 2030-12-25.");
    } catch (DateTimeException e) {
      throw new IllegalArgumentException("there is no such day as " + text + ".", e);
    }
  }

  private static LocalDate date(String year, String month, String day) {
    Month named =
        Character.isDigit(month.charAt(0))
            ? Month.of(Integer.parseInt(month))
            : Arrays.stream(Month.values())
                .filter(one -> one.name().startsWith(month.substring(0, 3)))
                .findFirst()
                .orElseThrow();
    return LocalDate.of(Integer.parseInt(year), named, Integer.parseInt(day));
  }
}
