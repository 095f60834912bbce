package dev.muster.job;

import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/**
 * One attempt at one task, as its handler sees it. Not for users to implement.
 *
 * <p>Use it on the handler's thread and only until the handler returns; {@link #shouldStop} and
 * {@link #progress} may be called from any thread.
 */
public interface Task extends RunContext, StepResults {
  /**
   * The task's name. A table task's is {@code db.table} or {@code db.schema.table}. A queued task's
   * is its key, or else its queue's name.
   */
  String name();

  /**
   * A number that no other task in this schema has, and that stays the same through retries; a
   * rerun gives a new one.
   */
  long id();

  /** A queued task's key, if it has one. */
  Optional<String> key();

  /** A queued task's group, if it has one. */
  Optional<String> group();

  /** The text that the task source attached. */
  Optional<String> payload();

  /** 1 at first, and one more after each failure. A lost owner or a suspension does not count. */
  int attempt();

  /** The claim's fencing token. Each later claim of this task has a higher one. */
  long token();

  /** The name of the node that runs this attempt. */
  String node();

  /** The task's database, as named in {@link Databases}. */
  Optional<String> database();

  /** The schema of a table task or a schema task, unquoted. */
  Optional<String> schema();

  /**
   * The task's table.
   *
   * @throws IllegalStateException if this is not a table task
   */
  TableName table();

  /**
   * An auto-commit connection to the task's database, or to Muster's if it has none. Work on it
   * takes effect at least once. Muster closes it when the handler returns.
   */
  Connection connection();

  /**
   * The task transaction, on the same database as {@link #connection}. It commits together with the
   * task's completion, or with the next {@link #checkpoint}, so its work takes effect exactly once.
   * It is rolled back if the handler throws, stops early or suspends the task. It refuses {@code
   * commit}, {@code rollback} and {@code setAutoCommit}, and ignores {@code close}.
   */
  Connection transaction();

  /**
   * Whether the handler should return soon: the node is closing or draining, the run is paused,
   * cancelled or outside its window, or the claim is lost. Once this has answered true, returning
   * does not complete the task. It is run again from its last checkpoint, at no cost in attempts,
   * unless its run was cancelled.
   */
  boolean shouldStop();

  /** Reports progress, which also tells the leader that the task is not hung. It never blocks. */
  void progress(long done, long total);

  /**
   * Adds a line to this attempt's log, which operators read on the task's page. It never blocks,
   * may be called from any thread, and is not rolled back. An attempt keeps its first 200 lines and
   * its last 800, each cut to 4,000 characters.
   */
  void log(String line);

  /**
   * Saves text of up to 1 MiB for later attempts. An open task transaction commits with it, and the
   * next statement starts a new one.
   *
   * @throws MusterException if the claim is lost; let it propagate
   */
  void checkpoint(String checkpoint);

  /** The last checkpoint that this or an earlier attempt saved. */
  Optional<String> lastCheckpoint();

  /**
   * Makes the handler's return put the task back until the instant, at no cost in attempts. Work on
   * the task transaction since the last checkpoint is rolled back.
   */
  void suspendUntil(Instant instant);

  /** As {@link #suspendUntil}, for a while by the database's clock. */
  void suspendFor(Duration delay);

  /**
   * Adds a task to this run. It is queued together with this task's completion or next checkpoint,
   * and once however often this task adds that name.
   */
  void addTask(TaskSpec task);

  /**
   * Leaves text of up to 64 KiB, for later steps and {@code onFinish}. It is committed with the
   * task's completion, so only the last call of the attempt that succeeds counts.
   */
  void result(String text);
}
