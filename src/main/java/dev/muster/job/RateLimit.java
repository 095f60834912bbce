package dev.muster.job;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import java.time.Duration;

/** How many tasks may start in any stretch of time of one length. */
public final class RateLimit {
  private static final int MAX_TASKS = 100_000_000;
  private static final int MAX_PER_MILLISECOND = 100;

  private final int tasks;
  private final Duration period;

  RateLimit(String what, int tasks, Duration period) {
    this.tasks = Checks.between(what, tasks, 1, MAX_TASKS);
    this.period = Checks.atLeast("the period of " + what, period, Duration.ofMillis(1));
    if (tasks > period.toMillis() * MAX_PER_MILLISECOND) {
      throw new IllegalArgumentException(
          "%s is %s; use at most 100000 a second, or no limit".formatted(what, this));
    }
  }

  /** The most tasks that start in one period. */
  public int tasks() {
    return tasks;
  }

  /** The period's length. */
  public Duration period() {
    return period;
  }

  @Override
  public String toString() {
    return tasks + " in " + Texts.duration(period);
  }
}
