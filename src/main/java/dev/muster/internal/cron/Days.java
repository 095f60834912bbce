package dev.muster.internal.cron;

import java.time.LocalDate;
import org.jspecify.annotations.Nullable;

/** A set of dates that can be searched in both directions. */
interface Days {
  int FORWARD = 1;
  int BACKWARD = -1;

  /** The nearest of the dates in that direction, counting {@code from} itself. */
  @Nullable LocalDate seek(LocalDate from, int direction);
}
