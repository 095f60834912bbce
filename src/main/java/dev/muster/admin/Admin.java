package dev.muster.admin;

import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.job.Run;
import dev.muster.job.Schedule;
import dev.muster.job.TaskResult;
import dev.muster.job.WorkCalendar;
import dev.muster.queue.QueuedTask;
import dev.muster.queue.TaskQueue;
import java.sql.Connection;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Reads and steers one scheduler through its database; the caller need not be a member. It is
 * thread-safe and not for users to implement.
 *
 * <p>Every call throws {@link MusterException} if the database cannot be reached, and a control
 * also if its target does not exist or is in the wrong state. A read of something that does not
 * exist is empty. Times are by the database's clock. Task payloads and checkpoints are never
 * exposed.
 */
public interface Admin {
  /** The scheduler's name. */
  String scheduler();

  /** Adds a run of the job. If it may not overlap an open one, it waits its turn. */
  default Run trigger(String job) {
    return trigger(TriggerRequest.of(job));
  }

  /** Adds a run, or returns the one that already has the request's idempotency key. */
  Run trigger(TriggerRequest request);

  /**
   * Adds a run in the caller's transaction, which must be on Muster's database. The run exists only
   * if the caller commits, so do not await it before then.
   */
  Run trigger(TriggerRequest request, Connection transaction);

  /**
   * The same scheduler, acting in the connection's open transaction, which must be on Muster's
   * database. It can enqueue, cancel, trigger, keep keys' schedules and look up by key; these take
   * effect only if the caller commits. It refuses every other call. Under Spring they join
   * {@code @Transactional} without this.
   */
  Admin within(Connection transaction);

  /** Adds a task to its queue. No node need have the queue yet. */
  EnqueueResult enqueue(QueuedTask task);

  /**
   * Adds tasks, of any queues, in their order: all of them, or none.
   *
   * @return how many were added, leaving out those that met a waiting task of their key
   */
  long enqueue(Collection<QueuedTask> tasks);

  /**
   * Cancels the key's waiting task, even if that is waiting to be retried. A running one goes on.
   *
   * @return whether there was one
   */
  boolean cancel(TaskQueue<?> queue, String key);

  /**
   * The key's task that has yet to end. If one has started and another waits, the one that waits.
   * It comes without its progress and its reason for waiting.
   */
  Optional<TaskInfo> findTask(TaskQueue<?> queue, String key);

  /** Gives each of the queue's failed tasks a new set of attempts, and says how many there were. */
  long retryFailed(String queue);

  /** As {@link #retryFailed(String)}, for those of up to 10,000 tasks that have failed. */
  long retryFailed(String queue, Collection<Long> taskIds);

  /** Cancels each of the queue's failed tasks, and says how many there were. */
  long discardFailed(String queue);

  /** As {@link #discardFailed(String)}, for those of up to 10,000 tasks that have failed. */
  long discardFailed(String queue, Collection<Long> taskIds);

  /** Stops the job's schedule and all its runs until it is resumed, across deploys too. */
  void pauseJob(String job);

  /** Undoes {@link #pauseJob}. */
  void resumeJob(String job);

  /**
   * Removes a job that no member defines, and cancels its open runs. A queue must have no task that
   * is waiting, running or failed, and no schedule.
   */
  void removeJob(String job);

  /**
   * Puts a schedule in place of the code's until it is reset, across deploys too. The old one owns
   * the fire times up to now.
   *
   * @throws IllegalArgumentException as {@link #previewSchedule(String, Schedule)} does
   */
  void overrideSchedule(String job, Schedule schedule);

  /** Goes back to the code's schedule, if the job's is overridden. */
  void resetSchedule(String job);

  /**
   * Checks a schedule for the job, and saves nothing. The result has the job's {@code H} and the
   * stored calendar, so {@link Schedule#next(Instant, int)} gives the true firings.
   *
   * @throws IllegalArgumentException if its calendar is not stored, or it fires more often than
   *     {@link Job.Builder#shortestPeriod} allows. The message is fit to show to an end user.
   */
  Schedule previewSchedule(String job, Schedule schedule);

  /**
   * As {@link #previewSchedule(String, Schedule)}, for a key of a queue. A fixed delay is refused.
   */
  Schedule previewSchedule(TaskQueue<?> queue, String key, Schedule schedule);

