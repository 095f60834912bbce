package dev.muster.internal.admin;

import dev.muster.admin.Admin;
import dev.muster.admin.SweepLimits;
import dev.muster.admin.TriggerRequest;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.HistoryStore;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.cluster.MemberStore;
import dev.muster.internal.store.cluster.RequestStore;
import dev.muster.internal.store.queue.CommitHints;
import dev.muster.internal.store.queue.FailedTaskStore;
import dev.muster.internal.store.run.RunControlStore;
import dev.muster.internal.store.run.RunStore;
import dev.muster.internal.store.run.StoredRun;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.store.task.SweepRunStore;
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
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The half of {@link Admin} that steers. Each method checks its input and explains a refusal. */
abstract class Controls implements Admin {
  /** For what joins no transaction. It refuses if this object was given one. */
  final Sql sql;

  final Sql pooled;
  final String scheduler;
  final Caller by;

  final HistoryStore history;

  Controls(Sql sql, String scheduler, Caller by) {
    this.by = by;
    this.pooled = sql.forScheduler(scheduler);
    Sql scoped =
        by.transaction() == null
            ? pooled
            : pooled.refusing(
                "this call cannot join a transaction; make it on the Admin that within(...) was called on");
    this.sql = scoped;
    this.scheduler = scheduler;

    this.history = new HistoryStore(scoped, by.actor(), by.via());
  }

  @Override
  public Run trigger(TriggerRequest request) {
    return open(request, callersTransaction().orElse(null));
  }

  @Override
  public Run trigger(TriggerRequest request, Connection transaction) {
    return open(request, Checks.given("transaction", transaction));
  }

  private Run open(TriggerRequest request, @Nullable Connection caller) {
    String name = Checks.given("request", request).job();
    Instant at = request.at().orElse(null);
    String key = request.idempotencyKey().orElse(null);
    RunStore.Triggered run =
        new RunStore(by.traces().ofTrigger(history.ofTrigger(name), name))
            .trigger(name, request.parameters(), at, key, caller)
            .orElseThrow(() -> noSuchJob(name));
    if (run.queue()) {
      throw new MusterException("job " + Texts.quote(name) + " is a queue; enqueue a task instead");
    }
    if (run.id() == 0) {
      throw new MusterException(
          "job %s has too many runs waiting (the bounds are %s that are due and 10000 in all); let them run, cancel some, or raise the bound with OverlapPolicy.queue(n)"
              .formatted(Texts.quote(name), run.maxWaiting()));
    }
    if (caller != null) {
      CommitHints.afterCommit(pooled, run.transaction(), true);
    }
    return new StoredRun(pooled, scheduler, run.id(), name);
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
    long unended = new FailedTaskStore(sql).unended(QueueIds.run(scheduler, name));
    if (unended > 0) {
      throw new MusterException(
          "queue %s has at least %s that are waiting, running or failed; let the waiting ones run and discard the failed, or pause the queue"
              .formatted(Texts.quote(name), unended + " task(s)"));
    }
    if (!new KeyScheduleView(sql).page(name, "", "", 1).isEmpty()) {
      throw new MusterException(
          "queue %s still has schedules for its keys; remove them first, or pause the queue"
              .formatted(Texts.quote(name)));
    }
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
    if (QueueIds.isQueue(run)) {
      throw new MusterException(
          "run "
              + run
              + " is a queue's, which never ends; pause its job, or cancel its tasks by their keys");
    }
    String rule = "only a run that is not over can be cancelled";
    if (callersTransaction().isPresent()) {
      String transaction =
          new RequestStore(reads())
              .askToCancel(run, by.actor(), by.via())
              .orElseThrow(() -> refusal(run, rule));
      CommitHints.afterCommit(pooled, transaction, true);
    } else if (!change("cancelled", run).cancel(run)) {
      throw refusal(run, rule);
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
  public void steer(long run, SweepLimits limits) {
    String words = Checks.given("limits", limits).toString();
    String detail = words.isEmpty() ? "reset the steering" : "steered it to " + words;
    // Asked first, since the history would take a refused change down too.
    boolean open =
        findSweep(run).isPresent()
            && findRun(run).filter(found -> found.state() == RunState.SUCCEEDED).isEmpty();
    if (!open || !new SweepRunStore(history.aboutRun("edited", run, detail)).steer(run, limits)) {
      throw refusal(run, "only a sweep that is planned and has not succeeded can be steered");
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

  /** The transaction that was given, or else the one that a framework has open on this thread. */
  final Optional<Connection> callersTransaction() {
    return Optional.ofNullable(by.transaction())
        .or(() -> TransactionOpeners.of(sql.dataSource()).current());
  }

  /** For bare statements. In a caller's transaction they borrow no second connection. */
  final Sql reads() {
    return callersTransaction().map(pooled::within).orElse(pooled);
  }

  final void refuseQueue(String job, String why) {
    if (new JobStore(sql).isQueue(job)) {
      throw new IllegalArgumentException("queue " + Texts.quote(job) + " " + why);
    }
  }

  private RunControlStore change(String action, long run) {
    return new RunControlStore(history.ofRun(action, run));
  }

  final MusterException refusal(long run, String rule) {
    return new RunControlStore(reads())
        .state(run)
        .map(
            state ->
                new MusterException(
                    "run %s is in state %s; %s".formatted(run, Columns.word(state), rule)))
        .orElseGet(() -> StoredRun.missing(scheduler, run));
  }

  final MusterException noSuchJob(String job) {
    List<String> known = new JobStore(reads()).names();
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
