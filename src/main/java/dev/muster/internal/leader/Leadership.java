package dev.muster.internal.leader;

import dev.muster.internal.member.Events;
import dev.muster.internal.runtime.FailureLog;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.runtime.Wakeups;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.CalendarStore;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.cluster.SchedulerStore;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.ClosingStore;
import dev.muster.internal.store.run.FiringStore;
import dev.muster.internal.store.run.PruneStore;
import dev.muster.internal.store.run.ResultStore;
import dev.muster.internal.store.run.RewindStore;
import dev.muster.internal.store.run.StoppingStore;
import dev.muster.internal.store.run.UnhandledStore;
import dev.muster.internal.store.shared.LockStore;
import dev.muster.internal.store.task.RequeueStore;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the duties whenever this node leads. One that throws is tried again and stops no other. */
public final class Leadership {
  private static final Logger LOG = LoggerFactory.getLogger(Leadership.class);
  private static final Duration PASS = Duration.ofSeconds(1);

  private final NodeSettings settings;
  private final Elector elector;
  private final AgendaStore agendas;
  private final SchedulerStore schedulers;
  private final Map<Duty, FailureLog> duties = new LinkedHashMap<>();
  private final Firing firing;
  private final Loop loop;
  private final Loop pruning;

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
    this.schedulers = new SchedulerStore(control);
    this.loop = new Loop(settings, "duties", wakeups.duties(), this::pass);
    this.pruning =
        new Loop(
            settings,
            "pruning",
            wakeups.pruning(),
            new Pruning(settings, new PruneStore(pooled), new LockStore(pooled), elector::term)
                ::step);
    ResultStore results = new ResultStore(control);
    add("rewinding", new Rewinding(new RewindStore(control)));
    add("requeuing", new Requeuing(new RequeueStore(control), events));
    add("adopting definitions", new Adopting(new JobStore(control)));
    add("finding unhandled tasks", new FailingUnhandled(settings, new UnhandledStore(control)));
    // Closing comes before firing, so that a run that has ended is not taken for an overlap.
    add(
        "closing runs",
        new Closing(new StoppingStore(control), new ClosingStore(control), results, events));
    this.firing = new Firing(new FiringStore(control), results, events);
    add("firing", firing);
    add("checking calendars", new CalendarWatch(new CalendarStore(control)));
  }

  public void start() {
    loop.start();
    pruning.start();
  }

  public void stop() {
    pruning.stop();
    loop.stop();
  }

  public boolean isLeader() {
    return elector.term() != 0;
  }

  /** Wakes the leader, here or elsewhere. */
  public void wakeLeader() {
    if (isLeader()) {
      loop.wake();
    } else {
      schedulers.wakeLeader();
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
    AgendaStore.Agenda agenda = agendas.read(firing.aside());
    Duration next = Collections.min(List.of(PASS, settings.heartbeat(), agenda.quiet()));
    for (Map.Entry<Duty, FailureLog> duty : duties.entrySet()) {
      try {
        next = Collections.min(List.of(next, duty.getKey().perform(term, agenda)));
        duty.getValue().over();
      } catch (RuntimeException e) {
        duty.getValue().report(e);
      }
    }
    return next.minusNanos(System.nanoTime() - start);
  }
}
