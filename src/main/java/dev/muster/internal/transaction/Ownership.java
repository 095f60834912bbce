package dev.muster.internal.transaction;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.TaskStores;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import org.jspecify.annotations.Nullable;

/**
 * One claim's way to Muster's database. A statement that fails or is refused throws {@link
 * ClaimLostException}, and the claim stays lost even if the handler catches it.
 */
public final class Ownership {
  private final Claim claim;
  private final TaskStores stores;
  private final Sql pooled;
  private @Nullable ClaimLostException loss;

  Ownership(Claim claim, Sql control, Sql pooled) {
    this.claim = claim;
    this.stores = new TaskStores(control.failingWith(this::lose));
    this.pooled = pooled;
  }

  public TaskStores stores() {
    return stores;
  }

  /** For a slow statement, which must not hold up the node's kept connection. */
  public TaskStores pooledStores() {
    return new TaskStores(pooled.failingWith(this::lose));
  }

  /** Takes a fenced write's answer. */
  public void require(boolean owner) {
    if (!owner) {
      throw lost();
    }
  }

  void verify() {
    require(stores.claims().holds(claim.key()));
  }

  @Nullable ClaimLostException loss() {
    return loss;
  }

  ClaimLostException lost() {
    return lose(
        new ClaimLostException(
            "task " + Texts.quote(claim.row().name()) + " no longer belongs to this attempt",
            loss));
  }

  ClaimLostException lose(MusterException cause) {
    ClaimLostException latest =
        cause instanceof ClaimLostException known
            ? known
            : new ClaimLostException(String.valueOf(cause.getMessage()), cause);
    loss = loss == null ? latest : loss;
    return latest;
  }
}
