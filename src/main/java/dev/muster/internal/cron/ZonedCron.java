package dev.muster.internal.cron;

import dev.muster.internal.text.Wording;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A cron expression in a time zone.
 *
 * <p>Between two clock changes, readings and instants correspond one to one. An expression for
 * every hour fires whenever the clock shows a match. For one with fixed hours, a stretch takes up
 * the readings exactly where the stretch before it left off. So skipped readings fire at its first
 * instant, and repeated ones do not fire again.
 */
public final class ZonedCron implements Firings {
  // A little outside the years that can match, whatever the offset.
  private static final long EARLIEST = Instant.parse("1969-12-30T00:00:00Z").getEpochSecond();
  private static final long LATEST = Instant.parse("+10000-01-02T00:00:00Z").getEpochSecond();

  private final ExpressionReader.Reading reading;
  private final ZoneId zone;
  private final ZoneRules rules;
  private final boolean fixedHours;
  private final Days days;

  /** Reads the expression in that dialect or, given none, in the one that its form shows. */
  public ZonedCron(String expression, ZoneId zone, @Nullable Syntax syntax) {
    this(ExpressionReader.read(expression, syntax), zone, null);
  }

  private ZonedCron(ExpressionReader.Reading reading, ZoneId zone, @Nullable Days days) {
    this.reading = reading;
    this.days = days == null ? reading.pattern() : days;
    this.zone = zone;
    this.rules = zone.getRules();
    this.fixedHours = !reading.pattern().fields().hours().all();
  }

  @Override
  public String stored() {
    return "cron %s in %s (%s)"
        .formatted(reading.text(), zone.getId(), Wording.word(reading.syntax()));
  }

  ZoneId zone() {
    return zone;
  }

  CronPattern pattern() {
    return reading.pattern();
  }

  /** The same times of day on other days. */
  ZonedCron on(Days others) {
    return new ZonedCron(reading, zone, others);
  }

  /** With the values that the name picks for each {@code H}. */
  ZonedCron hashedBy(String name) {
    if (!pattern().fields().hashed()) {
      return this;
    }
    CronPattern picked = new CronPattern(pattern().fields().hashedBy(name, reading.syntax()));
    return new ZonedCron(
        new ExpressionReader.Reading(reading.text(), reading.syntax(), picked), zone, null);
  }

  @Override
  public Optional<Instant> next(Instant after) {
    Instant at = clamped(after.getEpochSecond() + 1);
    while (true) {
      ZoneOffset offset = rules.getOffset(at);
      LocalDateTime from = LocalDateTime.ofInstant(at, offset);
      ZoneOffsetTransition start = fixedHours ? changeAtOrBefore(at) : null;
      if (start != null
          && (start.getInstant().equals(at) || from.isBefore(start.getDateTimeBefore()))) {
        from = start.getDateTimeBefore();
      }
      LocalDateTime match = pattern().nearest(from, Days.FORWARD, days);
      ZoneOffsetTransition end = rules.nextTransition(at);
      if (match != null && (end == null || match.isBefore(end.getDateTimeBefore()))) {
        return Optional.of(later(match.toInstant(offset), at));
      }
      // With no match ahead, only a clock that is set back to before `from` can show one.
      if (end == null || (match == null && !end.getDateTimeAfter().isBefore(from))) {
        return Optional.empty();
      }
      at = end.getInstant();
    }
  }

  @Override
  public Optional<Instant> previous(Instant before) {
    Instant at = clamped(Firings.roundedUp(before) - 1);
    while (true) {
      ZoneOffset offset = rules.getOffset(at);
      LocalDateTime from = LocalDateTime.ofInstant(at, offset);
      LocalDateTime match = pattern().nearest(from, Days.BACKWARD, days);
      ZoneOffsetTransition start = changeAtOrBefore(at);
      if (start == null) {
        return Optional.ofNullable(match).map(found -> found.toInstant(offset));
      }
      LocalDateTime first = fixedHours ? start.getDateTimeBefore() : start.getDateTimeAfter();
      if (match != null && !match.isBefore(first)) {
        return Optional.of(later(match.toInstant(offset), start.getInstant()));
      }
      if (match == null && !start.getDateTimeBefore().isAfter(from)) {
        return Optional.empty();
      }
      at = start.getInstant().minusSeconds(1);
    }
  }

  @Override
  public String describe() {
    String place = zone.equals(ZoneOffset.UTC) ? "UTC" : zone.getId();
    return CronWords.describe(reading.pattern().fields()) + " (" + place + ")";
  }

  private @Nullable ZoneOffsetTransition changeAtOrBefore(Instant at) {
    return rules.previousTransition(at.plusSeconds(1));
  }

  private static Instant clamped(long second) {
    return Instant.ofEpochSecond(Math.max(EARLIEST, Math.min(LATEST, second)));
  }

  private static Instant later(Instant one, Instant other) {
    return one.isAfter(other) ? one : other;
  }
}
