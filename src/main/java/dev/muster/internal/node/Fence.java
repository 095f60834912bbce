package dev.muster.internal.node;

import dev.muster.internal.store.BackendStore;
import dev.muster.internal.store.CommitStore;
import dev.muster.internal.store.ProgressStore;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What keeps a task's former owners from committing, and holds its checkpoint. A task transaction
 * is exactly-once because its last write is to the fence, and is refused unless the claim is
 * current.
 */
sealed interface Fence {
  /** Shuts earlier owners out. True if one of them committed the whole task, and then died. */
  boolean takeOver();

  /** What the earlier owners committed last. */
  Optional<String> checkpoint();

  /**
   * Commits, together with the task transaction if one is open. False if Muster's database has yet
   * to hear of it.
   */
  boolean commit(CommitStore.Commit commit, TaskTransaction transaction);

  /** The task's own row, for a transaction on Muster's database. The claim itself took it over. */
  record TaskRow(ClaimWrites writes) implements Fence {
    @Override
    public boolean takeOver() {
      return false;
    }

    @Override
    public Optional<String> checkpoint() {
      return writes.checkpoint();
    }

    @Override
    public boolean commit(CommitStore.Commit commit, TaskTransaction transaction) {
      if (transaction.isOpen()) {
        transaction.commit(
            connection -> writes.commitWithin(connection, commit, transaction.isPlain()));
      } else {
        writes.commit(commit);
      }
      return true;
    }
  }

  /** No fence in the task's database: it commits first, and a crash just then repeats its work. */
  record None(ClaimWrites writes) implements Fence {
    @Override
    public boolean takeOver() {
      return false;
    }

    @Override
    public Optional<String> checkpoint() {
      return writes.checkpoint();
    }

    @Override
    public boolean commit(CommitStore.Commit commit, TaskTransaction transaction) {
      if (transaction.isOpen()) {
        transaction.commit(
            connection -> {
              BackendStore.requireCommittable(connection);
              writes.requireClaim();
            });
      }
      writes.commit(commit);
      return true;
    }
  }

  /** A row of the progress table, in another PostgreSQL database. */
  final class ProgressRow implements Fence {
    private final ClaimWrites writes;
    private final ProgressStore table;
    private final ProgressStore.Owner owner;
    private final Fences.Lender database;
    private @Nullable String stored;

    ProgressRow(
        ClaimWrites writes,
        ProgressStore table,
        ProgressStore.Owner owner,
        Fences.Lender database) {
      this.writes = writes;
      this.table = table;
      this.owner = owner;
      this.database = database;
    }

    @Override
    public boolean takeOver() {
      ProgressStore.Progress progress =
          database
              .briefly(connection -> table.takeOver(connection, owner))
              .orElseThrow(writes::lost);
      // Only now: a claim confirmed before the token was raised could have been lost in between.
      writes.requireClaim();
      writes.add(progress.outbox());
      stored = progress.checkpoint();
      return progress.done();
    }

    /** Owners from before the run had a progress table left theirs in Muster's database. */
    @Override
    public Optional<String> checkpoint() {
      return Optional.ofNullable(stored).or(writes::checkpoint);
    }

    @Override
    public boolean commit(CommitStore.Commit commit, TaskTransaction transaction) {
      if (commit.checkpoint() == null && !transaction.isOpen()) {
        writes.commit(commit);
        return true;
      }
      transaction.commit(
          connection -> writes.require(table.advance(connection, owner, commit, stored)));
      stored = commit.checkpoint();
      writes.add(commit.added());
      return false;
    }
  }
}
