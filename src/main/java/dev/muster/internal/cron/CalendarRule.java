package dev.muster.internal.cron;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Wording;
import java.time.LocalDate;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * What a named calendar does to a schedule's days.
 *
 * @param number which working day of the month, from its end if negative; else 0
 */
public record CalendarRule(String calendar, Kind kind, int number) {
  /** The longest run of days off that a firing is moved across. */
  static final int LONGEST_MOVE = 366;

  private static final Pattern NAME =
      Pattern.compile("[\\p{L}\\p{N}][\\p{L}\\p{M}\\p{N}_.-]{0,99}");

  /** The ways in which a calendar applies. */
  public enum Kind {
    SKIP,
    NEXT,
    PREVIOUS,
    NUMBERED
  }

  public CalendarRule {
    calendar = checkedName(calendar);
    if (kind == Kind.NUMBERED && (number == 0 || number < -31 || number > 31)) {
      throw new IllegalArgumentException(
          "The working day of the month is "
              + number
              + ", but must be from 1 to 31, or from -1 (the last) to -31.");
    }
  }

  /** A calendar's name is part of a stored schedule, so it is one word. */
  public static String checkedName(String name) {
    String clean = TypedText.clean(Checks.given("calendar name", name));
    if (!NAME.matcher(clean).matches()) {
      throw new IllegalArgumentException(
          "Cannot name a calendar "
              + TypedText.quote(name)
              + ". Use up to 100 letters, digits, dots, hyphens and underscores, as in de-bank.");
    }
    return clean;
  }

  /** Says that a calendar is not stored, in words fit for whoever named it. */
  public static String missing(String name) {
    return "There is no calendar " + TypedText.quote(name) + ".";
  }

  boolean moves() {
    return kind == Kind.NEXT || kind == Kind.PREVIOUS;
  }

  /** Whether the day has firings, given the days that would have them with no calendar. */
  boolean firesOn(LocalDate day, Predicate<LocalDate> planned, Predicate<LocalDate> working) {
    if (!working.test(day)) {
      return false;
    }
    return switch (kind) {
      case SKIP -> planned.test(day);
      case NUMBERED -> planned.test(day) && hasNumber(day, working);
      case NEXT -> planned.test(day) || takesOver(day, Days.BACKWARD, planned, working);
      case PREVIOUS -> planned.test(day) || takesOver(day, Days.FORWARD, planned, working);
    };
  }

  /** Whether a planned day is among the days off that adjoin this one on that side. */
  private static boolean takesOver(
      LocalDate day, int side, Predicate<LocalDate> planned, Predicate<LocalDate> working) {
    LocalDate other = day.plusDays(side);
    for (int i = 0; i < LONGEST_MOVE && !working.test(other); i++, other = other.plusDays(side)) {
      if (planned.test(other)) {
        return true;
      }
    }
    return false;
  }

  private boolean hasNumber(LocalDate day, Predicate<LocalDate> working) {
    int count = 0;
    for (LocalDate other = day;
        other.getMonth() == day.getMonth();
        other = other.minusDays(Integer.signum(number))) {
      count += working.test(other) ? 1 : 0;
    }
    return count == Math.abs(number);
  }

  String stored() {
    return "calendar "
        + calendar
        + " "
        + (kind == Kind.NUMBERED ? "working day " + number : Wording.word(kind));
  }

  String describe() {
    return switch (kind) {
      case SKIP -> "except on days off in " + calendar;
      case NEXT, PREVIOUS ->
          "moved to the %s working day if it is a day off in %s"
              .formatted(Wording.word(kind), calendar);
      case NUMBERED ->
          "but only on the %s working day of the month in %s".formatted(ordinal(), calendar);
    };
  }

  private String ordinal() {
    int place = Math.abs(number);
    int last = place / 10 == 1 ? 0 : place % 10;
    String counted = place + (last == 1 ? "st" : last == 2 ? "nd" : last == 3 ? "rd" : "th");
    return number > 0 ? counted : number == -1 ? "last" : counted + " last";
  }
}
