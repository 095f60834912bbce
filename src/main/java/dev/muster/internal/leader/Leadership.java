package dev.muster.internal.leader;

import dev.muster.internal.node.Events;
import dev.muster.internal.node.Loop;
import dev.muster.internal.node.Membership;
import dev.muster.internal.node.NodeSettings;
import dev.muster.internal.node.Trouble;
import dev.muster.internal.store.AgendaStore;
import dev.muster.internal.store.Channel;
import dev.muster.internal.store.SchedulerStore;
import dev.muster.internal.store.Sql;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the duties whenever this node leads. One that throws is tried again and stops no other. */
public final class Leadership implements Membership.Observer {
  private static final Logger LOG = LoggerFactory.getLogger(Leadership.class);
  private static final Duration PASS = Duration.ofSeconds(1);

  private final NodeSettings settings;
  private final Elector elector;
  private final AgendaStore agendas;
  private final SchedulerStore schedulers;
  private final Map<Duty, Trouble> duties = new LinkedHashMap<>();
  private final Loop loop;
  private final Loop pruning;
  private volatile Runnable onWork = () -> {};

  public Leadership(
      NodeSettings settings,
      Sql pooled,
      Sql heartbeat,
      Sql control,
      Membership membership,
      Events events) {
    this.settings = settings;
    this.elector = new Elector(settings, membership, heartbeat, events, this::changed);
    this.agendas = new AgendaStore(control);
    this.schedulers = new SchedulerStore(control);
    this.loop = new Loop(settings, "duties", this::pass);
    this.pruning =
        new Loop(settings, "pruning", new Pruning(settings, pooled, elector::term)::step);
    add("rewinding", new Rewinding(control));
    // Closing comes before firing, so that a run that has ended is not taken for an overlap.
    add("requeuing", new Requeuing(control, events));
    add("adopting definitions", new Adopting(control));
    add("finding unhandled tasks", new FailingUnhandled(settings, control));
    add("closing runs", new Closing(control, events));
    add("firing", new Firing(control, events));
    membership.observe(elector);
    membership.observe(this);
  }

  /** Sets what to tell when there may be new work, for a node that hears no notifications. */
  public void onWork(Runnable action) {
    onWork = action;
  }

  public void start() {
    loop.start();
    pruning.start();
  }

  public void stop() {
    pruning.stop();
    loop.stop();
  }

  /** Called once the node has left. */
  public void resigned() {
    elector.change(0);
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

  @Override
  public void hint(String hint) {
    if (hint.equals(Channel.DUTY)) {
      loop.wake();
    }
  }

  private void add(String name, Duty duty) {
    duties.put(duty, new Trouble(LOG, "The leader's duty of " + name));
  }

  private void changed() {
    loop.wake();
    pruning.wake();
    onWork.run();
  }

  private Duration pass() {
    long term = elector.term();
    if (term == 0) {
      return Loop.UNTIL_WOKEN;
    }
    long start = System.nanoTime();
    AgendaStore.Agenda agenda = agendas.read();
    Duration next = Collections.min(List.of(PASS, settings.heartbeat(), agenda.quiet()));
    for (Map.Entry<Duty, Trouble> duty : duties.entrySet()) {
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
