package dev.muster.internal.transaction;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.BackendStore;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.Databases;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.BooleanSupplier;
import org.postgresql.PGConnection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives a node's claims their connections and their way to commit. */
public record Transactor(NodeSettings settings, Sql control, Sql pooled, Fences fences) {
  private static final Logger LOG = LoggerFactory.getLogger(Transactor.class);

  /** Touches no database yet. A wait for a connection ends when {@code shouldStop} says so. */
  public TaskCommits open(Claim claim, BooleanSupplier shouldStop) {
    return new TaskCommits(this, claim, new Ownership(claim, control, pooled), shouldStop);
  }

  TaskConnections connections(Claim claim, BooleanSupplier shouldStop) {
    String database = claim.row().database();
    return new TaskConnections(
        settings,
        claim,
        database == null ? pooled.dataSource() : databases(claim).dataSource(database),
        shouldStop);
  }

  /**
   * Ends the backends of the task's former owners, whose open transactions would block this one.
   * False if that was refused.
   */
  boolean endPredecessors(Connection connection, Claim claim) throws SQLException {
    try {
      if (connection.isWrapperFor(PGConnection.class)) {
        new BackendStore(pooled).endPredecessors(connection, claim.taskUuid(), claim.key().token());
      }
      return true;
    } catch (MusterException e) {
      if (!Errors.hasState(e, SqlStates.INSUFFICIENT_PRIVILEGE)) {
        throw e;
      }
      LOG.warn(
          "Task {} may have to wait for its former owner's open transaction, which this role may not end; grant it pg_signal_backend",
          Texts.quote(claim.row().name()));
      return false;
    }
  }

  static Databases databases(Claim claim) {
    return claim
        .run()
        .job()
        .tasks()
        .databases()
        .orElseThrow(
            () ->
                new DoNotRetryException(
                    "task %s names a database, but its TaskSource has none; override TaskSource.databases()"
                        .formatted(Texts.quote(claim.row().name()))));
  }
}
