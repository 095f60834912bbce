package dev.muster.internal.sweep.archive;

import dev.muster.internal.sweep.walk.OpenBatch;
import dev.muster.internal.sweep.walk.RowMover;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** Where archived rows go. */
public abstract class Destination {
  /**
   * What a copy is made for.
   *
   * @param standing empty in a trial, whose copy is not kept
   */
  record Ticket(OpenBatch batch, Optional<RowMover.Standing> standing, String receipt) {}

  /** One batch's copy. Closing it without {@link #commit} leaves nothing that counts. */
  interface Copy extends AutoCloseable {
    /** Runs the portion's query, and returns how many rows that gave. */
    long add(Portion portion) throws SQLException;

    /** Makes the copy durable, if it is outside the batch's transaction. */
    default void commit() throws SQLException {}

    @Override
    default void close() throws SQLException {}
  }

  /** Keeps no copy. */
  public static Destination none() {
    return new Destination() {
      @Override
      void check(List<SourceTable> tables, Connection source) {}

      @Override
      Copy open(Ticket ticket) {
        return portion -> portion.query().of("1", "true").execute(ticket.batch().transaction());
      }

      @Override
      public boolean keepsRows() {
        return false;
      }
    };
  }

  public boolean keepsRows() {
    return true;
  }

  /** Whether its copy commits apart from the batch's transaction. */
  public boolean isOutside() {
    return false;
  }

  /** Throws unless it can take the rows of one batch's tables. */
  abstract void check(List<SourceTable> tables, Connection source) throws SQLException;

  abstract Copy open(Ticket ticket) throws SQLException;

  /** Makes what it needs, and throws if an earlier run has left a copy from those sources open. */
  void prepare(List<String> sources) throws SQLException {}

  /** See {@link RowMover#settle}. */
  void settle(RowMover.Standing standing) throws SQLException {}

  static DoNotRetryException leftOpen(String run, String where) {
    return new DoNotRetryException(
        "run %s is archiving one of these tables, or was cut off in the middle of a batch, whose rows would be archived twice; let it finish, or retry it. Its copy is noted in %s"
            .formatted(run, Texts.oneLine(where)));
  }

  static void requireOwnTables(TargetName target, List<SourceTable> tables) {
    if (tables.size() > 1 && !target.followsSource()) {
      throw new DoNotRetryException(
          "the children in %s need a table of their own; put {table} in the archive's name, as in archive.{table}"
              .formatted(tables.get(1)));
    }
  }

  static long requireAll(long given, long taken, String target) {
    if (given != taken) {
      throw new DoNotRetryException(
          "%s took %s of %s rows, so none was moved; remove the trigger or rule that drops or redirects the others"
              .formatted(Texts.oneLine(target), taken, given));
    }
    return given;
  }
}
