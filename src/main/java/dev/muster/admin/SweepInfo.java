package dev.muster.admin;

import java.time.Instant;
import java.util.List;

/** What is particular to a sweep's run. Not for users to implement. */
public interface SweepInfo {
  /** What {@link Admin#steer} last gave it. */
  SweepLimits limits();

  /**
   * What holds it back now, or did in the last few seconds, for people to read: a replica, a lock,
   * a limit of its own. At most 20. {@link RunInfo#waitReason} has what can hold any run, such as a
   * window.
   */
  List<String> waits();

  /** The texts of SQL that it has run, oldest first, if there has been more than one. */
  List<Version> versions();

  /** One text of a sweep's SQL. Not for users to implement. */
  interface Version {
    /** The SQL, with its placeholders. */
    String sql();

    /** When it was first used. */
    Instant since();

    /** The tables and key ranges that it did, for people to read; of the run's first 10,000. */
    List<String> ranges();
  }
}
