package dev.muster.admin;

import dev.muster.job.Schedule;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A job as the cluster defines it now. Not for users to implement. */
public interface JobInfo {
  /** The job's name. */
  String name();

  /** The schedule in force; also empty if it names a time zone that this JVM lacks. */
  Optional<Schedule> schedule();

  /** When an operator overrode the schedule, if it is overridden. */
  Optional<Instant> overriddenAt();

  /** The schedule that the code gives, which is the one in force unless that is overridden. */
  Optional<Schedule> codeSchedule();

  /**
   * Why the schedule cannot fire, such as a calendar that is not stored. Its firings stay due
   * meanwhile.
   */
  Optional<String> scheduleProblem();

  /**
   * The next fire time, if one is set and the job is not paused. Under jitter the run begins later.
   */
  Optional<Instant> nextFiring();

  /** Whether the job is paused. */
  boolean paused();

  /** How many live members that are not draining can handle it. With none, its runs wait. */
  int liveNodes();

  /**
   * When a run last succeeded, even if that run has been pruned. In a scheduled job, a run that was
   * retried, rerun or backfilled counts from its fire time. For a queue, when a task did that is
   * still kept.
   */
  Optional<Instant> lastSuccess();

  /**
   * The last ten runs, newest first, without those that are asked for at a later time. A queue has
   * none.
   */
  List<RunInfo> recentRuns();

  /**
   * The id of its newest failed run, until a retry of that, or a later run that is no backfill,
   * succeeds.
   */
  OptionalLong failedRun();

  /** Whether it belongs to {@code muster sweep}, so that only that command can run it. */
  boolean isCommandLineSweep();

  /** Whether it is a queue's, so that it has tasks enqueued and cannot be triggered. */
  boolean isQueue();
}
