package dev.muster.internal.execute;

import dev.muster.admin.SweepLimits;
import dev.muster.internal.claim.Claim;
import dev.muster.internal.claim.OpenRun;
import dev.muster.internal.claim.ThreadTurns;
import dev.muster.internal.store.task.BackendStore;
import dev.muster.internal.store.task.SweepRunStore;
import dev.muster.internal.store.task.TaskStores;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.transaction.TableRecords;
import dev.muster.job.TableName;
import dev.muster.job.Task;
import dev.muster.job.TaskSpec;
import java.sql.Connection;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The {@link SweepContext} of a claim on this node. */
final class ClaimedRange implements SweepContext {
  private static final long SLEEP_SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private static final long ROOM_KNOWN_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final Claim claim;
  private final RunningTask task;
  private final ThreadTurns turns;
  private volatile boolean spent = true;
  private volatile @Nullable Throwable failure;

  ClaimedRange(Claim claim, RunningTask task, ThreadTurns turns) {
    this.claim = claim;
    this.task = task;
    this.turns = turns;
  }

  /** Whether the last walk reached the range's end. Throws what a wrapper has swallowed. */
  boolean isSpent() throws Throwable {
    if (failure != null) {
      throw failure;
    }
    return spent;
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
    return task.commits().records();
  }

  @Override
  public Connection unlabelledTransaction() {
    return task.commits().transaction(false);
  }

  @Override
  public Optional<TableName> tableIfAny() {
    return claim.row().table() == null ? Optional.empty() : Optional.of(task.table());
  }

  @Override
  public UUID taskId() {
    return claim.taskUuid();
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
    task.commits().ownership().require(stores().plans().replacePayload(claim.key(), payload));
    task.payloadIsNow(payload);
  }

  @Override
  public boolean split(String myNewPayload, TaskSpec rest) {
    Checks.text("the payload of task " + Texts.quote(task.name()), myNewPayload);
    boolean split =
        rememberRoom(
            stores().splits().split(claim.key(), claim.run().limits(), myNewPayload, rest));
    if (split) {
      task.payloadIsNow(myNewPayload);
    }
    return split;
  }

  @Override
  public boolean idleThreads() {
    OpenRun.SplitRoom known = claim.run().splitRoom.get(database());
    if (known != null && System.nanoTime() - known.at() < ROOM_KNOWN_NANOS) {
      return known.room();
    }
    rememberRoom(known != null && known.room()); // so that the other threads do not all ask too
    return rememberRoom(stores().splits().hasRoom(task.runId(), claim.run().limits(), database()));
  }

  @Override
  public SweepRunStore.Peers peers() {
    return runStore().peers(claim.key(), database());
  }

  @Override
  public int peersAhead() {
    return runStore().ahead(claim.key(), database());
  }

  @Override
  public SweepLimits limits() {
    return runStore().limits(task.runId());
  }

  @Override
  public void waiting(SweepRunStore.Wait wait, Duration shown) {
    runStore().waiting(task.runId(), database(), wait, shown);
  }

  @Override
  public void recordVersion(String sql) {
    task.commits()
        .ownership()
        .require(runStore().version(claim.key(), sql, task.lastCheckpoint().orElse("")));
  }

  private SweepRunStore runStore() {
    return new SweepRunStore(stores().ranges().sql());
  }

  @Override
  public boolean shouldGiveWay() {
    return turns.shouldGiveWay(claim);
  }

  @Override
  public long recordBadRow(String key, String error) {
    return stores().ranges().recordBadRow(claim.key(), key, error);
  }

  @Override
  public Duration reserveRows(long rows, long rowsPerSecond) {
    Duration cost = Duration.ofSeconds(rows).dividedBy(rowsPerSecond);
    return stores().ranges().reserve(task.runId(), database(), cost);
  }

  @Override
  public void sleep(Duration duration) {
    rollback();
    long end = System.nanoTime() + duration.toNanos();
    while (end - System.nanoTime() > 0 && !claim.shouldStop()) {
      claim.touch();
      LockSupport.parkNanos(Math.min(end - System.nanoTime(), SLEEP_SLICE_NANOS));
    }
  }

  private boolean rememberRoom(boolean room) {
    claim.run().splitRoom.put(database(), new OpenRun.SplitRoom(room, System.nanoTime()));
    return room;
  }

  private String database() {
    return task.database().orElse("");
  }

  private TaskStores stores() {
    return task.commits().ownership().stores();
  }
}
