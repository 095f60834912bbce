package dev.muster.admin;

import java.util.Optional;

/** How far a run has come on one table, over all of its tasks. Not for users to implement. */
public interface TableProgress extends Progress {
  /** The table, as {@code db.table}, or {@code db.schema.table} outside {@code public}. */
  String table();

  /** Why a sweep left the table unfinished, if it was dropped or detached. */
  Optional<String> unfinished();
}
