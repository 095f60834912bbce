package dev.muster.internal.cron;

import static dev.muster.internal.cron.TypedText.quote;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes whole schedules. One with no start, end, calendar, jitter or {@code H} is stored
 * as 0.1.0 stored it. That release refuses the others, so it never fires one wrongly.
 */
public final class ScheduleText {
  private static final Pattern CRON =
      Pattern.compile("(?i)cron (.+) in (\\S+) \\((unix|spring|quartz)\\)");
  private static final Pattern PERIOD = Pattern.compile("(?i)fixed (rate|delay) (.+)");
  private static final Pattern EVERY = Pattern.compile("(?i)@?every\\b ?(.*)");
  private static final Pattern CALENDAR =
      Pattern.compile("(?i)(\\S+) (?:(skip|next|previous)|working day (-?\\d{1,9}))");
  private static final Pattern STORED_CALENDAR = Pattern.compile("; calendar (\\S+) ");
  private static final Pattern DATE = Pattern.compile("\\d{4}-\\d\\d-\\d\\d");

  private ScheduleText() {}

  /** An expression as people paste it, in its own zone if it names one. */
  public static Timetable cron(String pasted, ZoneId zone, @Nullable Syntax syntax) {
    PastedCron cron = PastedCron.of(pasted);
    Matcher every = EVERY.matcher(cron.expression());
    if (!every.matches()) {
      return Timetable.of(new ZonedCron(cron.expression(), cron.zone().orElse(zone), syntax));
    }
    try {
      return fixedRate(
          TypedTimes.duration(
              every.group(1).replaceFirst("(?i)^(second|minute|hour)$", "1 $1"),
              "whole seconds, from 1s to 36500d"));
    } catch (IllegalArgumentException e) {
      throw new Misreading("Cannot use the period in " + quote(cron.expression()) + ": ", e);
    }
  }

  public static Timetable fixedRate(Duration period) {
    return Timetable.of(new Firings.FixedRate(checked(period, "period")));
  }

  public static Timetable fixedDelay(Duration delay) {
    return Timetable.of(new Firings.FixedDelay(checked(delay, "delay")));
  }

  /** Reads what {@link #stored} wrote. */
  public static Timetable parse(String stored) {
    return parse(TypedText.cleanStored(stored), new HashMap<>());
  }

  /**
   * The same for clean text. Many schedules differ only in their clauses, so each rule is kept in
   * the map.
   */
  public static Timetable parse(String stored, Map<String, Timetable> rules) {
    String[] parts = clauses(stored);
    Timetable rule =
        rules.computeIfAbsent(
            parts[0], text -> storedRule(text).orElseThrow(() -> unreadable(text)));
    return withClauses(rule, parts, ZoneOffset.UTC);
  }

  /** The calendar that a stored schedule names, even if the rest of it cannot be read. */
  public static Optional<String> calendarOf(String stored) {
    Matcher named = STORED_CALENDAR.matcher(stored);
    return named.find() ? Optional.of(named.group(1)) : Optional.empty();
  }

  private static String[] clauses(String text) {
    String[] parts = text.split(";", -1);
    Arrays.setAll(parts, i -> parts[i].strip());
    return parts;
  }

  /** Reads a stored form or an expression, with clauses after either. */
  public static Timetable typed(String text, ZoneId zone) {
    String[] parts = clauses(PastedCron.bare(text));
    return storedRule(parts[0])
        .map(rule -> withClauses(rule, parts, zone))
        .orElseGet(
            () ->
                withClauses(
                    cron(parts[0], zone, null),
                    parts,
                    PastedCron.of(parts[0]).zone().orElse(zone)));
  }

  public static String stored(Timetable schedule) {
    StringJoiner text = new StringJoiner("; ").add(schedule.base().stored());
    if (!schedule.start().equals(Instant.MIN)) {
      text.add("from " + schedule.start());
    }
    if (!schedule.end().equals(Instant.MAX)) {
      text.add("until " + schedule.end());
    }
    if (schedule.rule() != null) {
      text.add(schedule.rule().stored());
    }
    if (!schedule.jitter().isZero()) {
      text.add("jitter " + schedule.jitter());
    }
    return text.toString();
  }

