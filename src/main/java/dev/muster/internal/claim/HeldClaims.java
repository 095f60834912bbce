package dev.muster.internal.claim;

import dev.muster.internal.runtime.Signal;
import java.util.Collection;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/** The claims whose outcome has not been written yet. */
public final class HeldClaims {
  private final Set<Claim> claims = ConcurrentHashMap.newKeySet();
  private final Queue<Claim> released = new ConcurrentLinkedQueue<>();
  private final Signal onRelease;

  public HeldClaims(Signal onRelease) {
    this.onRelease = onRelease;
  }

  void add(Claim claim) {
    claims.add(claim);
  }

  public void release(Collection<Claim> ended) {
    ended.stream().filter(claims::remove).forEach(released::add);
    onRelease.raise();
  }

  /** A live view. */
  public Set<Claim> all() {
    return claims;
  }

  void takeReleased(Consumer<Claim> reader) {
    for (Claim claim = released.poll(); claim != null; claim = released.poll()) {
      reader.accept(claim);
    }
  }
}
