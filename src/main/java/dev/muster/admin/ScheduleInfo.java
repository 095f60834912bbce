package dev.muster.admin;

import dev.muster.job.Schedule;
import java.time.Instant;
import java.util.Optional;

/** The schedule of one key of a queue. Not for users to implement. */
public interface ScheduleInfo {
  /** The key. */
  String key();

  /** The schedule, with the key's {@code H} and its calendar. Empty if it cannot be read. */
  Optional<Schedule> schedule();

  /**
   * Why it cannot fire, such as a time zone that this JVM lacks. Its firings stay due meanwhile.
   */
  Optional<String> problem();

  /** The group that its tasks are put in. */
  Optional<String> group();

  /** Whether this key's schedule is paused, whatever its queue is. */
  boolean paused();

  /**
   * The next fire time, unless it is paused or has ended. Under jitter the task is enqueued later.
   */
  Optional<Instant> nextFiring();

  /** The latest fire time that was enqueued or skipped. */
  Optional<Instant> lastFiring();
}
