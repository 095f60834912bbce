package dev.muster.internal.admin;

import dev.muster.admin.EnqueueResult;
import dev.muster.admin.TaskInfo;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.queue.CommitHints;
import dev.muster.internal.store.queue.EnqueueStore;
import dev.muster.internal.store.queue.FailedTaskStore;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import dev.muster.queue.QueuedTask;
import dev.muster.queue.TaskQueue;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The part of {@link Admin} that is about queues' tasks. */
abstract class QueueControls extends ScheduleControls {
  private static final int MAX_IDS = 10_000;

  private record Enqueued(long taskId, boolean added) implements EnqueueResult {}

  QueueControls(Sql sql, String scheduler, Caller by) {
    super(sql, scheduler, by);
  }

  @Override
  public EnqueueResult enqueue(QueuedTask task) {
    EnqueueStore.Added added = add(EnqueueStore.batches(Collections.singleton(task))).get(0);
    return new Enqueued(added.taskId(), added.tasks() > 0);
  }

  @Override
  public long enqueue(Collection<QueuedTask> tasks) {
    return add(EnqueueStore.batches(Checks.given("tasks", tasks))).stream()
        .mapToLong(EnqueueStore.Added::tasks)
        .sum();
  }

  @Override
  public boolean cancel(TaskQueue<?> queue, String key) {
    return producer().cancel(Checks.given("queue", queue).name(), checkedKey(key));
  }

  @Override
  public Optional<TaskInfo> findTask(TaskQueue<?> queue, String key) {
    return new TaskView(reads())
        .byKey(QueueIds.run(scheduler, Checks.given("queue", queue).name()), checkedKey(key));
  }

  @Override
  public long retryFailed(String queue) {
    return settle(queue, true, null);
  }

  @Override
  public long retryFailed(String queue, Collection<Long> taskIds) {
    return settle(queue, true, Checks.given("task ids", taskIds));
  }

  @Override
  public long discardFailed(String queue) {
    return settle(queue, false, null);
  }

  @Override
  public long discardFailed(String queue, Collection<Long> taskIds) {
    return settle(queue, false, Checks.given("task ids", taskIds));
  }

  private List<EnqueueStore.Added> add(List<EnqueueStore.Batch> batches) {
    EnqueueStore store = producer();
    Map<String, String[]> traces = new HashMap<>();
    Function<EnqueueStore.Batch, String[]> trace =
        batch -> traces.computeIfAbsent(batch.tasks().get(0).queue(), by.traces()::send);
    List<EnqueueStore.Added> added =
        batches.size() > 1 && !store.sql().isJoined()
            ? pooled.inTransaction(
                own ->
                    batches.stream()
                        .map(batch -> new EnqueueStore(own).add(batch, trace.apply(batch)))
                        .toList())
            : batches.stream().map(batch -> store.add(batch, trace.apply(batch))).toList();
    if (!added.isEmpty()) {
      CommitHints.afterCommit(pooled, added.get(0).transaction(), false);
    }
    return added;
  }

  private EnqueueStore producer() {
    return new EnqueueStore(callersTransaction().map(pooled::within).orElse(pooled));
  }

  private long settle(String queue, boolean retry, @Nullable Collection<Long> ids) {
    String name = Checks.name("queue name", queue);
    if (ids != null) {
      Checks.between("the number of task ids", ids.size(), 0, MAX_IDS);
      ids.forEach(id -> Checks.given("a task id", id));
    }
    if (!new JobStore(sql).isQueue(name)) {
      throw findJob(name).isEmpty()
          ? noSuchJob(name)
          : new MusterException(
              "job " + Texts.quote(name) + " is not a queue; retry its run instead");
    }
    long run = QueueIds.run(scheduler, name);
    FailedTaskStore store = new FailedTaskStore(sql);
    long tasks = ids == null ? store.settleAll(run, retry) : store.settle(run, retry, ids);
    if (tasks > 0) {
      String what = (retry ? "retried " : "discarded ") + tasks + " failed task(s)";
      history.aboutRun(retry ? "retried" : "edited", run, what).statement().write();
    }
    return tasks;
  }

  static String checkedKey(String key) {
    return Checks.exactName("key", key, Checks.MAX_TASK_NAME);
  }
}
