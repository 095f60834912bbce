package dev.muster.internal.leader;

import dev.muster.internal.member.Events;
import dev.muster.internal.member.Lease;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.runtime.Wakeups;
import dev.muster.internal.store.cluster.MemberStore;
import dev.muster.internal.store.cluster.SchedulerStore;
import dev.muster.internal.text.Texts;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows this node's leadership from heartbeat to heartbeat, and calls an election when one is
 * due.
 */
public final class Elector {
  private static final Logger LOG = LoggerFactory.getLogger(Elector.class);

  private final NodeSettings settings;
  private final Lease lease;
  private final SchedulerStore schedulers;
  private final Events events;
  private final Wakeups wakeups;
  private volatile long term;

  public Elector(
      NodeSettings settings,
      Lease lease,
      SchedulerStore schedulers,
      Events events,
      Wakeups wakeups) {
    this.settings = settings;
    this.lease = lease;
    this.schedulers = schedulers;
    this.events = events;
    this.wakeups = wakeups;
  }

  /** This node's term, or 0 if it does not lead. */
  long term() {
    if (term != 0 && !lease.isHeld()) {
      change(0);
    }
    return term;
  }

  /** After each heartbeat. */
  public void pulse(MemberStore.Pulse pulse) {
    change(pulse.term());
    if (pulse.electionDue()) {
      SchedulerStore.Election election = schedulers.elect(lease.memberId());
      election
          .dead()
          .forEach(
              name ->
                  LOG.warn(
                      "Node {} of scheduler {} is dead",
                      Texts.quote(name),
                      Texts.quote(settings.scheduler())));
      if (election.term() != 0) {
        change(election.term());
      } else if (!election.dead().isEmpty()) {
        wakeAll();
      }
    }
  }

  /** Called once the node has left. */
  public void resigned() {
    change(0);
  }

  private synchronized void change(long next) {
    long former = term;
    if (former == next) {
      return;
    }
    term = next;
    if (former != 0) {
      LOG.info(
          "Node {} no longer leads scheduler {}",
          Texts.quote(settings.name()),
          Texts.quote(settings.scheduler()));
      events.leader(former, false);
    }
    if (next != 0) {
      LOG.info(
          "Node {} leads scheduler {} in term {}",
          Texts.quote(settings.name()),
          Texts.quote(settings.scheduler()),
          next);
      events.leader(next, true);
      wakeAll();
    }
  }

  /** A node that hears no notifications must look for work too. */
  private void wakeAll() {
    wakeups.duties().raise();
    wakeups.pruning().raise();
    wakeups.runsChanged();
  }
}