  public static String describe(Timetable schedule) {
    StringJoiner words = new StringJoiner(", ").add(schedule.base().describe());
    ZoneId zone = schedule.zone().orElse(ZoneOffset.UTC);
    Function<Instant, String> time =
        at ->
            schedule.base() instanceof ZonedCron
                ? LocalDateTime.ofInstant(at, zone).toString().replace('T', ' ')
                : Wording.utcTime(at);
    if (schedule.rule() != null) {
      words.add(schedule.rule().describe());
    }
    if (!schedule.start().equals(Instant.MIN)) {
      words.add("from " + time.apply(schedule.start()));
    }
    if (!schedule.end().equals(Instant.MAX)) {
      words.add("until " + time.apply(schedule.end()));
    }
    if (!schedule.jitter().isZero()) {
      words.add("spread over " + Firings.inWords(schedule.jitter()));
    }
    return words.toString();
  }

  private static Optional<Timetable> storedRule(String text) {
    Matcher cron = CRON.matcher(text);
    if (cron.matches()) {
      Syntax syntax = Syntax.valueOf(cron.group(3).toUpperCase(Locale.ROOT));
      return Optional.of(
          Timetable.of(new ZonedCron(cron.group(1), TypedText.zone(cron.group(2)), syntax)));
    }
    Matcher fixed = PERIOD.matcher(text);
    if (!fixed.matches()) {
      return Optional.empty();
    }
    Duration duration;
    try {
      duration = TypedTimes.duration(fixed.group(2));
    } catch (IllegalArgumentException e) {
      throw unreadable(text);
    }
    return Optional.of(
        fixed.group(1).equalsIgnoreCase("rate") ? fixedRate(duration) : fixedDelay(duration));
  }

  private static Timetable withClauses(Timetable rule, String[] parts, ZoneId given) {
    Timetable schedule = rule;
    ZoneId zone = rule.zone().orElse(given);
    Set<String> seen = new HashSet<>();
    for (String clause : Arrays.stream(parts).skip(1).filter(part -> !part.isEmpty()).toList()) {
      String[] words = clause.split(" ", 2);
      String keyword = words[0].toLowerCase(Locale.ROOT);
      String value = words.length > 1 ? words[1] : "";
      if (!seen.add(keyword)) {
        throw new IllegalArgumentException(
            "The schedule has " + quote(keyword) + " twice. Keep one.");
      }
      schedule =
          switch (keyword) {
            case "from" -> schedule.startingAt(TypedTimes.instant(value, zone));
            case "until" -> schedule.endingAt(lastInstant(value, zone));
            case "calendar" -> schedule.under(calendarRule(value));
            case "jitter" ->
                schedule.spreadOver(TypedTimes.duration(value, "whole seconds, from 1s to 31d"));
            default ->
                throw new IllegalArgumentException(
                    "Cannot read "
                        + quote(clause)
                        + " in the schedule. After a semicolon, write \"from 2030-01-01\", \"until 2030-12-31\", \"calendar NAME skip\" or \"jitter 10m\".");
          };
    }
    return schedule;
  }

  /** An end that is a date includes that day. */
  private static Instant lastInstant(String text, ZoneId zone) {
    Instant instant = TypedTimes.instant(text, zone);
    return DATE.matcher(text).matches()
        ? LocalDate.parse(text).plusDays(1).atStartOfDay(zone).toInstant().minusSeconds(1)
        : instant;
  }

  private static CalendarRule calendarRule(String text) {
    Matcher rule = CALENDAR.matcher(text);
    if (!rule.matches()) {
      throw new IllegalArgumentException(
          "Cannot read "
              + quote("calendar " + text)
              + " in the schedule. After the calendar's name, write skip, next, previous or \"working day 3\".");
    }
    return rule.group(2) == null
        ? new CalendarRule(
            rule.group(1), CalendarRule.Kind.NUMBERED, Integer.parseInt(rule.group(3)))
        : new CalendarRule(
            rule.group(1), CalendarRule.Kind.valueOf(rule.group(2).toUpperCase(Locale.ROOT)), 0);
  }

  private static Duration checked(Duration duration, String name) {
    if (duration.toSeconds() < 1
        || duration.toNanosPart() != 0
        || duration.compareTo(Checks.MAX_DURATION) > 0) {
      throw new Misreading(
          "A schedule's " + name + " is",
          duration + ", but must be whole seconds, from 1 second to 36,500 days.",
          Texts.duration(duration) + ", but must be whole seconds.");
    }
    return duration;
  }

  private static IllegalArgumentException unreadable(String text) {
    return new Misreading(
        "Cannot read the schedule " + quote(text) + ". Write",
        "\"cron 0 3 * * * in Europe/Berlin (unix)\", \"fixed rate PT5M\" or \"fixed delay PT30S\". For a bare expression, use Schedule.cron.",
        "a cron expression, \"@every 5m\" or \"fixed delay 30s\".");
  }
}
