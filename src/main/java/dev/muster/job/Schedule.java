package dev.muster.job;

import static java.util.Objects.requireNonNull;

import dev.muster.internal.cron.Firings;
import dev.muster.internal.cron.Firings.FixedDelay;
import dev.muster.internal.cron.Firings.FixedRate;
import dev.muster.internal.cron.Syntax;
import dev.muster.internal.cron.TypedText;
import dev.muster.internal.cron.ZonedCron;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * When a job fires, to the second. A schedule is immutable and never reads a clock.
 *
 * <p>When daylight saving skips a time with a fixed hour, it fires once, at the end of the gap.
 * When such a time repeats, it fires the first time only. An expression for every hour keeps its
 * rhythm through both.
 */
public final class Schedule {
  private static final Duration LONGEST = Duration.ofDays(36_500);
  private static final Pattern STORED_CRON =
      Pattern.compile("(?i)cron (.+) in (\\S+) \\((unix|spring|quartz)\\)");
  private static final Pattern STORED_PERIOD = Pattern.compile("(?i)fixed (rate|delay) (\\S+)");

  private final Firings firings;
  private final String stored;

  private Schedule(Firings firings, String stored) {
    this.firings = firings;
    this.stored = stored;
  }

  /**
   * A crontab, Spring or Quartz expression, whose dialect is told from its form.
   *
   * @throws IllegalArgumentException if it is malformed, never fires, or means different weekdays
   *     in Spring and Quartz and could be either
   */
  public static Schedule cron(String expression, ZoneId zone) {
    return readCron(expression, zone, null);
  }

  /**
   * A cron expression in the given dialect.
   *
   * @throws IllegalArgumentException if it is malformed or never fires
   */
  public static Schedule cron(String expression, ZoneId zone, CronDialect dialect) {
    return readCron(expression, zone, Syntax.valueOf(requireNonNull(dialect, "dialect").name()));
  }

  /**
   * Fires at every multiple of the period since 1970-01-01T00:00Z, however long runs take.
   *
   * @throws IllegalArgumentException unless the period is whole seconds, from 1 to 36,500 days'
   *     worth
   */
  public static Schedule fixedRate(Duration period) {
    return new Schedule(new FixedRate(checked(period, "period")), "fixed rate " + period);
  }

  /**
   * Fires that long after the last run ends, rounded up to a second.
   *
   * @throws IllegalArgumentException unless the delay is whole seconds, from 1 to 36,500 days'
   *     worth
   */
  public static Schedule fixedDelay(Duration delay) {
    return new Schedule(new FixedDelay(checked(delay, "delay")), "fixed delay " + delay);
  }

  /**
   * Reads what {@link #toString()} wrote.
   *
   * @throws IllegalArgumentException if the text is not in that form
   */
  public static Schedule parse(String text) {
    String clean = TypedText.cleanStored(requireNonNull(text, "text"));
    Matcher cron = STORED_CRON.matcher(clean);
    if (cron.matches()) {
      Syntax syntax = Syntax.valueOf(cron.group(3).toUpperCase(Locale.ROOT));
      return readCron(cron.group(1), TypedText.zone(cron.group(2)), syntax);
    }
    Matcher fixed = STORED_PERIOD.matcher(clean);
    if (!fixed.matches()) {
      throw unreadable(clean);
    }
    try {
      Duration duration = Duration.parse(fixed.group(2));
      return fixed.group(1).equalsIgnoreCase("rate") ? fixedRate(duration) : fixedDelay(duration);
    } catch (DateTimeParseException e) {
      throw unreadable(clean);
    }
  }

  /**
   * The first firing strictly after that instant, or empty if there are no more. For a fixed delay,
   * pass the end of the last run.
   */
  public Optional<Instant> next(Instant after) {
    return firings.next(requireNonNull(after, "after"));
  }

  /**
   * The last firing strictly before that instant, or empty if there was none. Always empty for a
   * fixed delay, whose past firings depend on how long its runs took.
   */
  public Optional<Instant> previous(Instant before) {
    return firings.previous(requireNonNull(before, "before"));
  }

  /** The schedule in plain English, for people. The wording may change between versions. */
  public String describe() {
    return firings.describe();
  }

  /** The delay, if this is a {@linkplain #fixedDelay fixed delay}. */
  public Optional<Duration> delay() {
    return firings instanceof FixedDelay fixed ? Optional.of(fixed.delay()) : Optional.empty();
  }

  /** Schedules are equal when their {@linkplain #toString() stored forms} are. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Schedule that && stored.equals(that.stored);
  }

  @Override
  public int hashCode() {
    return stored.hashCode();
  }

  /**
   * The stored form, which every later version can {@link #parse}: {@code cron 0 3 * * * in
   * Europe/Berlin (unix)}, {@code fixed rate PT5M} or {@code fixed delay PT30S}.
   */
  @Override
  public String toString() {
    return stored;
  }

  private static Schedule readCron(String expression, ZoneId zone, @Nullable Syntax syntax) {
    ZonedCron cron =
        new ZonedCron(
            requireNonNull(expression, "expression"), requireNonNull(zone, "zone"), syntax);
    String dialect = cron.syntax().name().toLowerCase(Locale.ROOT);
    return new Schedule(
        cron, "cron " + cron.expression() + " in " + zone.getId() + " (" + dialect + ")");
  }

  private static Duration checked(Duration duration, String name) {
    requireNonNull(duration, name);
    if (duration.toSeconds() < 1
        || duration.toNanosPart() != 0
        || duration.compareTo(LONGEST) > 0) {
      throw new IllegalArgumentException(
          "A schedule's %s is %s, but must be whole seconds, from 1 second to 36,500 days."
              .formatted(name, duration));
    }
    return duration;
  }

  private static IllegalArgumentException unreadable(String text) {
    return new IllegalArgumentException(
        "Cannot read the schedule "
            + TypedText.quote(text)
            + ". Write \"cron 0 3 * * * in Europe/Berlin (unix)\", \"fixed rate PT5M\" or"
            + " \"fixed delay PT30S\". For a bare expression, use Schedule.cron.");
  }
}
