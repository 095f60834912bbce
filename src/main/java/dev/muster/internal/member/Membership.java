package dev.muster.internal.member;

import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.runtime.Wakeups;
import dev.muster.internal.sql.Channel;
import dev.muster.internal.sql.KeptConnection;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.cluster.MemberStore;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a node in the cluster: joins, heartbeats and listens on one connection, and rejoins. */
public final class Membership {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);
  private static final Duration ADMISSION_POLL = Duration.ofMillis(100);
  private static final Duration LISTEN_SLICE = Duration.ofMillis(250);

  private final NodeSettings settings;
  private final KeptConnection connection;
  private final Channel channel;
  private final MemberStore members;
  private final JobStore jobs;
  private final Admission admission;
  private final StalledWrites stalledWrites;
  private final Loop loop;
  private final Map<String, JobDefinition> offered = new ConcurrentHashMap<>();
  private final Lease lease;
  private final Wakeups wakeups;
  private final Consumer<MemberStore.Pulse> onPulse;
  private final IntSupplier load;
  private volatile boolean leaving;

  // The heartbeat thread's own.
  private @Nullable Instant joinedAt;
  private long generation;
  private int pid;
  private boolean reconnected;
  private boolean listening;
  private boolean offersDue;
  private boolean outOfContact;
  private long nextBeatAt = System.nanoTime();

  /**
   * Heartbeats go on the kept connection; {@code control} carries the rest.
   *
   * @param onPulse hears each heartbeat's answer, and must not keep its thread long
   * @param load how many tasks the node is running
   */
  public Membership(
      NodeSettings settings,
      Lease lease,
      KeptConnection connection,
      Sql control,
      Events events,
      Wakeups wakeups,
      Consumer<MemberStore.Pulse> onPulse,
      IntSupplier load) {
    this.lease = lease;
    this.wakeups = wakeups;
    this.onPulse = onPulse;
    this.load = load;
    this.settings = settings;
    this.connection = connection;
    this.channel = Channel.of(control.schema(), settings.scheduler());
    this.members = new MemberStore(control.on(connection));
    this.jobs = new JobStore(control);
    this.admission = new Admission(settings, members, events);
    this.stalledWrites = new StalledWrites(settings, control.on(connection));
    this.loop = new Loop(settings, "heartbeat", this::step);
  }

  /** Blocks until the node is a member. */
  public void join() {
    noticeConnection();
    while (!admit()) {
      LockSupport.parkNanos(ADMISSION_POLL.toNanos());
      if (Thread.currentThread().isInterrupted()) {
        throw new MusterException(
            "interrupted while waiting for the name " + Texts.quote(settings.name()));
      }
    }
    offersDue = false;
    loop.startInForeground();
  }

  /** Says that this node handles the jobs, and whether their schedules may fire on its account. */
  public void offer(Collection<JobDefinition> definitions, boolean firing) {
    definitions.forEach(definition -> offered.put(definition.job().name(), definition));
    if (firing) {
      lease.started = true;
    }
    jobs.offer(lease.memberId, definitions, firing);
  }

  /** Hands back what still names this member and removes it. If that fails, its lease runs out. */
  public void leave(Sql control) {
    leaving = true;
    try {
      if (lease.memberId != 0) {
        new MemberStore(control).leave(lease.memberId);
        LOG.info(
            "Node {} left scheduler {}",
            Texts.quote(settings.name()),
            Texts.quote(settings.scheduler()));
      }
    } catch (MusterException e) {
      LOG.warn(
          "Node {} could not sign off, so the others will find it dead: {}",
          Texts.quote(settings.name()),
          e.getMessage());
    }
    lease.memberId = 0;
    loop.stop();
  }

  private Duration step() {
    try {
      return leaving ? Loop.UNTIL_WOKEN : keepUp();
    } catch (MusterException e) {
      nextBeatAt = System.nanoTime();
      if (!outOfContact && !leaving) {
        outOfContact = true;
        LOG.warn(
            "Node {} is out of contact and keeps trying: {}",
            Texts.quote(settings.name()),
            e.getMessage());
      }
      throw e;
    }
  }

  private Duration keepUp() {
    noticeConnection();
    if (lease.memberId == 0 && !admit()) {
      return ADMISSION_POLL;
    }
    if (System.nanoTime() - nextBeatAt >= 0 && !beat()) {
      return Duration.ZERO;
    }
    Duration untilBeat = Duration.ofNanos(Math.max(0, nextBeatAt - System.nanoTime()));
    if (!listening) {
      return untilBeat;
    }
    for (String hint :
        connection.awaitNotifications(Collections.min(List.of(untilBeat, LISTEN_SLICE)))) {
      if (hint.equals(Channel.MEMBERS)) {
        nextBeatAt = System.nanoTime();
      } else if (hint.equals(Channel.WORK)) {
        wakeups.runsChanged();
      } else if (hint.equals(Channel.DUTY)) {
        wakeups.duties().raise();
      }
    }
    return Duration.ZERO;
  }

  private void noticeConnection() {
    long current = connection.generation();
    if (current != generation) {
      pid = connection.driverPid();
      reconnected = generation != 0;
      listening = false;
      generation = current;
    }
  }

  private boolean admit() {
    stalledWrites.endIfDue(); // a predecessor's may be in the way
    long sentAt = System.nanoTime();
    Optional<MemberStore.Incarnation> incarnation =
        admission.attempt(pid, joinedAt, lease.draining);
    if (incarnation.isEmpty()) {
      return false;
    }
    joinedAt = incarnation.get().joinedAt();
    lease.renewedAt = sentAt;
    nextBeatAt = sentAt;
    lease.memberId = incarnation.get().id();
    offersDue = true;
    LOG.info(
        "Node {} joined scheduler {}",
        Texts.quote(settings.name()),
        Texts.quote(settings.scheduler()));
    return true;
  }

  private boolean beat() {
    if (outOfContact) {
      stalledWrites.endIfDue(); // this node's last heartbeat may be one
    }
    long member = lease.memberId;
    long sentAt = System.nanoTime();
    Optional<MemberStore.Pulse> answer =
        members.heartbeat(member, pid, reconnected, load.getAsInt());
    if (answer.isEmpty()) {
      if (!leaving) {
        LOG.warn("Node {} was declared dead, and rejoins", Texts.quote(settings.name()));
        lease.memberId = 0;
      }
      return false;
    }
    MemberStore.Pulse pulse = answer.get();
    boolean missedHints =
        reconnected || offersDue || outOfContact || pulse.draining() != lease.draining;
    lease.renewedAt = sentAt;
    nextBeatAt = sentAt + settings.heartbeat().toNanos();
    reconnected = false;
    lease.draining = pulse.draining();
    lease.direct = pulse.direct();
    if (pulse.term() != 0 || pulse.electionDue()) {
      stalledWrites.endIfDue();
    }
    if (offersDue) {
      jobs.offer(member, List.copyOf(offered.values()), lease.started);
      offersDue = false;
    }
    if (lease.direct && !listening) {
      connection.listen(channel);
      listening = true;
      missedHints = true;
    }
    if (outOfContact) {
      outOfContact = false;
      LOG.info("Node {} is in contact again", Texts.quote(settings.name()));
    }
    onPulse.accept(pulse);
    if (missedHints) {
      wakeups.runsChanged();
      wakeups.duties().raise();
    }
    return true;
  }
}
