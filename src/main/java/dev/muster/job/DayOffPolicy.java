package dev.muster.job;

/** What happens to a firing that falls on a calendar's day off. */
public enum DayOffPolicy {
  /** It does not happen, and is not recorded. */
  SKIP,
  /**
   * It happens at the same time of day on the next working day. Firings that meet there are one.
   */
  NEXT_WORKING_DAY,
  /**
   * It happens at the same time of day on the previous working day. Firings that meet there are
   * one.
   */
  PREVIOUS_WORKING_DAY
}
