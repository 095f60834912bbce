package dev.muster.internal.node;

import dev.muster.internal.store.CommitStore;
import dev.muster.internal.store.NewTask;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.Databases;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * One claim's checkpoints and completion, each committed through its {@link Fence} together with
 * the task transaction and the tasks added since the last.
 */
final class TaskCommits {
  private static final int MAX_ADDED = 100_000;
  private static final long MAX_ADDED_BYTES = 64 << 20;

  private final TaskServices services;
  private final Claim claim;
  private final BooleanSupplier shouldStop;
  private final ClaimWrites writes;
  private final List<NewTask> added = new ArrayList<>();
  private long addedBytes;
  private @Nullable TaskConnections connections;
  private @Nullable Fence fence;
  private Optional<String> checkpoint = Optional.empty();
  private boolean checkpointRead;
  private boolean predecessorsEnded;
  private boolean checkpointed;
  private boolean conflicted;

  TaskCommits(TaskServices services, Claim claim, BooleanSupplier shouldStop) {
    this.services = services;
    this.claim = claim;
    this.shouldStop = shouldStop;
    this.writes = new ClaimWrites(services.control(), claim);
  }

  /** Whether an earlier owner committed the whole task in another database, and then died. */
  boolean isAlreadyDone() {
    return takeOver();
  }

  Connection connection() {
    return connectionsAlone().connection();
  }

  Connection transaction(boolean labelled) {
    if (fence() instanceof Fence.None && !inTransaction()) {
      fence = services.fences().withoutProgressTable(claim, writes, connections());
    }
    return connectionsAlone().transaction(labelled);
  }

  Optional<String> lastCheckpoint() {
    if (!checkpointRead) {
      checkpoint = fence().checkpoint();
      checkpointRead = true;
    }
    return checkpoint;
  }

  void add(NewTask task) {
    if (added.size() >= MAX_ADDED || addedBytes + task.textBytes() > MAX_ADDED_BYTES) {
      throw new DoNotRetryException(
          "a task may add %s tasks or %s MiB between checkpoints; call checkpoint(...) to queue those added so far"
              .formatted(MAX_ADDED, MAX_ADDED_BYTES >> 20));
    }
    addedBytes += task.textBytes();
    added.add(task);
  }

  void checkpoint(String next, boolean keepConnection) {
    Optional<String> previous = lastCheckpoint();
    commit(
        new CommitStore.Commit(claim.key(), next, previous.orElse(null), List.copyOf(added)),
        keepConnection);
    checkpoint = Optional.of(next);
    if (!checkpointed && !previous.equals(checkpoint)) {
      checkpointed = true;
      if (claim.row().losses() > 0) {
        writes.forgetLosses();
      }
    }
  }

  /** False if the completion is still to be written, as any plain task's is. */
  boolean complete() {
    if (!inTransaction() && added.isEmpty()) {
      return false;
    }
    return commit(new CommitStore.Commit(claim.key(), null, null, List.copyOf(added)), false);
  }

  void rollback() {
    forgetAdded();
    if (connections != null) {
      connections.endTransaction();
    }
  }

  ClaimWrites writes() {
    return writes;
  }

  /** A task transaction that loses its connection has not failed; it has lost its claim. */
  @Nullable Throwable loss(@Nullable Throwable thrown) {
    boolean cutOff = thrown != null && connections != null && connections.wasCutOff(thrown);
    return writes.loss() == null && cutOff ? thrown : writes.loss();
  }

  /** Whether a commit was refused for a deadlock or a serialization failure. */
  boolean hasConflicted() {
    return conflicted;
  }

  boolean hasCheckpointed() {
    return checkpointed;
  }

  void close() {
    if (connections != null) {
      connections.close();
    }
  }

  private boolean commit(CommitStore.Commit commit, boolean keepConnection) {
    writes.require(writes.loss() == null && claim.interruption() == null);
    // With no transaction, a completion is no business of the task's database.
    Fence through =
        commit.checkpoint() == null && !inTransaction() ? new Fence.None(writes) : fence();
    try {
      return through.commit(
          commit, new TaskTransaction(this::connections, writes, inTransaction(), keepConnection));
    } catch (MusterException e) {
      conflicted = Errors.isConflict(e);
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

  /** Without a progress table, which fence applies is left open until a transaction needs one. */
  private boolean takeOver() {
    Fence found =
        services
            .fences()
            .progressRow(claim, writes, this::connectionsAlone)
            .orElseGet(() -> new Fence.None(writes));
    boolean done = found.takeOver();
    fence = found;
    return done;
  }

  /** The task's connections, once no earlier owner has a transaction open in its database. */
  private TaskConnections connectionsAlone() {
    if (claim.key().token() > 1 && !predecessorsEnded) {
      connections().briefly(connection -> Predecessors.end(connection, services.pooled(), claim));
      predecessorsEnded = true;
    }
    return connections();
  }

  private boolean inTransaction() {
    return connections != null && connections.inTransaction();
  }

  TaskConnections connections() {
    if (connections == null) {
      String database = claim.row().database();
      DataSource source =
          database == null ? services.pooled().dataSource() : databases().dataSource(database);
      connections = new TaskConnections(services.settings(), claim, source, shouldStop);
    }
    return connections;
  }

  private Databases databases() {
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

  private void forgetAdded() {
    added.clear();
    addedBytes = 0;
  }
}
