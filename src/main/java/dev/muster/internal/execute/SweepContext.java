package dev.muster.internal.execute;

import dev.muster.admin.SweepLimits;
import dev.muster.internal.store.task.SweepRunStore;
import dev.muster.internal.transaction.TableRecords;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.TableName;
import dev.muster.job.Task;
import dev.muster.job.TaskSpec;
import java.sql.Connection;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;

/** What a sweep needs of its claim, beyond what any handler has. */
public interface SweepContext {
  /** Knows the context of its claim. */
  interface Source {
    SweepContext sweepContext();
  }

  /** The context of this thread's claim, even if a wrapper decorated its task. */
  static SweepContext of(Task task) {
    Source source = task instanceof Source own ? own : Attempts.current();
    if (source == null) {
      throw new DoNotRetryException(
          "a sweep runs only on a node, and a HandlerWrapper must call next.handle on the thread that it was given");
    }
    return source.sweepContext();
  }

  /** The node's own task, without any decoration. */
  Task task();

  /**
   * Runs a walk, which returns whether nothing is left of its range. Whatever a wrapper then does,
   * the task completes only if that is so.
   */
  void walk(Callable<Boolean> walk) throws Exception;

  /** The run's record of the task's table. */
  TableRecords records();

  /**
   * As {@link Task#transaction}, less one round trip: before it locks anything, the caller must set
   * the transaction's {@code application_name} to {@link #transactionLabel}.
   */
  Connection unlabelledTransaction();

  /** The task's table, if it is a table task. */
  Optional<TableName> tableIfAny();

  /** An id that no other task of any cluster has. */
  UUID taskId();

  /** The name by which this task's next owner finds a transaction that this one left open. */
  String transactionLabel();

  /** Rolls the task transaction back and frees its connection. The next use starts a new one. */
  void rollback();

  /** As {@link Task#checkpoint}, but frees the connection for other tasks. */
  void commitBatch(String checkpoint);

  /** Reports this task's totals so far; -1 leaves a figure as it was. */
  void report(long done, long total, long changed);

  /** Replaces this task's payload. */
  void replacePayload(String payload);

  /**
   * Between batches: replaces this task's payload and queues the rest, in one fenced write, if an
   * idle thread could claim it now. If this throws, the outcome is unknown and the claim is over.
   */
  boolean split(String myNewPayload, TaskSpec rest);

  /** A cheap hint that {@link #split} would succeed. */
  boolean idleThreads();

  /** How the run's other tasks in this task's database stand. */
  SweepRunStore.Peers peers();

  /** How many of those are running, and were claimed before this one. */
  int peersAhead();

  /** What an operator has set for the run. */
  SweepLimits limits();

  /** Says for that long why the task waits. */
  void waiting(SweepRunStore.Wait wait, Duration shown);

  /** Puts on record that the task goes on from its last checkpoint with this SQL. */
  void recordVersion(String sql);

  /** Whether another run is waiting for this thread. It answers true to one task at a time. */
  boolean shouldGiveWay();

  /** Records a row that is passed over, once for each key. Returns how many the whole run has. */
  long recordBadRow(String key, String error);

  /**
   * Books rows against a cluster-wide rate for this run and database. Returns how long to wait. A
   * negative number gives booked rows back.
   */
  Duration reserveRows(long rows, long rowsPerSecond);

  /** Rolls back, then waits unless the task should stop. The wait is not a stall. */
  void sleep(Duration duration);
}
