package dev.muster.internal.cron;

import static dev.muster.internal.cron.TypedText.quote;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads one field, a term at a time. */
final class FieldReader {
  private static final Pattern RANGE =
      Pattern.compile(
          "(?:\\*|(?=/)|(?<first>\\d{1,9})(?:-(?<last>\\d{1,9}))?)(?:/(?<step>\\d{1,9}))?");
  private static final Pattern SPECIAL_DAY = Pattern.compile("L(-\\d{1,9})?W?|\\d{1,9}W");
  private static final Pattern SPECIAL_WEEKDAY = Pattern.compile("(\\d{1,9})(?:L|#(\\d{1,9}))");

  private static final Pattern HASHED =
      Pattern.compile("H(?:\\((\\d{1,9})-(\\d{1,9})\\))?(?:/(\\d{1,9}))?");

  private final Position position;
  private final Syntax syntax;
  private final String name;
  private final BitSet values = new BitSet();
  private final List<DayRule> rules = new ArrayList<>();

  private FieldReader(Position position, Syntax syntax, String name) {
    this.position = position;
    this.syntax = syntax;
    this.name = name;
  }

  static FieldValues read(String field, Position position, Syntax syntax) {
    return read(field, position, syntax, "");
  }

  /** Reads the field with the values that the name picks for {@code H}. */
  static FieldValues read(String field, Position position, Syntax syntax, String name) {
    FieldReader reader = new FieldReader(position, syntax, name);
    boolean day = position == Position.DAY_OF_MONTH || position == Position.DAY_OF_WEEK;
    for (String term : (day && field.equals("?") ? "*" : field).split(",", -1)) {
      reader.add(term);
    }
    return new FieldValues(position, field, reader.values, List.copyOf(reader.rules));
  }

  static boolean hasHash(String field) {
    return field.startsWith("H") || field.contains(",H");
  }

  private void add(String typed) {
    String term = position.withoutNames(typed, syntax);
    Matcher range = RANGE.matcher(term);
    Matcher weekday = SPECIAL_WEEKDAY.matcher(term);
    Matcher hashed = HASHED.matcher(term);
    if (position != Position.YEAR && hashed.matches()) {
      addHashed(hashed.group(1), hashed.group(2), hashed.group(3));
    } else if (range.matches()) {
      addRange(range.group("first"), range.group("last"), range.group("step"));
    } else if (position == Position.DAY_OF_MONTH && SPECIAL_DAY.matcher(term).matches()) {
      rules.add(specialDay(term));
    } else if (position == Position.DAY_OF_WEEK && weekday.matches()) {
      rules.add(specialWeekday(weekday.group(1), weekday.group(2)));
    } else if (position == Position.DAY_OF_WEEK && term.equals("L") && syntax == Syntax.QUARTZ) {
      values.set(6); // The last day of Quartz's week is Saturday.
    } else {
      throw new IllegalArgumentException(
          "the %s field cannot take %s. Write %s."
              .formatted(position.label(), quote(typed), position.examples()));
    }
  }

  private void addRange(@Nullable String from, @Nullable String to, @Nullable String every) {
    int step = every == null ? 1 : checkedStep(Integer.parseInt(every));
    int first = from == null ? position.start(syntax) : checked(from);
    // A number alone stands for itself, but with a step it runs to the field's end.
    int openEnd = from != null && every == null ? first : position.max;
    int last = to == null ? openEnd : checked(to);
    if (last < first) {
      if (position == Position.YEAR) {
        throw new IllegalArgumentException(
            "the years " + first + "-" + last + " run backwards. Put the earlier one first.");
      }
      last += position.size();
    }
    for (int value = first; value <= last; value += step) {
      values.set(position.standard(value > position.max ? value - position.size() : value, syntax));
    }
  }

  private void addHashed(@Nullable String from, @Nullable String to, @Nullable String every) {
    int lowest = position.lowest(syntax);
    // Only days that every month has, or some names would pass over a month.
    boolean dates = position == Position.DAY_OF_MONTH;
    int highest = dates ? 28 : position.max;
    int first =
        from == null
            ? lowest
            : within(Integer.parseInt(from), lowest, highest, "the start of H's range");
    int last = to != null ? Integer.parseInt(to) : dates ? 28 : lowest + position.size() - 1;
    within(last, first, highest, "the end of H's range");
    int size = last - first + 1;
    int step = every == null ? size : within(Integer.parseInt(every), 1, size, "the step after H");
    for (int value = first + Spread.of(name, position.name(), step); value <= last; value += step) {
      values.set(position.standard(value, syntax));
    }
  }

  private DayRule specialDay(String term) {

    if (term.endsWith("W")) {
      return specialDay(term.substring(0, term.length() - 1)).nearestWeekday();
    }
    if (!term.startsWith("L")) {
      return DayRule.numbered(checked(term));
    }
    int days = term.equals("L") ? 0 : Integer.parseInt(term.substring(2));
    return DayRule.beforeLast(within(days, 0, 30, "the number after L-"));
  }

  private DayRule specialWeekday(String day, @Nullable String nth) {
    int weekday = position.standard(checked(day), syntax);
    return nth == null
        ? DayRule.lastOfMonth(weekday)
        : DayRule.nthOfMonth(weekday, within(Integer.parseInt(nth), 1, 5, "the number after #"));
  }

  private int checked(String digits) {
    int value = Integer.parseInt(digits);
    return within(value, position.lowest(syntax), position.max, "the " + position.label());
  }

  private int checkedStep(int step) {
    if (step > position.size()) {
      throw new Misreading(
          "a step of %s does not fit the %s field, which starts again after %s values."
              .formatted(step, position.label(), position.size()),
          "For an even period, use Schedule.fixedRate.",
          "For an even period, write it as @every 90m.");
    }
    return within(step, 1, position.size(), "the step in the " + position.label() + " field");
  }

  private static int within(int value, int min, int max, String what) {
    if (value < min || value > max) {
      throw new IllegalArgumentException(
          what + " is " + value + ", but must be from " + min + " to " + max + ".");
    }
    return value;
  }
}
