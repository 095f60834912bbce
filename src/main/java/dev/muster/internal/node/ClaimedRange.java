package dev.muster.internal.node;

import dev.muster.internal.store.BackendStore;
import dev.muster.internal.store.PlanStore;
import dev.muster.internal.store.RangeStore;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.Task;
import dev.muster.job.TaskSpec;
import java.sql.Connection;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The {@link SweepContext} of a claim on this node. */
final class ClaimedRange implements SweepContext {
  private static final long SLEEP_SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private final TaskServices services;
  private final Claim claim;
  private final RunningTask task;
  private final RangeStore ranges;
  private volatile boolean spent = true;
  private volatile @Nullable Throwable failure;

  ClaimedRange(TaskServices services, Claim claim, RunningTask task) {
    this.services = services;
    this.claim = claim;
    this.task = task;
    this.ranges = new RangeStore(services.control());
  }

  /**
   * Once the wrappers have returned: throws what they swallowed, or puts an unfinished range back.
   */
  void settle() throws Throwable {
    if (failure != null) {
      throw failure;
    }
    if (!spent && task.suspension() == null && !task.sawStop()) {
      task.suspendFor(Duration.ofSeconds(1));
    }
  }

  @Override
  public void walk(Callable<Boolean> walk) throws Exception {
    spent = false;
    failure = null;
    try {
      spent = walk.call();
    } catch (Exception | Error e) {
      failure = e;
      rollback(); // a wrapper may try again
      throw e;
    }
  }

  @Override
  public Task task() {
    return task;
  }

  @Override
  public TableRecords records() {
    return new StoredTableRecords(
        services, claim, writes(), database -> task.commits().connections());
  }

  @Override
  public Connection unlabelledTransaction() {
    return task.commits().transaction(false);
  }

  @Override
  public String transactionLabel() {
    return BackendStore.label(claim.taskUuid(), claim.key().token());
  }

  @Override
  public void rollback() {
    task.commits().rollback();
  }

  @Override
  public void commitBatch(String checkpoint) {
    task.checkpoint(checkpoint, false);
  }

  @Override
  public void report(long done, long total, long changed) {
    task.report(done, total, changed);
  }

  @Override
  public void replacePayload(String payload) {
    writes()
        .require(
            writes()
                .guarded(
                    () -> new PlanStore(services.control()).replacePayload(claim.key(), payload)));
    task.payloadIsNow(payload);
  }

  @Override
  public boolean split(String myNewPayload, TaskSpec rest) {
    Checks.text("the payload of task " + Texts.quote(task.name()), myNewPayload);
    boolean split = writes().guarded(() -> services.sharing().split(claim, myNewPayload, rest));
    if (split) {
      task.payloadIsNow(myNewPayload);
    }
    return split;
  }

  @Override
  public boolean idleThreads() {
    return writes().guarded(() -> services.sharing().hasIdleThreads(claim));
  }

  @Override
  public boolean shouldGiveWay() {
    return services.sharing().shouldGiveWay(claim);
  }

  @Override
  public long recordBadRow(String key, String error) {
    return writes()
        .guarded(
            () -> {
              ranges.recordBadRows(claim.key(), Map.of(key, error));
              return ranges.badRows(task.runId());
            });
  }

  @Override
  public Duration reserveRows(long rows, long rowsPerSecond) {
    Duration cost = Duration.ofSeconds(rows).dividedBy(rowsPerSecond);
    return writes().guarded(() -> ranges.reserve(task.runId(), task.database().orElse(""), cost));
  }

  @Override
  public void sleep(Duration duration) {
    rollback();
    long end = System.nanoTime() + duration.toNanos();
    while (end - System.nanoTime() > 0 && !services.shouldStop(claim)) {
      claim.touch();
      LockSupport.parkNanos(Math.min(end - System.nanoTime(), SLEEP_SLICE_NANOS));
    }
  }

  private ClaimWrites writes() {
    return task.commits().writes();
  }
}
