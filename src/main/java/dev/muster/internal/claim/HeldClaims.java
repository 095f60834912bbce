package dev.muster.internal.claim;

import dev.muster.internal.runtime.Signal;
import dev.muster.internal.store.task.ClaimStore;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;

/** The claims whose outcome has not been written yet. */
public final class HeldClaims {
  private final Set<Claim> claims = ConcurrentHashMap.newKeySet();
  private final Set<Claim> plans = ConcurrentHashMap.newKeySet();
  private final Queue<Claim> released = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean dropped = new AtomicBoolean();
  private final Signal onRelease;

  public HeldClaims(Signal onRelease) {
    this.onRelease = onRelease;
  }

  void add(Claim claim) {
    claims.add(claim);
    if (claim.plansRun()) {
      plans.add(claim);
    }
  }

  public void release(Collection<Claim> ended) {
    ended.stream().filter(Claim::plansRun).forEach(plans::remove);
    ended.stream().filter(claims::remove).forEach(released::add);
    onRelease.raise();
  }

  /** Those that plan a run, as a live view. */
  public Set<Claim> plans() {
    return plans;
  }

  /** A live view. */
  public Set<Claim> all() {
    return claims;
  }

  /** The claims released since the last call, by run. */
  Map<OpenRun, List<ClaimStore.Claimed>> takeReleased() {
    Map<OpenRun, List<ClaimStore.Claimed>> byRun = new HashMap<>();
    for (Claim claim = released.poll(); claim != null; claim = released.poll()) {
      byRun.computeIfAbsent(claim.run(), run -> new ArrayList<>()).add(claim.row());
    }
    return byRun;
  }

  /** Lets go of a claim whose outcome cannot be written, so that it is handed back. */
  public void drop(Claim claim) {
    release(List.of(claim));
    dropped.set(true);
  }

  boolean takeDropped() {
    return dropped.getAndSet(false);
  }
}