  /**
   * Has the task enqueued at each of the schedule's fire times, in place of any schedule that its
   * key has. The old one owns the fire times up to now, and a paused one stays paused. This and the
   * other calls on keys' schedules join the caller's transaction.
   *
   * @return false if the key had this very schedule, payload and group
   * @throws IllegalArgumentException if the task has no key, or as {@link
   *     #previewSchedule(TaskQueue, String, Schedule)} does
   */
  boolean putSchedule(QueuedTask task, Schedule schedule);

  /** As {@link #putSchedule}, for a key that has a schedule. Its payload and group stay. */
  boolean changeSchedule(TaskQueue<?> queue, String key, Schedule schedule);

  /** Stops the key's schedule from firing. Tasks that it has enqueued go on. */
  void pauseSchedule(TaskQueue<?> queue, String key);

  /** Undoes {@link #pauseSchedule}. The misfire policy applies to the firings in between. */
  void resumeSchedule(TaskQueue<?> queue, String key);

  /**
   * Removes the key's schedule. Tasks that it has enqueued go on.
   *
   * @return whether there was one
   */
  boolean removeSchedule(TaskQueue<?> queue, String key);

  /** The key's schedule. */
  Optional<ScheduleInfo> findSchedule(TaskQueue<?> queue, String key);

  /**
   * Up to {@code limit} (1 to 10,000) schedules whose keys begin with the prefix, by key, from
   * after that key. Either may be empty.
   */
  List<ScheduleInfo> schedules(TaskQueue<?> queue, String keyPrefix, String after, int limit);

  /**
   * Stores the calendar, in place of any of its name. Its schedules follow it from their next
   * firing.
   */
  void putCalendar(WorkCalendar calendar);

  /**
   * Edits a stored calendar, and returns the result. If another edit comes between, the function is
   * called again.
   */
  WorkCalendar changeCalendar(String name, UnaryOperator<WorkCalendar> change);

  /** Removes a calendar that no schedule names, nor any replaced one that still owes firings. */
  void removeCalendar(String name);

  /** One calendar. */
  Optional<WorkCalendar> findCalendar(String name);

  /**
   * Up to {@code limit} (1 to 10,000) calendars whose names hold the text, by name, from after that
   * name. Either may be empty.
   */
  List<WorkCalendar> calendars(String nameContains, String after, int limit);

  /** Stops the run's tasks from being claimed, and asks its running handlers to stop. */
  void pauseRun(long runId);

  /** Undoes {@link #pauseRun}. */
  void resumeRun(long runId);

  /**
   * Cancels the run's waiting tasks and tells its running handlers to stop. In a caller's
   * transaction, the leader does that just after the commit, unless the run has ended by then.
   */
  void cancel(long runId);

  /**
   * Reopens a failed or cancelled run for the tasks that did not succeed; in a workflow, those of
   * every step.
   */
  void retry(long runId);

  /**
   * Takes failed tasks of a finished run, a plain job's or a step's, for succeeded, as when their
   * work was done by hand. They leave no result. Unless the run was cancelled or cut short, it
   * reopens for what they held up; other failed tasks stay so. The history keeps the reason. A
   * sweep's ranges and {@code onFinish} are refused.
   */
  void markDone(long runId, Collection<String> tasks, String reason);

  /**
   * Applies work of a finished run again, on purpose, and records that in the history.
   *
   * @return the reopened run, which for a step is its workflow's
   */
  Run rerun(RerunRequest request);

  /**
   * What {@link #rerun} would apply again, and changes nothing: for each job or step, in order, how
   * many tasks that have succeeded.
   */
  Map<String, Long> previewRerun(RerunRequest request);

  /**
   * Queues runs for past firings of the job's schedule, oldest first. The job's own firings go
   * before them, and are not skipped for them.
   *
   * @return every firing in the range that is due, at most 10,000
   */
  List<FiringInfo> backfill(BackfillRequest request);

  /** What {@link #backfill} would find and choose, and changes nothing. */
  List<FiringInfo> previewBackfill(BackfillRequest request);

  /** A workflow's steps in that run, each after those that it needs; empty for any other run. */
  List<StepInfo> steps(long runId);

