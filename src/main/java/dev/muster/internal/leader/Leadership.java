package dev.muster.internal.leader;

import dev.muster.internal.member.Events;
import dev.muster.internal.runtime.FailureLog;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.runtime.Wakeups;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.CalendarStore;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.cluster.RequestStore;
import dev.muster.internal.store.flow.FlowStore;
import dev.muster.internal.store.flow.GateStore;
import dev.muster.internal.store.queue.FinishedTaskStore;
import dev.muster.internal.store.queue.KeyFiringStore;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.ClosingStore;
import dev.muster.internal.store.run.FiringStore;
import dev.muster.internal.store.run.PruneStore;
import dev.muster.internal.store.run.ResultStore;
import dev.muster.internal.store.run.RewindStore;
import dev.muster.internal.store.run.RunControlStore;
import dev.muster.internal.store.run.StoppingStore;
import dev.muster.internal.store.run.TallyStore;
import dev.muster.internal.store.run.UnhandledStore;
import dev.muster.internal.store.shared.LockStore;
import dev.muster.internal.store.task.RequeueStore;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the duties whenever this node leads. One that throws is tried again and stops no other. */
public final class Leadership {
  private static final Logger LOG = LoggerFactory.getLogger(Leadership.class);
  private static final Duration PASS = Duration.ofSeconds(1);

  /** How often the leader reads every open run, in case a row was changed with triggers off. */
  private static final Duration REREAD = Duration.ofMinutes(10);

  private final NodeSettings settings;
  private final Elector elector;
  private final AgendaStore agendas;
  private final ClosingStore closings;
  private final Queue<Long> pointedOut = new ConcurrentLinkedQueue<>();
  private final Map<Duty, FailureLog> duties = new LinkedHashMap<>();
  private final Firing firing;
  private final KeyFiring keyFiring;
  private final Loop loop;
  private final Loop pruning;
  private final Loop queuePruning;
  private volatile Set<Long> queues = Set.of();

  // The duties' thread's own.
  private RunWatch runs = new RunWatch();
  private AgendaStore.@Nullable Agenda last;
  private long watchedTerm;
  private long watchedSince;

  public Leadership(
      NodeSettings settings,
      Elector elector,
      Sql pooled,
      Sql control,
      Events events,
      Wakeups wakeups) {
    this.settings = settings;
    this.elector = elector;
    this.agendas = new AgendaStore(control);
    this.closings = new ClosingStore(control);
    this.loop = new Loop(settings, "duties", wakeups.duties(), this::pass);
    this.pruning =
        new Loop(
            settings,
            "pruning",
            wakeups.pruning(),
            new Pruning(settings, new PruneStore(pooled), new LockStore(pooled), elector::term)
                ::step);
    this.queuePruning =
        new Loop(
            settings,
            "queue-pruning",
            new QueuePruning(new FinishedTaskStore(pooled), () -> isLeader() ? queues : Set.of())
                ::step);
    ResultStore results = new ResultStore(control);
    add("rewinding", new Rewinding(new RewindStore(control)));
    add("requeuing", new Requeuing(new RequeueStore(control), events));
    add("adopting definitions", new Adopting(new JobStore(control)));
    add("finding unhandled tasks", new FailingUnhandled(settings, new UnhandledStore(control)));
    add(
        "following requests",
        new Requests(
            new RequestStore(control), new JobStore(control), new RunControlStore(control)));
    add("cancelling tasks", new Cancelling(new StoppingStore(control)));
    Gating gating = new Gating(new GateStore(control));
    add("moving workflows on", new Stepping(new FlowStore(control), gating));
    add("releasing held tasks", gating);
    // Closing comes before firing, so that a run that has ended is not taken for an overlap.
    add(
        "closing runs",
        new Closing(
            new TallyStore(control),
            new StoppingStore(control),
            closings,
            results,
            events,
            run -> control.closures().closed(settings.scheduler(), run)));
    this.firing = new Firing(new FiringStore(control), results, events);
    add("firing", firing);
    this.keyFiring = new KeyFiring(new KeyFiringStore(control));
    add("firing keys' schedules", keyFiring);
    add("checking calendars", new CalendarWatch(new CalendarStore(control)));
  }

  public void start() {
    loop.start();
    pruning.start();
    queuePruning.start();
  }

  public void stop() {
    queuePruning.stop();
    pruning.stop();
    loop.stop();
  }

  public boolean isLeader() {
    return elector.term() != 0;
  }

  /** Tells the leader, here or elsewhere, that the runs may have ended. */
  public void pointOut(List<Long> ended) {
    if (isLeader()) {
      pointedOut.addAll(ended);
      loop.wake();
    } else {
      closings.pointOut(ended);
    }
  }

  private void add(String name, Duty duty) {
    duties.put(duty, new FailureLog(LOG, "The leader's duty of " + name));
  }

  private Duration pass() {
    long term = elector.term();
    if (term == 0) {
      return Loop.UNTIL_WOKEN;
    }
    long start = System.nanoTime();
    AgendaStore.Agenda agenda = read(term);
    Duration next = Collections.min(List.of(PASS, settings.heartbeat(), agenda.quiet()));
    for (Map.Entry<Duty, FailureLog> duty : duties.entrySet()) {
      try {
        next = Collections.min(List.of(next, duty.getKey().perform(term, agenda, runs)));
        duty.getValue().over();
      } catch (RuntimeException e) {
        duty.getValue().report(e);
      }
    }
    return Collections.min(List.of(next, runs.quiet())).minusNanos(System.nanoTime() - start);
  }

  private AgendaStore.Agenda read(long term) {
    // After a failed read the server may be another, with other transaction ids.
    AgendaStore.Agenda since =
        term == watchedTerm && System.nanoTime() - watchedSince < REREAD.toNanos() ? last : null;
    last = null;
    List<Long> ended = Stream.generate(pointedOut::poll).takeWhile(Objects::nonNull).toList();
    AgendaStore.Agenda agenda = agendas.read(since, firing.aside(), keyFiring.dueSoon());
    if (since == null) {
      runs = new RunWatch();
      keyFiring.forget();
      watchedTerm = term;
      watchedSince = System.nanoTime();
    }
    last = agenda;
    runs.update(agenda);
    queues = runs.queues();
    ended.forEach(runs::attend);
    return agenda;
  }
}
