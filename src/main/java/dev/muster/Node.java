package dev.muster;

import dev.muster.internal.execute.Engine;
import dev.muster.internal.leader.Elector;
import dev.muster.internal.leader.Leadership;
import dev.muster.internal.member.Events;
import dev.muster.internal.member.Lease;
import dev.muster.internal.member.Membership;
import dev.muster.internal.migration.SchemaCheck;
import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.runtime.Wakeups;
import dev.muster.internal.runtime.WorkflowSource;
import dev.muster.internal.sql.KeptConnection;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.SchedulerStore;
import dev.muster.internal.store.run.RunStore;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Texts;
import dev.muster.internal.transaction.PoolBudget;
import dev.muster.job.MusterException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A manager's stay in the cluster: its parts in the order that they start, and stop in reverse. */
final class Node {
  /** A first look at a large run under an old snapshot must fit, however short the lease. */
  private static final Duration SHORTEST_CONTROL_TIMEOUT = Duration.ofSeconds(10);

  /** How far ahead of the database's clock a caller's may be when it names a scheduled firing. */
  private static final Duration CLOCK_SLACK = Duration.ofMinutes(10);

  private final NodeSettings settings;
  private final PoolBudget budget;
  private final Locks locks;
  private final KeptConnection heartbeatConnection;
  private final KeptConnection controlConnection;
  private final Sql control;
  private final Events events;
  private final Membership membership;
  private final Wakeups wakeups = new Wakeups();
  private final Elector elector;
  private final Leadership leadership;
  private final Engine engine;
  private final ArrayDeque<Runnable> stops = new ArrayDeque<>();

  Node(NodeSettings settings, Sql pooled, Locks locks) {
    this.locks = locks;
    this.settings = settings;
    this.budget = PoolBudget.of(pooled.dataSource());
    // Short enough that a connection which has gone silent is replaced within the lease.
    Duration heartbeatTimeout =
        Collections.max(List.of(settings.lease().dividedBy(3), Duration.ofSeconds(1)));
    this.heartbeatConnection = new KeptConnection(pooled.dataSource(), heartbeatTimeout);
    this.controlConnection =
        new KeptConnection(
            pooled.dataSource(),
            Collections.max(List.of(settings.lease(), SHORTEST_CONTROL_TIMEOUT)));
    this.control = pooled.on(controlConnection);
    this.events = new Events(settings);
    var lease = new Lease(settings);
    this.elector =
        new Elector(
            settings, lease, new SchedulerStore(pooled.on(heartbeatConnection)), events, wakeups);
    this.leadership = new Leadership(settings, elector, pooled, control, events, wakeups);
    this.engine =
        new Engine(settings, lease, pooled, control, events, wakeups, leadership::pointOut);
    this.membership =
        new Membership(
            settings,
            lease,
            heartbeatConnection,
            control,
            events,
            wakeups,
            elector::pulse,
            engine::load);
  }

  void start() {
    try {
      start(budget::addNode, budget::removeNode);
      start(() -> SchemaCheck.verify(control), controlConnection::close);
      start(heartbeatConnection::generation, heartbeatConnection::close);
      var kept = new Locks.Kept(control, control.on(heartbeatConnection));
      start(() -> locks.renewOn(kept), () -> locks.stopRenewingOn(kept));
      start(events::start, events::stop);
      start(membership::join, this::leave);
      start(leadership::start, leadership::stop);
      start(engine::start, engine::stop);
    } catch (RuntimeException | Error e) {
      stop();
      controlConnection.close();
      throw e;
    }
  }

  void stop() {
    while (!stops.isEmpty()) {
      stops.pop().run();
    }
  }

  /** Takes every job's runs from now on, and lets their schedules fire. */
  void serveAll() {
    membership.offer(settings.jobs().values(), true);
    wakeups.runsChanged();
  }

  /** Opens or finds the job's run, or that firing's, and says that this node handles the job. */
  long open(JobDefinition job, @Nullable Instant firing) {
    RunStore runs = new RunStore(control);
    String name = job.job().name();
    Optional<Instant> now =
        firing == null ? Optional.empty() : runs.tooEarly(job.job(), firing, CLOCK_SLACK);
    if (now.isPresent()) {
      throw new MusterException(
          "the firing %s of job %s is more than %s ahead of the database's clock, which reads %s, and running it now would use it up; pass a firing that is due, or trigger the job for an extra run"
              .formatted(
                  firing,
                  Texts.quote(name),
                  Texts.duration(CLOCK_SLACK),
                  now.get().truncatedTo(ChronoUnit.SECONDS)));
    }
    membership.offer(
        Stream.concat(
                Stream.of(job),
                WorkflowSource.stepsOf(job.job()).stream()
                    .map(step -> new JobDefinition(step, List.of())))
            .toList(),
        false);
    return firing == null
        ? runs.open(name)
        : runs.open(name, firing)
            .orElseThrow(
                () ->
                    new MusterException(
                        "the firing %s of job %s is no newer than one that has been pruned, so it may have run already; %s"
                            .formatted(
                                firing,
                                Texts.quote(name),
                                ErrorCode.FIRING_PRUNED.advise(
                                    "trigger the job to run it regardless"))));
  }

  <T> T workingFor(long run, Supplier<T> call) {
    return engine.claimer().workingFor(run, call);
  }

  void refresh() {
    wakeups.runsChanged();
  }

  boolean isLeader() {
    return leadership.isLeader();
  }

  private void start(Runnable start, Runnable stop) {
    start.run();
    stops.push(stop);
  }

  private void leave() {
    membership.leave(control);
    elector.resigned();
  }
}
