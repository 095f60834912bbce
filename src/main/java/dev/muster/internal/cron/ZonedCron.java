package dev.muster.internal.cron;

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

  /** Reads the expression in that dialect or, given none, in the one that its form shows. */
  public ZonedCron(String expression, ZoneId zone, @Nullable Syntax syntax) {
    this.reading = ExpressionReader.read(expression, syntax);
    this.zone = zone;
    this.rules = zone.getRules();
    this.fixedHours = !reading.pattern().fields().hours().all();
  }

  /** The expression in upper case, with single spaces. */
  public String expression() {
    return reading.text();
  }

  public Syntax syntax() {
    return reading.syntax();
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
      LocalDateTime match = reading.pattern().atOrAfter(from);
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
      LocalDateTime match = reading.pattern().atOrBefore(from);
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
