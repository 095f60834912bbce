package dev.muster.internal.cli.sweep;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.ProgressBar;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Wording;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import dev.muster.job.Task;
import dev.muster.job.TaskHandler;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** This process's share of a recorded sweep: it is a node until the run is over. */
public final class SweepWorker {
  private static final Duration GRACE = Duration.ofSeconds(5);

  private final Session session;
  private final Admin admin;
  private final SweepLedger ledger;
  private final Job job;
  private final SweepLedger.Entry entry;
  private volatile boolean signalled;

  public SweepWorker(Session session, SweepLedger ledger, Job job, SweepLedger.Entry entry) {
    this.session = session;
    this.admin = session.admin(SweepLedger.SCHEDULER);
    this.ledger = ledger;
    this.job = job;
    this.entry = entry;
  }

  public RunResult work(int threads) throws InterruptedException {
    cancelTriggeredRuns();
    Optional<RunInfo> earlier = ledger.run(entry);
    boolean joining = ledger.hasProcess();
    earlier.ifPresent(this::reopen);
    String verb = earlier.isEmpty() ? "Starting" : joining ? "Joining" : "Resuming";
    Terminal.note(verb + " sweep " + job.name() + ". Ctrl-C stops it safely.");
    RunResult result;
    try (TaskSchedulerManager manager =
        TaskSchedulerManager.builder(SweepLedger.SCHEDULER, session.feature())
            .threads(threads)
            .gracePeriod(GRACE)
            .addWrapper(this::onlyTheRecordedRun)
            .addJob(job)
            .build()) {
      FutureTask<RunResult> running = new FutureTask<>(() -> runToEnd(manager));
      Runtime.getRuntime()
          .addShutdownHook(new Thread(() -> stop(manager, running), "muster-sweep-stop"));
      new Thread(running, "muster-sweep").start();
      result = watch(running);
    }
    if (result.succeeded()) {
      ledger.finish(entry);
    }
    return result;
  }

  private RunResult runToEnd(TaskSchedulerManager manager) {
    // A run that was cancelled while it had no node closes only now that it has one.
    boolean stopping = ledger.run(entry).filter(RunInfo::stopping).isPresent();
    RunResult result = manager.run(job.name(), entry.firing());
    if (!stopping) {
      return result;
    }
    ledger.run(entry).ifPresent(this::reopen);
    return manager.run(job.name(), entry.firing());
  }

  /** A node finishes a job's earlier runs first, and one from the dashboard would sweep twice. */
  private void cancelTriggeredRuns() {
    for (RunInfo run : admin.runs(RunQuery.all().job(job.name()))) {
      if (run.cause() == RunInfo.Cause.TRIGGER && !run.state().isOver()) {
        Terminal.note(
            "Cancelling run %s, which was triggered and would apply the sweep again."
                .formatted(run.id()));
        unlessAlreadyDone(() -> admin.cancel(run.id()));
      }
    }
  }

  private void onlyTheRecordedRun(Task task, TaskHandler next) throws Exception {
    if (!task.fireTime().equals(entry.firing())) {
      throw new DoNotRetryException(
          "this run would apply the sweep again; use 'muster sweep --again' for that");
    }
    if (task.token() > 1 && ledger.isAmended(entry)) {
      task.suspendFor(ProgressBar.TICK); // this process is about to stop
      return;
    }
    next.handle(task);
  }

  private void reopen(RunInfo run) {
    if (run.state() == RunState.FAILED || run.state() == RunState.CANCELLED) {
      unlessAlreadyDone(() -> admin.retry(run.id()));
    }
  }

  /** A refusal has no cause, and here it means that another process got there first. */
  private static void unlessAlreadyDone(Runnable control) {
    try {
      control.run();
    } catch (MusterException e) {
      if (e.getCause() != null) {
        throw e;
      }
    }
  }

  private RunResult watch(FutureTask<RunResult> running) throws InterruptedException {
    Optional<RunInfo> run = Optional.empty();
    try (ProgressBar bar = new ProgressBar(admin)) {
      while (true) {
        try {
          return running.get(ProgressBar.TICK.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
          if (isAmended()) {
            throw new MusterException(
                "another process has amended the SQL and goes on with it, so this one stops; to help, repeat the command with the new SQL");
          }
          run = run.or(this::findRun);
          run.filter(found -> !signalled)
              .ifPresent(found -> bar.update(found.id(), closedWindow()));
        }
      }
    } catch (ExecutionException e) {
      if (signalled) {
        // The JVM is ending with the signal's exit code, and there is nothing to report.
        new CountDownLatch(1).await();
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    }
  }

  private boolean isAmended() {
    try {
      return ledger.isAmended(entry);
    } catch (MusterException e) {
      return false; // the node waits out an outage
    }
  }

  private Optional<RunInfo> findRun() {
    try {
      return ledger.run(entry);
    } catch (MusterException e) {
      return Optional.empty(); // the node waits out an outage, and so does its progress bar
    }
  }

  private Optional<String> closedWindow() {
    Instant now = Instant.now();
    return job.window()
        .filter(window -> !window.contains(now))
        .map(window -> "window opens " + Wording.relative(window.nextOpening(now), now));
  }

  private void stop(TaskSchedulerManager manager, FutureTask<RunResult> running) {
    if (!running.isDone()) {
      signalled = true;
      Terminal.progress("");
      Terminal.note("Stopping after the current batches.");
      manager.close();
      Terminal.progress("");
      Terminal.note("Stopped. Repeat the command to resume.");
    }
  }
}
