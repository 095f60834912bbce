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
import java.util.stream.Stream;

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

  private static final Pattern YEARS =
      Pattern.compile("\\b(?:19|20)\\d\\d(?:[-/](?:19|20)?\\d\\d)?\\b");
  private static final Pattern NUMBER =
      Pattern.compile("(?i)(?<![a-z_\\d])\\p{Nd}|\\b" + MONTH + "\\d");
  private static final Pattern SEPARATOR = Pattern.compile("[,;\\t|]");

  /** What follows a date in its cell and leads on to another day, unlike "2nd Christmas Day". */
  private static final Pattern GOES_ON =
      Pattern.compile(
          "(?i) ?(?:\\.\\.|\\u2026|(?:to|till|until|through|thru)\\b)"
              + "|(?! \\d\\d?(?:st|nd|rd|th|\\.) \\p{L})[^\\p{L}\\d]*(?:\\p{L}+[^\\p{L}\\d]*+)?"
              + "(?:(?:the|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*) )?(?:"
              + MONTH
              + " ?)?\\d\\d?(?![\\d:])");

  private static final Pattern DAY = Pattern.compile("[ \"']*\\d\\d?[ \"']*");

  /** A cell of nothing but days and months, such as "24 Dec", "24.12." or "24 and 25". */
  private static final Pattern PART_OF_DATE =
      Pattern.compile(
          "(?i)(?=.*\\d)(?:\\d\\d?+(?!\\d)(?:st|nd|rd|th)?|"
              + MONTH
              + "|and|to|[ \"'./&+-]){1,40}+");

  private final SortedSet<LocalDate> dates = new TreeSet<>();

  /** How many cells the last heading has. */
  private int columns;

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
    if (entries.isEmpty()) {
      if (!dates.isEmpty() || !isTitle(line)) {
        throw new IllegalArgumentException(
            "no cell begins with a whole day. Write it as 2030-12-25, or put # before a remark.");
      }
      columns = cells(line).size();
      return;
    }
    // In a table, two dates may as well be a first and a last day.
    if ((entries.size() > 1 && !alone)
        || ANY_DATE.matcher(ENTRY.matcher(line).replaceAll(" ")).find()) {
      throw new IllegalArgumentException(
          "it has several dates. Put each on a line of its own, or write a range as 2030-12-24..2030-12-31.");
    }
    for (int i = 0; i < entries.size(); i++) {
      MatchResult entry = entries.get(i);
      int from = i == 0 ? 0 : entries.get(i - 1).end();
      int to = i + 1 == entries.size() ? line.length() : entries.get(i + 1).start();
      LocalDate first = date(entry.group(1));
      LocalDate last = entry.group(2) == null ? first : date(entry.group(2));
      if (last.isBefore(first)) {
        throw new IllegalArgumentException("its range runs backwards. Put the earlier date first.");
      }
      if (hasPartOfAnother(line, entry, from, to)) {
        throw new IllegalArgumentException(
            "a part of another date seems to stand beside %s. Write each date whole, as in 2030-12-24..2030-12-31. Put # before a remark, and a heading over a column of numbers."
                .formatted(entry.group(1)));
      }
      DateFiles.addRange(dates, first, last);
    }
  }

  /** Any number but a year may be a day in a form that is not known here. */
  private static boolean isTitle(String line) {
    return !DATE_LIKE.matcher(line).find()
        && !NUMBER.matcher(YEARS.matcher(withoutRemark(line)).replaceAll(" ")).find();
  }

  /** Looks at the line around the entry, from one index to the other. */
  private boolean hasPartOfAnother(String line, MatchResult entry, int from, int to) {
    List<String> before = cells(line.substring(from, entry.start()));
    List<String> after = cells(withoutRemark(line.substring(entry.end(), to)));
    if (GOES_ON.matcher(after.get(0)).lookingAt()
        || Stream.concat(before.stream(), after.stream().skip(1))
            .anyMatch(
                cell -> PART_OF_DATE.matcher(cell).matches() && !DAY.matcher(cell).matches())) {
      return true;
    }
    // A number alone is a day in "24, 25 Nov 2030", but in a table it is a row's number or a flag.
    boolean table = cells(line).size() == columns && !line.matches(".*\\d, \\d\\d?(?!\\d).*");
    boolean yearFirst = entry.group(1).matches("\\d{4}.*");
    return !table
        && ((!yearFirst && DAY.matcher(before.get(before.size() - 1)).matches())
            || (after.size() > 1 && DAY.matcher(after.get(1)).matches()));
  }

  private static List<String> cells(String text) {
    return List.of(SEPARATOR.split(text, -1));
  }

  private static String withoutRemark(String text) {
    return text.replaceFirst(" #.*", "");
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
