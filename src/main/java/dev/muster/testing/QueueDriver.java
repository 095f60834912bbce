package dev.muster.testing;

import dev.muster.admin.Admin;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskQuery;
import dev.muster.admin.TaskQueueInfo;
import dev.muster.admin.TaskState;
import dev.muster.admin.WaitReason;
import dev.muster.internal.sql.Channel;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.text.Texts;
import dev.muster.queue.TaskQueue;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/** Looks into a test's queues, holds them, and moves their time. */
final class QueueDriver {
  private static final int PAGE = 10_000;
  private static final Set<WaitReason.Kind> PASSING =
      Set.of(WaitReason.Kind.TURN, WaitReason.Kind.LIMIT, WaitReason.Kind.NO_NODE);

  private static final String PAYLOADS =
      "SELECT payload FROM muster_tasks WHERE run_id = :run AND state <> 'cancelled' ORDER BY id";

  // Any claim, outcome or enqueue changes the text.
  private static final String SUMMARY =
      """
      SELECT concat_ws(' ', count(*), sum(token), count(finished_at)) AS text, bool_or(state = 'running') AS busy
      FROM muster_tasks WHERE enqueued_at IS NOT NULL""";

  private static final String TROUBLED =
      "SELECT run_id, id FROM muster_tasks WHERE enqueued_at IS NOT NULL AND (state = 'failed' OR state = 'waiting' AND failures > 0) ORDER BY id";

  // Nodes look again at a task only if it has arrived anew.
  private static final String MOVE_TASKS =
      """
      UPDATE muster_tasks SET due_at = due_at - :time::interval, enqueued_at = enqueued_at - :time::interval, arrived = pg_current_xact_id()
      WHERE enqueued_at IS NOT NULL AND state = 'waiting'""";

  private static final String MOVE_RATES =
      "UPDATE muster_rates SET free_at = free_at - extract(epoch FROM :time::interval)";

  private static final String RESTING =
      "SELECT group_name FROM muster_rates WHERE scheduler = :scheduler AND job = :job AND free_at > extract(epoch FROM now()) + 2";

  private record Summary(String text, boolean busy) {}

  private final Sql sql;
  private final Admin admin;
  private final Set<String> handled = ConcurrentHashMap.newKeySet();
  private final Set<String> held = ConcurrentHashMap.newKeySet();

  QueueDriver(Sql sql, Admin admin) {
    this.sql = sql;
    this.admin = admin;
  }

  <T> List<T> enqueued(TaskQueue<T> queue) {
    return sql
        .statement(PAYLOADS)
        .bind("run", QueueIds.run(sql.scheduler(), queue.name()))
        .read(row -> row.getString(1))
        .stream()
        .map(queue::payload)
        .toList();
  }

  /**
   * Notes the queues of the nodes that have just started. One of them is without a node only for a
   * moment.
   */
  void nodesStarted() {
    admin.taskQueues().stream()
        .filter(queue -> queue.liveNodes() > 0)
        .forEach(queue -> handled.add(queue.job()));
  }

  void hold() {
    admin.taskQueues().stream()
        .filter(queue -> handled.contains(queue.job()) && !queue.paused())
        .forEach(queue -> held.add(queue.job()));
    held.forEach(admin::pauseJob);
  }

  void passTime(Duration time) {
    sql.statement(SchedulerLock.TAKE, MOVE_TASKS, MOVE_RATES, Channel.SEND_WORK)
        .bind("time", time)
        .write();
  }

  List<TaskInfo> runDue(Duration patience) {
    long start = System.nanoTime();
    held.forEach(admin::resumeJob);
    try {
      while (!isAtRest()) {
        if (System.nanoTime() - start > patience.toNanos()
            || Thread.currentThread().isInterrupted()) {
          throw new AssertionError(
              "tasks are still due or running after "
                  + Texts.duration(patience)
                  + ": "
                  + admin.taskQueues());
        }
        LockSupport.parkNanos(20_000_000);
      }
    } finally {
      held.forEach(admin::pauseJob);
    }
    return sql.statement(TROUBLED).read(row -> new long[] {row.getLong(1), row.getLong(2)}).stream()
        .flatMap(task -> admin.findTask(task[0], task[1]).stream())
        .toList();
  }

  /**
   * The queues are read one after another, so the answer counts only if nothing changed meanwhile.
   */
  private boolean isAtRest() {
    Summary before = summary();
    return !before.busy()
        && admin.taskQueues().stream().noneMatch(this::hasWork)
        && summary().equals(before);
  }

  private boolean hasWork(TaskQueueInfo queue) {
    Set<String> resting =
        Set.copyOf(sql.statement(RESTING).bind("job", queue.job()).read(row -> row.getString(1)));
    if (resting.contains("") || !handled.contains(queue.job())) {
      return false;
    }
    TaskQuery query = TaskQuery.ofRun(queue.runId()).state(TaskState.WAITING).limit(PAGE);
    for (List<TaskInfo> page = admin.tasks(query);
        !page.isEmpty();
        page = admin.tasks(query.after(page.get(page.size() - 1).id()))) {
      if (page.stream()
          .anyMatch(task -> isNext(task) && !resting.contains(task.group().orElse("")))) {
        return true;
      }
    }
    return false;
  }

  /** A task that is behind another counts for nothing, as that one is looked at too. */
  private static boolean isNext(TaskInfo task) {
    return task.waitReason().filter(why -> PASSING.contains(why.kind())).isPresent();
  }

  private Summary summary() {
    return sql.statement(SUMMARY)
        .read(row -> new Summary(row.getString(1), row.getBoolean(2)))
        .get(0);
  }
}
