package dev.muster.internal.admin;

import dev.muster.admin.Admin;
import dev.muster.admin.JobInfo;
import dev.muster.admin.TriggerRequest;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.HistoryStore;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.cluster.MemberStore;
import dev.muster.internal.store.run.RunControlStore;
import dev.muster.internal.store.run.RunStore;
import dev.muster.internal.store.run.StoredRun;
import dev.muster.internal.store.task.SweptTableStore;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.transaction.TransactionOpeners;
import dev.muster.job.MusterException;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import java.sql.Connection;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The half of {@link Admin} that steers. Each method checks its input and explains a refusal. */
abstract class Controls implements Admin {
  final Sql sql;
  final String scheduler;
  final Caller by;
  private final JobStore jobs;
  private final RunControlStore runControls;
  final HistoryStore history;

  Controls(Sql sql, String scheduler, Caller by) {
    this.by = by;
    Sql scoped = sql.forScheduler(scheduler);
    this.sql = sql;
    this.scheduler = scheduler;
    this.jobs = new JobStore(scoped);
    this.runControls = new RunControlStore(scoped);
    this.history = new HistoryStore(scoped, by.actor(), by.via());
  }

  @Override
  public Run trigger(TriggerRequest request) {
    return open(request, TransactionOpeners.of(sql.dataSource()).current().orElse(null));
  }

  @Override
  public Run trigger(TriggerRequest request, Connection transaction) {
    return open(request, Checks.given("transaction", transaction));
  }

  private Run open(TriggerRequest request, @Nullable Connection caller) {
    String name = Checks.given("request", request).job();
    Instant at = request.at().orElse(null);
    String key = request.idempotencyKey().orElse(null);
    if (scheduler.equals("sweeps")
        && caller == null
        && findJob(name).filter(JobInfo::isCommandLineSweep).isPresent()) {
      throw new MusterException(
          "job "
              + Texts.quote(name)
              + " belongs to 'muster sweep'; repeat that command, with --again if it has finished");
    }
    RunStore.Triggered run =
        new RunStore(by.traces().ofTrigger(history.ofTrigger(name), name))
            .trigger(name, request.parameters(), at, key, caller)
            .orElseThrow(() -> noSuchJob(name));
    if (run.id() == 0) {
      throw new MusterException(
          "job %s has too many runs waiting (the bounds are %s that are due and 10000 in all); let them run, cancel some, or raise the bound with OverlapPolicy.queue(n)"
              .formatted(Texts.quote(name), run.maxWaiting()));
    }
    return new StoredRun(sql, scheduler, run.id(), name);
  }

  @Override
  public void pauseJob(String job) {
    setPaused(job, true);
  }

  @Override
  public void resumeJob(String job) {
    setPaused(job, false);
  }

  private void setPaused(String job, boolean paused) {
    String name = Checks.name("job name", job);
    if (!new JobStore(history.ofJob(paused ? "paused" : "resumed", name)).setPaused(name, paused)) {
      throw noSuchJob(name);
    }
  }

  @Override
  public void removeJob(String job) {
    String name = Checks.name("job name", job);
    List<String> nodes =
        new JobStore(history.ofJob("removed", name))
            .remove(name)
            .orElseThrow(() -> noSuchJob(name));
    if (!nodes.isEmpty()) {
      throw new MusterException(
          "job %s is still defined on %s; deploy without it first, or pause it"
              .formatted(Texts.quote(name), nodes));
    }
  }

  @Override
  public void pauseRun(long run) {
    setPaused(run, true);
  }

  @Override
  public void resumeRun(long run) {
    setPaused(run, false);
  }

  private void setPaused(long run, boolean paused) {
    if (change(paused ? "paused" : "resumed", run)
        .setPaused(run, paused)
        .map(RunState::isOver)
        .orElse(true)) {
      throw refusal(run, "only a run that is not over can be paused or resumed");
    }
  }

  @Override
  public void cancel(long run) {
    if (!change("cancelled", run).cancel(run)) {
      throw refusal(run, "only a run that is not over can be cancelled");
    }
  }

  @Override
  public void retry(long run) {
    if (!change("retried", run).retry(run)) {
      throw refusal(run, "only a failed or cancelled run can be retried");
    }
  }

  @Override
  public void acceptTables(long run) {
    if (!new SweptTableStore(history.aboutRun("edited", run, "accepted its tables as they are now"))
        .accept(run)) {
      throw StoredRun.missing(scheduler, run);
    }
  }

  @Override
  public void drain(String node) {
    String name = Checks.name("node name", node);
    if (!new MemberStore(history.ofNode("drained", name)).drain(name)) {
      throw new MusterException(
          "scheduler %s has no member %s; list its members for their names"
              .formatted(Texts.quote(scheduler), Texts.quote(name)));
    }
  }

  private RunControlStore change(String action, long run) {
    return new RunControlStore(history.ofRun(action, run));
  }

  private MusterException refusal(long run, String rule) {
    return runControls
        .state(run)
        .map(
            state ->
                new MusterException(
                    "run %s is in state %s; %s".formatted(run, Columns.word(state), rule)))
        .orElseGet(() -> StoredRun.missing(scheduler, run));
  }

  final MusterException noSuchJob(String job) {
    List<String> known = jobs.names();
    return new MusterException(
        "scheduler %s has no job %s; %s"
            .formatted(
                Texts.quote(scheduler),
                Texts.quote(job),
                known.isEmpty()
                    ? "check the scheduler's name, or start a node that has the job"
                    : "its jobs include " + known));
  }
}
