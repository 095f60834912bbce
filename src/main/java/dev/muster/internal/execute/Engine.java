package dev.muster.internal.execute;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.claim.ClaimOrder;
import dev.muster.internal.claim.Claimer;
import dev.muster.internal.claim.HeldClaims;
import dev.muster.internal.claim.ThreadTurns;
import dev.muster.internal.member.Events;
import dev.muster.internal.member.Lease;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.runtime.Waits;
import dev.muster.internal.runtime.Wakeups;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.run.ResultStore;
import dev.muster.internal.store.task.FenceStore;
import dev.muster.internal.store.task.LogStore;
import dev.muster.internal.store.task.ReportStore;
import dev.muster.internal.text.Texts;
import dev.muster.internal.transaction.Fences;
import dev.muster.internal.transaction.ProgressTablePruner;
import dev.muster.internal.transaction.Transactor;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The parts of a node that claim, run and complete tasks. */
public final class Engine {
  private static final Logger LOG = LoggerFactory.getLogger(Engine.class);
  private static final Duration LAST_WRITES = Duration.ofSeconds(2);

  private static final int PLANNING_THREADS = 32;

  private final NodeSettings settings;
  private final Lease lease;
  private final HeldClaims held;
  private final Workers workers;
  private final Workers planners;
  private final Completer completer;
  private final Dispatcher dispatcher;
  private final Claimer claimer;
  private final TaskLogs logs;
  private final Loop claiming;
  private final List<Loop> upkeep;

  /** Builds the parts from the end of a task's path back to its start. */
  public Engine(
      NodeSettings settings,
      Lease lease,
      Sql pooled,
      Sql control,
      Events events,
      Wakeups wakeups,
      Consumer<List<Long>> onEnded) {
    this.settings = settings;
    this.lease = lease;
    held = new HeldClaims(wakeups.claims());
    workers =
        new Workers(
            settings.threads(),
            Objects.requireNonNullElse(settings.threadFactory(), settings.threads("task")));
    planners = new Workers(PLANNING_THREADS, settings.threads("plan"));
    completer = new Completer(settings, control, held, events, wakeups);
    var order = new ClaimOrder(settings.jobs(), settings.threads());
    var reporter = new Reporter(new ReportStore(control), held);
    logs = new TaskLogs(new LogStore(control));
    var transactor = new Transactor(settings, control, pooled, new Fences(control));
    var attempts =
        new Attempts(
            settings,
            transactor,
            new ThreadTurns(order, workers::free),
            reporter,
            logs,
            new ResultStore(control));
    dispatcher =
        new Dispatcher(
            workers,
            planners,
            new LentThreads(workers, wakeups.claims()),
            attempts,
            completer,
            held,
            events,
            wakeups.claims());
    claimer = new Claimer(settings, lease, control, wakeups, order, held, dispatcher, onEnded);
    claiming = new Loop(settings, "claims", wakeups.claims(), claimer::step);
    var pruner = new ProgressTablePruner(settings, new FenceStore(control), transactor.fences());
    upkeep =
        List.of(
            new Loop(settings, "watchdog", new Watchdog(held, dispatcher)::step),
            new Loop(settings, "reports", reporter::step),
            new Loop(settings, "logs", logs::step),
            new Loop(settings, "progress-pruning", pruner::step));
  }

  public void start() {
    completer.start();
    upkeep.forEach(Loop::start);
    claiming.start();
  }

  /** How many tasks are running. */
  public int load() {
    return Math.min(workers.occupied(), settings.threads()) + planners.occupied();
  }

  public Claimer claimer() {
    return claimer;
  }

  /**
   * Stops claiming, gives handlers the grace period, interrupts the rest, and writes their
   * outcomes.
   */
  public void stop() {
    lease.beginClosing();
    claiming.stop();
    held.all().forEach(dispatcher::withdraw);
    if (!Waits.until(this::isQuiet, settings.grace())) {
      LOG.warn(
          "Node {} interrupts the tasks that outlasted its grace period of {}",
          Texts.quote(settings.name()),
          Texts.duration(settings.grace()));
      held.all().forEach(claim -> claim.interrupt(Claim.Interruption.STOP));
      Waits.until(this::isQuiet, Claim.PATIENCE.plusMillis(500));
    }
    Waits.until(() -> held.all().isEmpty(), LAST_WRITES);
    upkeep.forEach(Loop::stop);
    logs.saveNow(null);
    completer.stop();
    workers.stop();
    planners.stop();
  }

  private boolean isQuiet() {
    return load() == 0;
  }
}
