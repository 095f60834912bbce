package dev.muster.internal.execute;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.runtime.WorkflowSource;
import dev.muster.internal.store.flow.StepRow;
import dev.muster.internal.store.task.NewTask;
import dev.muster.internal.store.task.PlanStore;
import dev.muster.internal.store.task.TaskKind;
import dev.muster.internal.text.Texts;
import dev.muster.internal.transaction.Ownership;
import dev.muster.internal.transaction.TableRecords;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import dev.muster.job.TaskResult;
import dev.muster.job.TaskSpec;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Calls a job's task source. A run's plan streams into the queue in batches; a deferred database's
 * tasks are added with its planning task's completion. Either way, half a plan never runs.
 */
final class Planner implements RangePlan, ClaimedRun {
  private static final int MAX_TASKS = 10_000_000;
  private static final int BATCH = 5_000;
  private static final int BATCH_BYTES = 4 << 20;

  private final RunningTask task;
  private final Claim claim;
  private final Ownership ownership;
  private final PlanStore store;
  private final List<NewTask> batch = new ArrayList<>();
  private final Set<String> namesInBatch = new HashSet<>();
  private final Set<String> deferred = new HashSet<>();
  private int batchBytes;
  private int tasks;
  private boolean streamed;
  private boolean over;

  Planner(Claim claim, RunningTask task) {
    this.claim = claim;
    this.task = task;
    this.ownership = task.commits().ownership();
    this.store = ownership.stores().plans();
  }

  @Override
  public Claim claim() {
    return claim;
  }

  void plan() throws Exception {
    if (claim.plansRun() && claim.key().token() > 1) {
      store.discard(claim.key());
    }
    if (claim.run().job().tasks() instanceof WorkflowSource workflow) {
      if (store.isStep(runId())) { // it started before the deploy that made its job a workflow
        throw new DoNotRetryException(
            StepRow.cannotStart(claim.run().job().name(), "has become a workflow")
                + ", and retry the run");
      }
      ownership.require(store.recordGraph(claim.key(), workflow.graph()));
    }
    try {
      claim.run().job().tasks().plan(this);
    } finally {
      over = true;
    }
    if (streamed) {
      flush();
      Optional<String> twice = ownership.pooledStores().plans().duplicate(runId());
      if (twice.isPresent()) {
        throw duplicate(twice.get());
      }
    }
  }

  /** Opens the queue, and completes the planning task with it. */
  boolean finish() {
    ownership.require(store.finish(claim.key(), batch));
    return true;
  }

  @Override
  public void add(TaskSpec spec) {
    add(NewTask.work(spec));
  }

  @Override
  public void add(TaskSpec spec, long estimatedRows) {
    add(new NewTask(TaskKind.WORK, spec, Math.max(0, estimatedRows)));
  }

  @Override
  public void deferDatabase(String database) {
    TaskSpec spec = TaskSpec.named("(plan " + database + ")").withDatabase(database);
    if (!claim.plansRun()) {
      throw new MusterException("database " + Texts.quote(database) + " still does not answer");
    }
    if (deferred.add(database)) {
      add(new NewTask(TaskKind.PLAN, spec, -1));
    }
  }

  @Override
  public Optional<String> deferredDatabase() {
    return task.database();
  }

  @Override
  public Optional<String> resultOf(String step) {
    return task.resultOf(step);
  }

  @Override
  public Stream<TaskResult> results(String step) {
    return task.results(step);
  }

  @Override
  public int clusterThreads() {
    return store.clusterThreads(job());
  }

  @Override
  public void checkTransactions(String database) {
    task.commits().requireFence(database);
  }

  @Override
  public TableRecords newRecords() {
    if (claim.key().token() > 1) {
      ownership.require(
          ownership.stores().tables().forget(claim.key(), task.database().orElse("")));
    }
    return task.commits().records();
  }

  private synchronized void add(NewTask added) {
    if (over) {
      throw new IllegalStateException(
          "the plan is over; add tasks only until TaskSource.plan returns");
    }
    if (++tasks > MAX_TASKS) {
      throw new DoNotRetryException(
          "the plan has more than "
              + MAX_TASKS
              + " tasks; give each task more work, or use a sweep");
    }
    if (!namesInBatch.add(added.spec().name())) {
      throw duplicate(added.spec().name());
    }
    if (!claim.plansRun()) {
      task.commits().add(added);
      return;
    }
    batch.add(added);
    batchBytes += added.bytes();
    claim.touch();
    if (batch.size() >= BATCH || batchBytes >= BATCH_BYTES) {
      flush();
    }
  }

  private void flush() {
    if (task.shouldStop()) {
      throw new MusterException("planning was stopped, and will start over");
    }
    ownership.require(store.insert(claim.key(), batch));
    streamed = true;
    batch.clear();
    namesInBatch.clear();
    batchBytes = 0;
  }

  private static DoNotRetryException duplicate(String name) {
    return new DoNotRetryException(
        "the plan has two tasks named " + Texts.quote(name) + "; give each task its own name");
  }
}
