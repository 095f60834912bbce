package dev.muster.internal.dates;

import dev.muster.internal.text.Texts;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.Period;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import net.fortuna.ical4j.model.Recur;

/** One event of an iCalendar file, as the whole days that it covers. */
record CalendarEvent(Map<String, List<String>> properties, ZoneId zone) {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuuMMdd'T'HHmmss", Locale.ROOT)
          .withResolverStyle(ResolverStyle.STRICT);
  private static final Pattern SEVERAL_A_DAY =
      Pattern.compile("FREQ=(?:SECOND|MINUTE|HOUR)LY|BY(?:SECOND|MINUTE|HOUR)=");
  private static final Pattern UNTIL = Pattern.compile("UNTIL=(\\w+)");

  String uid() {
    return value("UID").orElse("");
  }

  /** The occurrence of a repeating event that this one moves or cancels. */
  Optional<LocalDate> replaces() {
    return explained(() -> value("RECURRENCE-ID").map(this::day));
  }

  boolean isSingle() {
    return !isCancelled() && value("RRULE").isEmpty() && replaces().isEmpty();
  }

  LocalDate firstDay() {
    return explained(() -> start().toLocalDate());
  }

  /** Adds the event's days. A rule with no end of its own goes up to the horizon. */
  void addTo(Set<LocalDate> dates, LocalDate horizon, Set<LocalDate> replaced) {
    if (isCancelled()) {
      return;
    }
    Set<LocalDate> left = replaces().isEmpty() ? replaced : Set.of();
    explained(
        () -> {
          long days = days();
          for (LocalDate first : starts(horizon)) {
            if (!left.contains(first) && first.getYear() >= 1970) {
              DateFiles.addRange(dates, first, first.plusDays(days - 1));
            }
          }
          return dates;
        });
  }

  private boolean isCancelled() {
    return value("STATUS").filter("CANCELLED"::equalsIgnoreCase).isPresent();
  }

  private Set<LocalDate> starts(LocalDate horizon) {
    LocalDate first = start().toLocalDate();
    Set<LocalDate> starts = new HashSet<>(dayList("RDATE"));
    starts.add(first);
    for (String text : properties.getOrDefault("RRULE", List.of())) {
      String rule = text.toUpperCase(Locale.ROOT);
      if (SEVERAL_A_DAY.matcher(rule).find()) {
        throw new IllegalArgumentException("it repeats within a day. Remove it.");
      }
      Optional<LocalDate> until =
          UNTIL.matcher(rule).results().map(found -> day(found.group(1))).findFirst();
      // A rule that has an end is followed to it, unless that end only stands for "never".
      LocalDate far = horizon.plusYears(20);
      LocalDate last = until.filter(far::isAfter).orElse(rule.contains("COUNT=") ? far : horizon);
      starts.addAll(
          new Recur<LocalDate>(rule.replaceAll("UNTIL=\\w+;?", ""))
              .getDates(first, first, last, DateFiles.MAX_DATES + 1));
    }
    if (properties.containsKey("EXRULE")) {
      throw new IllegalArgumentException(
          "it has an EXRULE, which the standard has dropped. List the exceptions as EXDATE.");
    }
    dayList("EXDATE").forEach(starts::remove);
    return starts;
  }

  private long days() {
    LocalDateTime start = start();
    boolean timed = value("DTSTART").orElseThrow().length() > 8;
    LocalDateTime end =
        value("DTEND")
            .map(this::time)
            .or(() -> value("DURATION").map(length -> plus(start, length)))
            .orElse(start);
    // Some programs end a day at 23:59, and some give a one-day event its start as its end.
    LocalDateTime after = end.plusMinutes(1).truncatedTo(ChronoUnit.DAYS);
    if (!start.toLocalTime().equals(LocalTime.MIDNIGHT)
        || end.isAfter(after)
        || (timed && end.equals(start))) {
      throw new IllegalArgumentException(
          "it lasts from %s to %s, which is not whole days. Make it an all-day event, or remove it."
              .formatted(start, end));
    }
    if (end.isBefore(start)) {
      throw new IllegalArgumentException("it ends before it starts.");
    }
    return Math.max(1, ChronoUnit.DAYS.between(start, after));
  }

  private static LocalDateTime plus(LocalDateTime start, String length) {
    return length.contains("T")
        ? start.plus(Duration.parse(length))
        : start.plus(Period.parse(length));
  }

  private LocalDateTime start() {
    return time(
        value("DTSTART").orElseThrow(() -> new IllegalArgumentException("it has no DTSTART.")));
  }

  private List<LocalDate> dayList(String name) {
    return properties.getOrDefault(name, List.of()).stream()
        .flatMap(list -> Arrays.stream(list.split(",", -1)))
        .map(this::day)
        .toList();
  }

  private LocalDate day(String text) {
    return time(text).toLocalDate();
  }

  /** A time with a zone of its own counts as it is written there. */
  private LocalDateTime time(String text) {
    String upper = text.toUpperCase(Locale.ROOT);
    return upper.endsWith("Z")
        ? LocalDateTime.ofInstant(
            time(upper.substring(0, upper.length() - 1)).toInstant(ZoneOffset.UTC), zone)
        : LocalDateTime.parse(upper.length() == 8 ? upper + "T000000" : upper, TIME);
  }

  private Optional<String> value(String name) {
    return properties.getOrDefault(name, List.of()).stream().findFirst();
  }

  private <T> T explained(Supplier<T> reading) {
    try {
      return reading.get();
    } catch (IllegalArgumentException | DateTimeException e) {
      String problem =
          e instanceof DateTimeParseException unread
              ? Texts.quote(unread.getParsedString()) + " is not a date or a duration."
              : Texts.oneLine(Texts.cut(String.valueOf(e.getMessage()), 200));
      throw new IllegalArgumentException(
          "Cannot use the event %s: %s"
              .formatted(Texts.quote(value("SUMMARY").orElse(uid())), problem),
          e);
    }
  }
}
