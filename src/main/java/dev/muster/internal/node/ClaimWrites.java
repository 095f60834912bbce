package dev.muster.internal.node;

import dev.muster.internal.store.ClaimStore;
import dev.muster.internal.store.CommitStore;
import dev.muster.internal.store.NewTask;
import dev.muster.internal.store.Sql;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One claim's statements on Muster's database. If one fails or is refused, the claim is lost for
 * good: the handler can neither be blamed nor go on, even if it catches the exception.
 */
final class ClaimWrites {
  private final Claim claim;
  private final Sql control;
  private final CommitStore commits;
  private @Nullable ClaimLostException loss;

  ClaimWrites(Sql control, Claim claim) {
    this.claim = claim;
    this.control = control;
    this.commits = new CommitStore(control);
  }

  <T> T guarded(Supplier<T> statement) {
    try {
      return statement.get();
    } catch (MusterException e) {
      throw lose(e);
    }
  }

  Optional<String> checkpoint() {
    return claim.key().token() == 1
        ? Optional.empty()
        : guarded(() -> commits.checkpoint(claim.key()));
  }

  void commit(CommitStore.Commit commit) {
    require(guarded(() -> commits.write(commit)));
  }

  /**
   * As a task transaction's last write, and with its COMMIT if nothing else has to precede that.
   */
  void commitWithin(Connection transaction, CommitStore.Commit commit, boolean andCommit) {
    require(
        andCommit
            ? commits.commitWithin(transaction, commit)
            : commits.writeWithin(transaction, commit));
  }

  void add(List<NewTask> tasks) {
    require(guarded(() -> commits.add(claim.key(), tasks)));
  }

  void forgetLosses() {
    guarded(
        () -> {
          commits.forgetLosses(claim.key());
          return true;
        });
  }

  void requireClaim() {
    require(guarded(() -> new ClaimStore(control).holds(claim.key())));
  }

  void require(boolean owner) {
    if (!owner) {
      throw lost();
    }
  }

  @Nullable ClaimLostException loss() {
    return loss;
  }

  ClaimLostException lost() {
    return keep(
        new ClaimLostException(
            "task " + Texts.quote(claim.row().name()) + " no longer belongs to this attempt",
            loss));
  }

  ClaimLostException lose(Exception cause) {
    return cause instanceof ClaimLostException known
        ? keep(known)
        : keep(new ClaimLostException(String.valueOf(cause.getMessage()), cause));
  }

  private ClaimLostException keep(ClaimLostException latest) {
    loss = loss == null ? latest : loss;
    return latest;
  }
}
