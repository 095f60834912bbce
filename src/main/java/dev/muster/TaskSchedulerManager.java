package dev.muster;

import dev.muster.admin.Admin;
import dev.muster.admin.TriggerRequest;
import dev.muster.internal.alert.AlertWatch;
import dev.muster.internal.migration.SchemaCheck;
import dev.muster.internal.runtime.Callbacks;
import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.run.StoredRun;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * One node of a scheduler. It is a member of the cluster from {@link #start} until {@link #close},
 * or for as long as a call to {@code run} lasts. Safe to use from several threads.
 */
public final class TaskSchedulerManager implements AutoCloseable {
  private final NodeSettings settings;
  private final Sql sql;
  private final Admin admin;
  private final Locks locks;
  private final Optional<AlertWatch> watch;
  private final ReentrantLock lifecycle = new ReentrantLock();
  private volatile @Nullable Node node;
  private volatile boolean started;
  private volatile boolean closed;
  private int callers;

  TaskSchedulerManager(
      NodeSettings settings, PostgresDistributeFeature distribute, Optional<Alerts> alerts) {
    this.settings = settings;
    this.watch = alerts.map(given -> given.watch(settings, distribute));
    this.locks = distribute.locks();
    this.sql = distribute.sql().forScheduler(settings.scheduler());
    this.admin = distribute.admin(settings.scheduler());
  }

  /**
   * Starts a node of the scheduler with that name. Nodes with the same name and schema form a
   * cluster.
   */
  public static ManagerBuilder builder(String scheduler, PostgresDistributeFeature distribute) {
    return new ManagerBuilder(scheduler, distribute);
  }

  /**
   * Joins the cluster and stays until {@link #close}, firing schedules and keeping the JVM alive.
   */
  public void start() {
    Node joined = enter();
    try {
      joined.serveAll();
      watch.ifPresent(AlertWatch::start);
      started = true;
    } finally {
      exit();
    }
  }

  /**
   * Joins the default job's open run, or else starts one, and works until the whole cluster has
   * finished it. The default job is named after the scheduler, and has a task for each {@code
   * addTaskHandler}.
   */
  public RunResult run() {
    return run(settings.scheduler());
  }

  /**
   * Starts or joins the default job's run for that firing, or returns its result if it is over. If
   * an earlier run was left open, this node finishes that first. A firing is taken to the second.
   * If the job has a schedule, a firing that is over ten minutes away is refused.
   */
  public RunResult run(Instant firing) {
    return run(settings.scheduler(), firing);
  }

  /** As {@link #run()}, for a named job. */
  public RunResult run(String job) {
    return work(definition(job), null);
  }

  /** As {@link #run(Instant)}, for a named job. */
  public RunResult run(String job, Instant firing) {
    return work(definition(job), Checks.instant("firing", firing).truncatedTo(ChronoUnit.SECONDS));
  }

  /**
   * Asks for a new run, which waits its turn if it may not overlap. Any started node that has the
   * job runs it.
   */
  public Run trigger(String job) {
    return trigger(TriggerRequest.of(job));
  }

  /** As {@link #trigger(String)}, with parameters, a time or an idempotency key. */
  public Run trigger(TriggerRequest request) {
    JobDefinition known = settings.jobs().get(Checks.given("trigger", request).job());
    if (!started) {
      SchemaCheck.verify(sql);
      if (known != null) {
        new JobStore(sql).define(known);
      }
    }
    Run run = admin.trigger(request);
    Node member = node;
    if (member != null) {
      member.refresh();
    }
    return run;
  }

  /** Reads and steers this node's scheduler. */
  public Admin admin() {
    return admin;
  }

  /** This node's name. */
  public String nodeName() {
    return settings.name();
  }

  /**
   * Whether this node leads now. Another may by the time you act on it; for exclusion, take a lock.
   */
  public boolean isLeader() {
    Node member = node;
    return member != null && member.isLeader();
  }

  /**
   * Leaves the cluster. Handlers are told to stop and given the grace period, then interrupted;
   * what they have not finished goes back to the queue at no cost in attempts. Called from one of
   * this node's own handlers, task sources, {@code onFinish} steps or listeners, it begins all that
   * and returns at once.
   */
  @Override
  public void close() {
    closed = true;
    if (Callbacks.isInside(settings)) {
      // Leaving waits for this very thread.
      Thread closer = settings.threads("close").newThread(this::close);
      closer.setDaemon(false);
      closer.start();
      return;
    }
    lifecycle.lock();
    try {
      watch.ifPresent(AlertWatch::stop);
      leave();
    } finally {
      lifecycle.unlock();
    }
  }

  private RunResult work(JobDefinition job, @Nullable Instant firing) {
    if (job.job().keepFinished().isPresent()) {
      throw new IllegalArgumentException(
          "job "
              + Texts.quote(job.job().name())
              + " is a queue, which never ends; call start() to work on it");
    }
    Node joined = enter();
    try {
      var run =
          new StoredRun(sql, settings.scheduler(), joined.open(job, firing), job.job().name());
      return joined
          .workingFor(run.id(), () -> run.awaitUnless(() -> closed))
          .orElseThrow(
              () ->
                  new MusterException(
                      "this manager was closed before "
                          + run
                          + " ended; other nodes, or a later call, will finish it"));
    } finally {
      exit();
    }
  }

  private Node enter() {
    requireOpen(); // a handler must not wait for the lock of a close that is waiting for it
    lifecycle.lock();
    try {
      requireOpen();
      Node member = node;
      if (member == null) {
        member = new Node(settings, sql, locks);
        member.start();
        node = member;
      }
      callers++;
      return member;
    } finally {
      lifecycle.unlock();
    }
  }

  private void exit() {
    lifecycle.lock();
    try {
      if (--callers == 0 && !started) {
        leave();
      }
    } finally {
      lifecycle.unlock();
    }
  }

  private void leave() {
    Node member = node;
    node = null;
    if (member != null) {
      member.stop();
    }
  }

  private JobDefinition definition(String job) {
    String name = Checks.name("job name", job);
    JobDefinition definition = settings.jobs().get(name);
    if (definition == null) {
      throw new IllegalArgumentException(
          "this node has no job %s; add it with %s, or name one of %s"
              .formatted(
                  Texts.quote(name),
                  name.equals(settings.scheduler()) ? "addTaskHandler" : "addJob",
                  settings.jobs().keySet().stream().sorted().limit(20).toList()));
    }
    return definition;
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("this manager is closed; build a new one");
    }
  }
}
