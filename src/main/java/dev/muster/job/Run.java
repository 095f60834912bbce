package dev.muster.job;

import java.time.Duration;
import java.util.Optional;

/** A run that was triggered. Not for users to implement. */
public interface Run {
  /** The run's id, unique in the schema. */
  long id();

  /** The job's name. */
  String job();

  /** The state now, read from the database. */
  RunState state();

  /**
   * Blocks until the run is over, through database outages too. A handler that calls this lends its
   * place on the node to the run meanwhile, and fails at once if the run is its own.
   *
   * @throws MusterException if the thread is interrupted, or the run does not exist
   */
  RunResult await();

  /** As {@link #await()}, but empty if the run is not over in time. */
  Optional<RunResult> await(Duration timeout);
}
