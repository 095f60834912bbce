package dev.muster.internal.admin;

import dev.muster.job.DailyWindow;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;

/** Measures how long a daily window was open. */
final class OpenHours {
  private static final Duration MOST = Duration.ofDays(366);

  private OpenHours() {}

  /** To within a millisecond a day, and over the last year of the stretch at most. */
  static Duration within(DailyWindow window, Instant from, Instant to) {
    Duration open = Duration.ZERO;
    Instant at = Collections.max(List.of(from, to.minus(MOST)));
    while (at.isBefore(to)) {
      Instant next = Collections.min(List.of(window.nextOpening(at), to));
      if (window.contains(at)) {
        open = open.plus(Duration.between(at, closing(window, at, next)));
      }
      at = next;
    }
    return open;
  }

  /** The window does not open between the two, so halving finds where it closes, if it does. */
  private static Instant closing(DailyWindow window, Instant open, Instant latest) {
    Instant low = open;
    Instant high = latest;
    while (Duration.between(low, high).toMillis() > 0) {
      Instant middle = low.plus(Duration.between(low, high).dividedBy(2));
      if (window.contains(middle)) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return high;
  }
}
