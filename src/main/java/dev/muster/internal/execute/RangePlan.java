package dev.muster.internal.execute;

import dev.muster.internal.transaction.TableRecords;
import dev.muster.job.TaskPlan;
import dev.muster.job.TaskSpec;

/** What a sweep needs of its plan, beyond {@link TaskPlan}. */
public interface RangePlan extends TaskPlan {
  /** Adds a task with an estimate of its rows. */
  void add(TaskSpec task, long estimatedRows);

  /** The threads of the members that have the job. */
  int clusterThreads();

  /** Throws {@link DoNotRetryException} unless task transactions are possible in that database. */
  void checkTransactions(String database);

  /** Starts the record of the tables that this plan finds, in place of an earlier attempt's. */
  TableRecords newRecords();
}
