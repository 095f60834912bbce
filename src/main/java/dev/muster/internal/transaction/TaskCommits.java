package dev.muster.internal.transaction;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.store.task.Commit;
import dev.muster.internal.store.task.NewTask;
import dev.muster.internal.store.task.TaskKind;
import dev.muster.internal.text.Errors;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One claim's checkpoints and completion, each committed through its {@link Fence} together with
 * the task transaction and the tasks added since the last.
 */
public final class TaskCommits {
  private static final int MAX_ADDED = 100_000;
  private static final long MAX_ADDED_BYTES = 64 << 20;

  private final Transactor transactor;
  private final Claim claim;
  private final BooleanSupplier shouldStop;
  private final Ownership ownership;
  private final List<NewTask> added = new ArrayList<>();
  private long addedBytes;
  private @Nullable TaskConnections connections;
  private @Nullable Fence fence;
  private Optional<String> checkpoint = Optional.empty();
  private boolean checkpointRead;
  private boolean predecessorsEnded;
  private boolean checkpointed;
  private boolean conflicted;
  private boolean completesAlone;

  /** Why the last commit dropped writes or added tasks, until the handler does new ones. */
  private @Nullable MusterException dropped;

  TaskCommits(Transactor transactor, Claim claim, Ownership ownership, BooleanSupplier shouldStop) {
    this.transactor = transactor;
    this.claim = claim;
    this.ownership = ownership;
    this.shouldStop = shouldStop;
  }

  public Connection connection() {
    return exclusiveConnections().connection();
  }

  /** Unless it is {@code labelled}, the caller gives it the name by which a successor ends it. */
  public Connection transaction(boolean labelled) {
    if (fence() instanceof Fence.None && !inTransaction()) {
      fence = transactor.fences().withoutProgressTable(claim, ownership, connections());
    }
    return exclusiveConnections().transaction(labelled);
  }

  public Optional<String> lastCheckpoint() {
    if (!checkpointRead) {
      checkpoint = fence().checkpoint(claim.key());
      checkpointRead = true;
    }
    return checkpoint;
  }

  public void add(NewTask task) {
    if (added.size() >= MAX_ADDED || addedBytes + task.textBytes() > MAX_ADDED_BYTES) {
      throw new DoNotRetryException(
          "a task may add %s tasks or %s MiB between checkpoints; call checkpoint(...) to queue those added so far"
              .formatted(MAX_ADDED, MAX_ADDED_BYTES >> 20));
    }
    addedBytes += task.textBytes();
    added.add(task);
  }

  public void checkpoint(String next, boolean keepConnection) {
    Optional<String> previous = lastCheckpoint();
    commit(new Commit.Checkpoint(claim.key(), next, previous, List.copyOf(added)), keepConnection);
    checkpoint = Optional.of(next);
    if (!checkpointed && !previous.equals(checkpoint)) {
      checkpointed = true;
      if (claim.row().losses() > 0) {
        ownership.stores().commits().forgetLosses(claim.key());
      }
    }
  }

  /** Keeps the completion out of a batch. */
  public void completeAlone() {
    completesAlone = true;
  }

  /** False if the completion is still to be written, as any plain task's is. */
  public boolean complete() {
    if (!inTransaction() && added.isEmpty() && dropped == null && !completesAlone) {
      return false;
    }
    return commit(new Commit.Completion(claim.key(), List.copyOf(added), claim.result), false);
  }

  public void rollback() {
    dropped = null;
    forgetAdded();
    if (connections != null) {
      connections.endTransaction();
    }
  }

  public Ownership ownership() {
    return ownership;
  }

  /**
   * The run's record of its swept tables. A plan reaches any of the job's databases, and a task
   * only its own.
   */
  public TableRecords records() {
    return new StoredTableRecords(claim, ownership, transactor.fences(), this::lender);
  }

  /** Throws {@link DoNotRetryException} unless task transactions are possible in that database. */
  public void requireFence(String database) {
    Fences.Lender target = lender(database);
    if (transactor.fences().progressTable(claim, database, ownership, () -> target).isEmpty()) {
      transactor.fences().isOwnOrRefuse(claim, database, target);
    }
  }

  private Fences.Lender lender(String database) {
    return claim.row().kind() == TaskKind.PLAN
        ? new Fences.Direct(database, Transactor.databases(claim).dataSource(database))
        : connections();
  }

  /** A task transaction that loses its connection has not failed; it has lost its claim. */
  public @Nullable Throwable loss(@Nullable Throwable thrown) {
    boolean cutOff = thrown != null && connections != null && connections.wasCutOff(thrown);
    return ownership.loss() == null && cutOff ? thrown : ownership.loss();
  }

  /** Whether a commit was refused for a deadlock or a serialization failure. */
  public boolean hasConflicted() {
    return conflicted;
  }

  public boolean hasCheckpointed() {
    return checkpointed;
  }

  public void close() {
    if (connections != null) {
      connections.close();
    }
  }

  private boolean commit(Commit commit, boolean keepConnection) {
    ownership.require(ownership.loss() == null && claim.interruption() == null);
    // With no transaction, a completion is no business of the task's database.
    Fence through =
        commit instanceof Commit.Completion && !inTransaction()
            ? new Fence.None(ownership)
            : fence();
    boolean carriesWork = inTransaction() || !added.isEmpty();
    if (dropped != null && !carriesWork) {
      throw dropped;
    }
    dropped = null;
    try {
      return through.commit(
          commit,
          new TaskTransaction(this::connections, ownership, inTransaction(), keepConnection));
    } catch (MusterException e) {
      conflicted = Errors.isConflict(e);
      dropped = carriesWork ? e : null;
      throw e;
    } finally {
      forgetAdded();
    }
  }

  private Fence fence() {
    if (fence == null) {
      takeOver();
    }
    return Objects.requireNonNull(fence);
  }

  /**
   * True if an earlier owner committed the whole task, and then died. Without a progress table,
   * which fence applies is left open until a transaction needs one.
   */
  public boolean takeOver() {
    Fence found =
        transactor
            .fences()
            .progressRow(claim, ownership, this::exclusiveConnections)
            .orElseGet(() -> new Fence.None(ownership));
    boolean done = found.takeOver();
    fence = found;
    return done;
  }

  /** The task's connections, once no earlier owner has a transaction open in its database. */
  private TaskConnections exclusiveConnections() {
    if (claim.key().token() > 1 && !predecessorsEnded) {
      connections().briefly(connection -> transactor.endPredecessors(connection, claim));
      predecessorsEnded = true;
    }
    return connections();
  }

  private boolean inTransaction() {
    return connections != null && connections.inTransaction();
  }

  private TaskConnections connections() {
    if (connections == null) {
      connections = transactor.connections(claim, shouldStop);
    }
    return connections;
  }

  private void forgetAdded() {
    added.clear();
    addedBytes = 0;
  }
}