  /** The workflow's run that this one is a step of. */
  OptionalLong workflowOf(long runId);

  /**
   * By step, in their order, the task of that name in each step of a workflow's run that has one.
   */
  Map<String, TaskInfo> follow(long runId, String task);

  /** What the run's succeeded tasks have left so far, in queue order, read a page at a time. */
  Stream<TaskResult> results(long runId);

  /**
   * Tells a sweep's run that the tables which have its tables' names now are the same ones, with
   * the same rows and keys, as after a restore that it could not follow. Each is taken once, as its
   * next task finds it. If the run has failed, {@link #retry} it afterwards.
   */
  void acceptTables(long runId);

  /**
   * Gives a sweep's run these limits, in place of any that it was given before. Every node follows
   * them within a second, and they last until the run ends.
   */
  void steer(long runId, SweepLimits limits);

  /** Makes the node hand back its tasks and claim no more. */
  void drain(String node);

  /**
   * A handle on an existing run, to await it.
   *
   * @throws MusterException if this scheduler has no such run
   */
  Run run(long runId);

  /** The members and the leader. */
  ClusterInfo cluster();

  /** A page of jobs, by name. */
  List<JobInfo> jobs(JobQuery query);

  /** One job. */
  Optional<JobInfo> findJob(String job);

  /**
   * What is waiting and running, for each job with an open run, by name; at most 10,000. A queue's
   * entry is a {@link TaskQueueInfo}.
   */
  List<QueueInfo> queues();

  /** The queues, by name, including those that have tasks and no node yet; at most 10,000. */
  List<TaskQueueInfo> taskQueues();

  /** One queue. */
  Optional<TaskQueueInfo> findQueue(String queue);

  /**
   * Up to {@code limit} (1 to 1,000) of the queue's blocked groups, with those that a failed task
   * holds first. It looks at the first 10,000 failed tasks, and the next 10,000 to be due.
   */
  List<BlockedGroup> blockedGroups(String queue, int limit);

  /** A page of runs, newest first. */
  List<RunInfo> runs(RunQuery query);

  /** One run. */
  Optional<RunInfo> findRun(long runId);

  /**
   * How far the run has come. For an open run this counts its tasks, so poll it with a pause. For a
   * queue it has only the tasks that are waiting, running or failed, as {@link TaskQueueInfo}
   * counts them.
   */
  Optional<RunProgress> progress(long runId);

  /**
   * Progress for each table among the run's first 100,000 tasks, if one of the first 10,000 is a
   * table task: the first {@code limit} (1 to 10,000), with those that have running or failed tasks
   * first and those that are done last.
   */
  List<TableProgress> tables(long runId, int limit);

  /**
   * The run's first 10,000 failed tasks, grouped by error: the 100 largest groups, largest first.
   */
  List<FailureGroup> failures(long runId);

  /** The first {@code limit} (1 to 10,000) rows that the run's sweep passed over. */
  List<BadRowInfo> badRows(long runId, int limit);

  /**
   * A sweep's limits, waits and versions. Empty unless the run has planned a sweep of some rows.
   */
  Optional<SweepInfo> findSweep(long runId);

  /** Which node ran what, and when. */
  RunTimeline timeline(long runId);

  /** A page of a run's tasks, in queue order. */
  List<TaskInfo> tasks(TaskQuery query);

  /** One task. */
  Optional<TaskInfo> findTask(long runId, long taskId);

  /** The task's last 100 attempts, newest first. */
  List<AttemptInfo> attempts(long runId, long taskId);

  /**
   * The same scheduler, with controls that the history puts down to this user.
   *
   * @param via the way in, such as {@code "back office"}
   */
  Admin actingAs(String user, String via);

  /** A page of who changed what, and of the nodes that joined, left or died; newest first. */
  List<HistoryEntry> history(HistoryQuery query);

  /**
   * The last {@code limit} (1 to 10,000) lines that the task's attempts logged, oldest first. A
   * running attempt's lines arrive within about a second.
   */
  List<TaskLogLine> taskLog(long runId, long taskId, int limit);

  /**
   * What is wrong now, by kind and then by job: the same that alerts tell of, by the same limits.
   * It needs no live node. A paused job or run is neither overdue nor too long.
   */
  List<JobProblem> problems();
}
