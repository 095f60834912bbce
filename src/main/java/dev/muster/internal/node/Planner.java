package dev.muster.internal.node;

import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.store.NewTask;
import dev.muster.internal.store.PlanStore;
import dev.muster.internal.store.SweptTableStore;
import dev.muster.internal.store.TaskKind;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import dev.muster.job.TaskSpec;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import javax.sql.DataSource;

/**
 * Calls a job's task source. A run's plan streams into the queue in batches; a deferred database's
 * tasks are added with its planning task's completion. Either way, half a plan never runs.
 */
final class Planner extends ClaimContext implements RangePlan {
  private static final int MAX_TASKS = 10_000_000;
  private static final int BATCH = 5_000;
  private static final int BATCH_BYTES = 4 << 20;

  private final RunningTask task;
  private final PlanStore store;
  private final List<NewTask> batch = new ArrayList<>();
  private final Set<String> namesInBatch = new HashSet<>();
  private final Set<String> deferred = new HashSet<>();
  private int batchBytes;
  private int tasks;
  private boolean streamed;
  private boolean over;

  Planner(TaskServices services, Claim claim, RunningTask task) {
    super(services, claim);
    this.task = task;
    this.store = new PlanStore(services.control());
  }

  void plan() throws Exception {
    if (claim.plansRun() && claim.key().token() > 1) {
      task.guarded(
          () -> {
            store.discard(claim.key());
            return true;
          });
    }
    try {
      claim.run().job().tasks().plan(this);
    } finally {
      over = true;
    }
    if (streamed) {
      flush();
      Optional<String> twice =
          task.guarded(() -> new PlanStore(services.pooled()).duplicate(runId()));
      if (twice.isPresent()) {
        throw duplicate(twice.get());
      }
    }
  }

  /** Opens the queue. */
  void finish() {
    written(() -> store.finish(claim.key(), batch));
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
  public int clusterThreads() {
    return task.guarded(() -> store.clusterThreads(job()));
  }

  @Override
  public void checkTransactions(String database) {
    Fences.Lender target = lender(database);
    if (services
        .fences()
        .progressTable(claim, database, task.commits().writes(), () -> target)
        .isEmpty()) {
      services.fences().isOwnOrRefuse(claim, database, target);
    }
  }

  @Override
  public TableRecords newRecords() {
    if (claim.key().token() > 1) {
      written(
          () ->
              new SweptTableStore(services.control())
                  .forget(claim.key(), task.database().orElse("")));
    }
    return new StoredTableRecords(services, claim, task.commits().writes(), this::lender);
  }

  private Fences.Lender lender(String database) {
    DataSource source = claim.run().job().tasks().databases().orElseThrow().dataSource(database);
    return new Fences.Lender() {
      @Override
      public DataSource dataSource() {
        return source;
      }

      @Override
      public <T> T briefly(Fences.Use<T> use) {
        try (Connection connection = Borrowing.briefly(source)) {
          return use.on(connection);
        } catch (SQLException e) {
          throw new MusterException(
              "database " + Texts.quote(database) + " did not answer: " + Errors.summary(e), e);
        }
      }
    };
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
      task.add(added);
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
    written(() -> store.insert(claim.key(), batch));
    streamed = true;
    batch.clear();
    namesInBatch.clear();
    batchBytes = 0;
  }

  private void written(BooleanSupplier write) {
    task.guarded(
        () -> {
          if (!write.getAsBoolean()) {
            throw new MusterException("planning has passed to another node");
          }
          return true;
        });
  }

  private static DoNotRetryException duplicate(String name) {
    return new DoNotRetryException(
        "the plan has two tasks named " + Texts.quote(name) + "; give each task its own name");
  }
}
