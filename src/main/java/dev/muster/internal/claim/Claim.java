package dev.muster.internal.claim;

import dev.muster.event.TaskEvent;
import dev.muster.internal.member.Events;
import dev.muster.internal.member.Lease;
import dev.muster.internal.store.task.ClaimKey;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.Outcome;
import dev.muster.internal.store.task.ReportStore;
import dev.muster.internal.store.task.TaskKind;
import dev.muster.internal.text.Texts;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A task that this node holds, from the claim to the outcome. */
public final class Claim {
  /** How long an interrupted handler gets to return before the node goes on without its thread. */
  public static final Duration PATIENCE = Duration.ofSeconds(2);

  /** Why a handler was interrupted. */
  public enum Interruption {
    TIMEOUT,
    STOP
  }

  private enum Phase {
    QUEUED,
    HANDLING,
    SETTLING,
    ABANDONED
  }

  private final OpenRun run;
  private final ClaimStore.Claimed row;
  private final Lease lease;
  private final long member;
  private final boolean planning;
  private final long claimedAt;
  private final AtomicReference<ReportStore.@Nullable Report> report = new AtomicReference<>();

  private volatile Phase phase = Phase.QUEUED;
  private volatile @Nullable Interruption interruption;
  private volatile long startedAt;
  private volatile long endedAt;
  private long interruptedAt;
  private long excusedNanos;
  private boolean savedWhileRunning;
  private OptionalLong clockStoppedAt = OptionalLong.empty();
  private @Nullable Thread thread;
  private @Nullable Runnable onInterrupt;

  /** The run that its handler is waiting for, or 0. */
  public volatile long awaitedRun;

  /** When the watchdog first saw the run being cancelled; its own to use. */
  public OptionalLong cancelledAt = OptionalLong.empty();

  /** What the handler has left, to be stored with its success. */
  public volatile @Nullable String result;

  Claim(OpenRun run, ClaimStore.Claimed row, Lease lease, long member, long claimedAt) {
    this.lease = lease;
    this.run = run;
    this.row = row;
    this.member = member;
    this.planning = row.kind() == TaskKind.PLAN && row.database() == null;
    this.claimedAt = claimedAt;
  }

  public OpenRun run() {
    return run;
  }

  public ClaimStore.Claimed row() {
    return row;
  }

  public ClaimKey key() {
    return row.key();
  }

  /** Whether the node is still the member that made the claim, and holds its lease. */
  public boolean isLeased() {
    return lease.isHeld() && lease.memberId() == member;
  }

  /** Whether the handler should return as soon as it can. */
  public boolean shouldStop() {
    return interruption != null || run.isHalted() || !lease.takesWork();
  }

  /** Tells listeners, unless the task is one of Muster's own and all is well. */
  public void announce(Events events, TaskEvent.Type type, Outcome.@Nullable Cause cause) {
    if (events.wanted() && (row.kind() == TaskKind.WORK || cause != null)) {
      events.task(
          type,
          run.job().name(),
          run.id(),
          row.name(),
          type == TaskEvent.Type.STARTED ? Duration.ZERO : runTime(),
          Optional.ofNullable(cause).map(Outcome.Cause::summary));
    }
  }

  /** Whether this is the task that plans the whole run. */
  public boolean plansRun() {
    return planning;
  }

  /** The task's random id: its run's, with its own number mixed in. */
  public UUID taskUuid() {
    UUID ofRun = run.row().uuid();
    return new UUID(
        ofRun.getMostSignificantBits(), ofRun.getLeastSignificantBits() ^ row.key().id());
  }

  public boolean isQueued() {
    return phase == Phase.QUEUED;
  }

  public boolean wasAbandoned() {
    return phase == Phase.ABANDONED;
  }

  public boolean isHandling() {
    return phase == Phase.HANDLING;
  }

  public long nanosSinceClaim(long now) {
    return now - claimedAt;
  }

  public Duration runTime() {
    return Duration.ofNanos((phase == Phase.HANDLING ? System.nanoTime() : endedAt) - startedAt);
  }

  /** The run time that counts towards the task's timeout. */
  public synchronized Duration chargedTime() {
    return Duration.ofNanos(clockStoppedAt.orElse(System.nanoTime()) - startedAt - excusedNanos);
  }

  public synchronized void stopClock() {
    clockStoppedAt = OptionalLong.of(System.nanoTime());
  }

  public synchronized void startClock() {
    excusedNanos += System.nanoTime() - clockStoppedAt.orElseThrow();
    clockStoppedAt = OptionalLong.empty();
  }

  public @Nullable Interruption interruption() {
    return interruption;
  }

  /** False if the claim was handed back while it waited for a thread. */
  public synchronized boolean start() {
    if (phase != Phase.QUEUED) {
      return false;
    }
    thread = Thread.currentThread();
    startedAt = System.nanoTime();
    phase = Phase.HANDLING;
    return true;
  }

  /** False if it has started. */
  public synchronized boolean withdraw() {
    if (phase != Phase.QUEUED) {
      return false;
    }
    phase = Phase.ABANDONED;
    return true;
  }

  /** The handler has returned, and no interrupt arrives from now on. False if abandoned. */
  public synchronized boolean endHandling() {
    thread = null;
    Thread.interrupted();
    if (phase != Phase.HANDLING) {
      return false;
    }
    endedAt = System.nanoTime();
    phase = Phase.SETTLING;
    return true;
  }

  /** Interrupts the handler, once. */
  public synchronized void interrupt(Interruption why) {
    if (phase == Phase.HANDLING && interruption == null && thread != null) {
      interruption = why;
      interruptedAt = System.nanoTime();
      thread.interrupt();
      if (onInterrupt != null) {
        onInterrupt.run();
      }
    }
  }

  /**
   * Sets what else an interrupt must break off, since a thread inside JDBC does not notice one. It
   * runs again if the claim is abandoned.
   */
  public synchronized void onInterrupt(Runnable action) {
    onInterrupt = action;
  }

  /**
   * True once, when the handler has ignored its interrupt for too long. Its outcome is then the
   * caller's to write.
   */
  public synchronized boolean abandonIfInterruptIgnored() {
    if (phase != Phase.HANDLING
        || interruption == null
        || System.nanoTime() - interruptedAt < PATIENCE.toNanos()) {
      return false;
    }
    endedAt = System.nanoTime();
    phase = Phase.ABANDONED;
    if (onInterrupt != null) {
      onInterrupt.run();
    }
    return true;
  }

  public void report(long done, long total, long changed) {
    report.set(new ReportStore.Report(key(), done, total, changed));
  }

  /** Counts as a sign of progress, without changing a figure. */
  public void touch() {
    report.compareAndSet(null, new ReportStore.Report(key(), -1, -1, -1));
  }

  /** The report that has not been saved yet, for a save while the handler may still be running. */
  public synchronized ReportStore.@Nullable Report takeRunningReport() {
    ReportStore.Report latest = phase == Phase.HANDLING ? takeReport() : null;
    savedWhileRunning |= latest != null;
    return latest;
  }

  /** Once the handler has returned: whether its last report is its first to be saved. */
  public synchronized boolean hasOnlyOneReport() {
    return !savedWhileRunning;
  }

  public ReportStore.@Nullable Report peekReport() {
    return report.get();
  }

  /** The report that has not been saved yet. */
  public ReportStore.@Nullable Report takeReport() {
    return report.get() == null ? null : report.getAndSet(null);
  }

  @Override
  public String toString() {
    return "task " + Texts.quote(row.name()) + " of job " + Texts.quote(run.job().name());
  }
}
