package dev.muster.admin;

import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;

/** A past firing, as a backfill found it. Not for users to implement. */
public interface FiringInfo {
  /** What became of a firing. Later releases may add more. */
  enum State {
    /** It never started: it was missed, skipped, or is from before the job. */
    MISSING,
    /** Its run is waiting or going. */
    OPEN,
    /** Its run succeeded. */
    SUCCEEDED,
    /** Its run failed or was cancelled. */
    FAILED,
    /** It may have run; the note says why that is not known. */
    UNKNOWN
  }

  /** The fire time. */
  Instant fireTime();

  /** How it stood before the backfill. */
  State state();

  /** Whether the backfill runs it. */
  boolean chosen();

  /** Its run, unless it has none or that was pruned. */
  OptionalLong runId();

  /** What else is known, in words. */
  Optional<String> note();
}
