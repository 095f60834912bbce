package dev.muster.internal.admin;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.cluster.MemberStore;
import dev.muster.internal.store.run.RunControlStore;
import dev.muster.internal.store.run.RunStore;
import dev.muster.internal.store.run.StoredRun;
import dev.muster.internal.store.task.SweptTableStore;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import dev.muster.job.RunState;
import java.sql.Connection;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Steers a scheduler from any process. Each method checks its input and explains a refusal. */
public final class Controls {
  private final String scheduler;
  private final JobStore jobs;
  private final RunStore runs;
  private final RunControlStore runControls;
  private final MemberStore members;
  private final SweptTableStore sweptTables;

  public Controls(Sql sql, String scheduler) {
    Sql scoped = sql.forScheduler(scheduler);
    this.scheduler = scheduler;
    this.jobs = new JobStore(scoped);
    this.runs = new RunStore(scoped);
    this.runControls = new RunControlStore(scoped);
    this.members = new MemberStore(scoped);
    this.sweptTables = new SweptTableStore(scoped);
  }

  /** Returns the id of the new run, or of the one that already has the key. */
  public long trigger(
      String job, Map<String, String> parameters, @Nullable Instant at, @Nullable String key) {
    return trigger(job, parameters, at, key, null);
  }

  /** As the above; with a connection, the run exists once the caller commits. */
  public long trigger(
      String job,
      Map<String, String> parameters,
      @Nullable Instant at,
      @Nullable String key,
      @Nullable Connection caller) {
    String name = Checks.name("job name", job);
    RunStore.Triggered run =
        runs.trigger(
                name,
                Checks.parameters(parameters),
                at == null ? null : Checks.instant("the trigger's time", at),
                key == null ? null : Checks.exactName("idempotency key", key, Checks.MAX_NAME),
                caller)
            .orElseThrow(() -> noSuchJob(name));
    if (run.id() == 0) {
      throw new MusterException(
          "job %s has too many runs waiting (the bounds are %s that are due and 10000 in all); let them run, cancel some, or raise the bound with OverlapPolicy.queue(n)"
              .formatted(Texts.quote(name), run.maxWaiting()));
    }
    return run.id();
  }

  /** Pauses or resumes a job: its schedule, and all its runs. */
  public void pauseJob(String job, boolean paused) {
    String name = Checks.name("job name", job);
    if (!jobs.setPaused(name, paused)) {
      throw noSuchJob(name);
    }
  }

  /** Removes a job that no live node has, and cancels its open runs. */
  public void removeJob(String job) {
    String name = Checks.name("job name", job);
    List<String> nodes = jobs.remove(name).orElseThrow(() -> noSuchJob(name));
    if (!nodes.isEmpty()) {
      throw new MusterException(
          "job %s is still defined on %s; deploy without it first, or pause it"
              .formatted(Texts.quote(name), nodes));
    }
  }

  /** Pauses or resumes a run that is not over. */
  public void pauseRun(long run, boolean paused) {
    if (runControls.setPaused(run, paused).map(RunState::isOver).orElse(true)) {
      throw refusal(run, "only a run that is not over can be paused or resumed");
    }
  }

  /** Cancels a run that is not over. If this returns, the run will close as cancelled. */
  public void cancel(long run) {
    if (!runControls.cancel(run)) {
      throw refusal(run, "only a run that is not over can be cancelled");
    }
  }

  /** Reopens a failed or cancelled run for the tasks that did not succeed. */
  public void retry(long run) {
    if (!runControls.retry(run)) {
      throw refusal(run, "only a failed or cancelled run can be retried");
    }
  }

  /** Vouches for the tables that now have the names of those that a sweep's run planned. */
  public void acceptTables(long run) {
    if (!sweptTables.accept(run)) {
      throw StoredRun.missing(scheduler, run);
    }
  }

  /** Stops a member from claiming, and tells its handlers to stop. */
  public void drain(String node) {
    String name = Checks.name("node name", node);
    if (!members.drain(name)) {
      throw new MusterException(
          "scheduler %s has no member %s; list its members for their names"
              .formatted(Texts.quote(scheduler), Texts.quote(name)));
    }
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

  private MusterException noSuchJob(String job) {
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
