package dev.muster.admin;

import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;

/** Something that was done to the cluster, or that befell a node. Not for users to implement. */
public interface HistoryEntry {
  /** Its id, which rises with time. */
  long id();

  /** When it happened. */
  Instant at();

  /**
   * What happened: {@code triggered}, {@code paused}, {@code resumed}, {@code cancelled}, {@code
   * retried}, {@code reran}, {@code marked}, {@code backfilled}, {@code edited}, {@code removed} or
   * {@code drained}; or, of a node, {@code joined}, {@code left} or {@code died}. Later releases
   * may add more.
   */
  String action();

  /** The job, or the run's job. */
  Optional<String> job();

  /** The run, which may have been pruned since. */
  OptionalLong runId();

  /** The node. */
  Optional<String> node();

  /** Who did it: the user of {@link Admin#actingAs}, or else the database's role. */
  Optional<String> actor();

  /** The way in: {@code dashboard}, {@code command line}, {@code application}, or your own. */
  Optional<String> via();

  /** What else is known, in words. */
  Optional<String> detail();
}
