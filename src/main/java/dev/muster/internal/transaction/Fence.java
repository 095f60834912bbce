package dev.muster.internal.transaction;

import dev.muster.internal.store.task.BackendStore;
import dev.muster.internal.store.task.ClaimKey;
import dev.muster.internal.store.task.Commit;
import dev.muster.internal.store.task.CommitStore;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What keeps a task's former owners from committing, and holds its checkpoint. A task transaction
 * is exactly-once because its last write is to the fence, and is refused unless the claim is
 * current.
 */
sealed interface Fence {
  Ownership ownership();

  /**
   * Shuts earlier owners out, if the claim has not. True if one of them committed the whole task,
   * and then died.
   */
  default boolean takeOver() {
    return false;
  }

  /** What the earlier owners committed last. */
  default Optional<String> checkpoint(ClaimKey key) {
    return key.token() == 1 ? Optional.empty() : ownership().stores().commits().checkpoint(key);
  }

  /**
   * Commits, together with the task transaction if one is open. False if Muster's database has yet
   * to hear of it.
   */
  boolean commit(Commit commit, TaskTransaction transaction);

  /** The task's own row, for a transaction on Muster's database. */
  record TaskRow(Ownership ownership) implements Fence {
    @Override
    public boolean commit(Commit commit, TaskTransaction transaction) {
      CommitStore store = ownership.stores().commits();
      if (transaction.open()) {
        transaction.commit(
            connection ->
                ownership.require(
                    transaction.isPlain()
                        ? store.commitWithin(connection, commit)
                        : store.writeWithin(connection, commit)));
      } else {
        ownership.require(store.write(commit));
      }
      return true;
    }
  }

  /**
   * No fence in the task's database, as for a task that has opened no transaction. If one is open
   * it commits first, and a crash just then repeats its work.
   */
  record None(Ownership ownership) implements Fence {
    @Override
    public boolean commit(Commit commit, TaskTransaction transaction) {
      if (transaction.open()) {
        transaction.commit(
            connection -> {
              BackendStore.requireCommittable(connection);
              ownership.verify();
            });
      }
      ownership.require(ownership.stores().commits().write(commit));
      return true;
    }
  }

  /** A row of the progress table, in another PostgreSQL database. */
  final class ProgressRow implements Fence {
    private final Ownership ownership;
    private final ClaimKey key;
    private final ProgressTable table;
    private final ProgressTable.Owner owner;
    private final Fences.Lender database;
    private @Nullable String stored;

    ProgressRow(
        Ownership ownership,
        ClaimKey key,
        ProgressTable table,
        ProgressTable.Owner owner,
        Fences.Lender database) {
      this.ownership = ownership;
      this.key = key;
      this.table = table;
      this.owner = owner;
      this.database = database;
    }

    @Override
    public Ownership ownership() {
      return ownership;
    }

    @Override
    public boolean takeOver() {
      ProgressTable.Committed earlier =
          database
              .briefly(connection -> table.takeOver(connection, owner))
              .orElseThrow(ownership::lost);
      // Only now: a claim confirmed before the token was raised could have been lost in between.
      ownership.verify();
      ownership.require(ownership.stores().commits().add(key, earlier.outbox()));
      stored = earlier.checkpoint();
      return earlier.done();
    }

    /** Owners from before the run had a progress table left theirs in Muster's database. */
    @Override
    public Optional<String> checkpoint(ClaimKey key) {
      return Optional.ofNullable(stored).or(() -> Fence.super.checkpoint(key));
    }

    @Override
    public boolean commit(Commit commit, TaskTransaction transaction) {
      // A later owner that finds the task done takes this over, so an earlier one's must not stay.
      if (commit instanceof Commit.Completion done && (done.result() != null || key.token() > 1)) {
        ownership.require(ownership.stores().results().stage(key, done.result()));
      }
      transaction.commit(
          connection -> ownership.require(table.advance(connection, owner, commit, stored)));
      stored = commit instanceof Commit.Checkpoint checkpoint ? checkpoint.value() : stored;
      ownership.require(ownership.stores().commits().add(key, commit.added()));
      return false;
    }
  }
}
