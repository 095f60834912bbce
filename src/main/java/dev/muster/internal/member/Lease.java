package dev.muster.internal.member;

import dev.muster.internal.runtime.NodeSettings;

/** A node's standing as a member. The heartbeat keeps it, and every other part reads it. */
public final class Lease {
  volatile long memberId;
  volatile long renewedAt;
  volatile boolean direct;
  volatile boolean draining;
  volatile boolean started;
  private volatile boolean closing;
  private final long validNanos;

  public Lease(NodeSettings settings) {
    this.validNanos = settings.lease().minus(settings.heartbeat()).toNanos();
  }

  /** This incarnation's id, or 0 between being declared dead and rejoining. */
  public long memberId() {
    return memberId;
  }

  /** False from a heartbeat before it would end, so that handlers stop before others take over. */
  public boolean isHeld() {
    return memberId != 0 && System.nanoTime() - renewedAt < validNanos;
  }

  /** Whether the node may claim tasks and go on with those that it has. */
  public boolean takesWork() {
    return !closing && !draining && isHeld();
  }

  /** Whether notifications arrive. They do not through a pooler. */
  public boolean hearsHints() {
    return direct;
  }

  /** Whether the node has started, as opposed to having joined for calls to {@code run}. */
  public boolean takesEveryRun() {
    return started;
  }

  /** From now on the node takes no work. */
  public void beginClosing() {
    closing = true;
  }
}
