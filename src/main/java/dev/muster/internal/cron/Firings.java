package dev.muster.internal.cron;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A rule for fire times, all in whole seconds. */
public interface Firings {
  /** The first firing strictly after that instant. */
  Optional<Instant> next(Instant after);

  /** The last firing strictly before that instant. */
  Optional<Instant> previous(Instant before);

  /** The rule in plain English. */
  String describe();

  /** The rule as it is stored. */
  String stored();

  /** Fires at each multiple of a period of whole seconds since the epoch. */
  record FixedRate(Duration period) implements Firings {
    @Override
    public Optional<Instant> next(Instant after) {
      long step = period.toSeconds();
      return instant((Math.floorDiv(after.getEpochSecond(), step) + 1) * step);
    }

    @Override
    public Optional<Instant> previous(Instant before) {
      long step = period.toSeconds();
      return instant(Math.floorDiv(roundedUp(before) - 1, step) * step);
    }

    @Override
    public String describe() {
      return "Every " + inWords(period).replaceFirst("^1 (\\w+)$", "$1");
    }

    @Override
    public String stored() {
      return "fixed rate " + period;
    }
  }

  /** Fires some whole seconds after the last run ended. */
  record FixedDelay(Duration delay) implements Firings {
    @Override
    public Optional<Instant> next(Instant after) {
      return instant(roundedUp(after) + delay.toSeconds());
    }

    @Override
    public Optional<Instant> previous(Instant before) {
      return Optional.empty();
    }

    @Override
    public String describe() {
      return inWords(delay) + " after the last run ends";
    }

    @Override
    public String stored() {
      return "fixed delay " + delay;
    }
  }

  /** The instant in whole seconds since the epoch. */
  static long roundedUp(Instant instant) {
    return instant.getEpochSecond() + (instant.getNano() > 0 ? 1 : 0);
  }

  /** That second, unless an {@code Instant} cannot hold it. */
  private static Optional<Instant> instant(long second) {
    return second < Instant.MIN.getEpochSecond() || second > Instant.MAX.getEpochSecond()
        ? Optional.empty()
        : Optional.of(Instant.ofEpochSecond(second));
  }

  /** Such as "1 hour 30 minutes". */
  static String inWords(Duration duration) {
    long[] counts = {
      duration.toDays(), duration.toHoursPart(), duration.toMinutesPart(), duration.toSecondsPart()
    };
    String[] units = {"day", "hour", "minute", "second"};
    List<String> parts = new ArrayList<>();
    for (int i = 0; i < counts.length; i++) {
      if (counts[i] > 0) {
        parts.add(counts[i] + " " + units[i] + (counts[i] == 1 ? "" : "s"));
      }
    }
    return String.join(" ", parts);
  }
}
