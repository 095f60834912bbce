package dev.muster.dashboard;

import dev.muster.admin.Admin;
import dev.muster.admin.BlockedGroup;
import dev.muster.admin.FailureGroup;
import dev.muster.admin.HistoryQuery;
import dev.muster.admin.JobInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskQuery;
import dev.muster.admin.TaskQueueInfo;
import dev.muster.admin.TaskState;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The list of queues, one queue, and the buttons for its failed tasks. */
final class QueuePages {
  private static final int MAX_QUEUES = 500;
  private static final int MAX_ROWS = 20;
  private static final int MAX_ERROR = 160;

  private QueuePages() {}

  static Model queues(Visit visit) {
    String filter = visit.query().text("q").strip();
    List<TaskQueueInfo> queues =
        visit.admin().taskQueues().stream()
            .filter(
                queue ->
                    queue.job().toLowerCase(Locale.ROOT).contains(filter.toLowerCase(Locale.ROOT)))
            .toList();
    return new Model()
        .with("title", "Queues")
        .with("q", filter)
        .with("more", queues.size() > MAX_QUEUES)
        .list("queues", queues.subList(0, Math.min(queues.size(), MAX_QUEUES)), QueuePages::row);
  }

  static Model queue(Visit visit) {
    Admin admin = visit.admin();
    TaskQueueInfo queue = find(admin, visit.query().text("name"));
    String name = queue.job();
    long run = queue.runId();
    List<BlockedGroup> blocked = admin.blockedGroups(name, MAX_ROWS);
    List<TaskInfo> failed =
        admin.tasks(TaskQuery.ofRun(run).state(TaskState.FAILED).limit(MAX_ROWS));
    return row(queue)
        .with("title", name)
        .with("keySchedules", KeySchedulePages.link(visit, name))
        .with("actions", actions(admin, queue))
        .with("allTasks", Links.to("tasks", "run", run))
        .with("waitingTasks", Links.to("tasks", "run", run, "state", TaskState.WAITING))
        .with("runningTasks", Links.to("tasks", "run", run, "state", TaskState.RUNNING))
        .with("failedTasks", Links.to("tasks", "run", run, "state", TaskState.FAILED))
        .list("groups", blocked, group -> group(visit, run, group))
        .with("moreGroups", queue.blockedGroups() > blocked.size())
        .list(
            "errors",
            admin.failures(run).stream().limit(MAX_ROWS).toList(),
            group -> error(run, group))
        .list("tasks", failed, QueuePages::task)
        .with(
            "changes",
            HistoryPage.latest(
                visit, HistoryQuery.all().job(name), Links.to("history", "job", name)));
  }

  /** A queue has one page, in place of its job's and its run's. */
  static Optional<String> inPlaceOf(Admin admin, String route, Fields query) {
    Optional<String> queue =
        switch (route) {
          case "job" ->
              admin
                      .findJob(query.text("name"))
                      .map(JobInfo::isQueue)
                      .orElseGet(() -> admin.findQueue(query.text("name")).isPresent())
                  ? Optional.of(query.text("name"))
                  : Optional.empty();
          case "run" ->
              admin.findRun(query.number("id")).filter(RunInfo::isQueue).map(RunInfo::job);
          default -> Optional.empty();
        };
    return queue.map(name -> Links.to("queue", "name", name, "done", query.text("done")));
  }

  static TaskQueueInfo find(Admin admin, String name) {
    return admin.findQueue(name).orElseThrow(() -> Refusal.missing("queue " + Texts.quote(name)));
  }

  /** The target is the run's id, and after a dot the task's. */
  static List<Model> buttons(long run, long task) {
    return List.of(
        Action.RETRY_TASK.button(run + "." + task), Action.DISCARD_TASK.button(run + "." + task));
  }

  /** The task that a button is for, in words. */
  static String describe(Admin admin, String target) {
    TaskInfo task = target(admin, target);
    return "task " + task.id() + " of " + queueOf(admin, task);
  }

  static String pageOf(String target, Object done) {
    return Links.to("run", "id", target.split("\\.", 2)[0], "done", done);
  }

  static void settle(Admin admin, Action action, String target) {
    TaskInfo task = target(admin, target);
    String queue = queueOf(admin, task);
    List<Long> ids = List.of(task.id());
    boolean retry = action == Action.RETRY_TASK;
    long changed = retry ? admin.retryFailed(queue, ids) : admin.discardFailed(queue, ids);
    // A second click finds the task as the first left it.
    TaskState now = target(admin, target).state();
    if (changed == 0 && retry == (now == TaskState.CANCELLED)) {
      throw new MusterException(
          "task %s is in state %s; only a failed task can be retried or discarded"
              .formatted(task.id(), Wording.word(now)));
    }
  }

  private static TaskInfo target(Admin admin, String target) {
    if (!target.matches("\\d{1,18}\\.\\d{1,18}")) {
      throw Refusal.malformed("It names no task.");
    }
    String[] ids = target.split("\\.", 2);
    return admin
        .findTask(Long.parseLong(ids[0]), Long.parseLong(ids[1]))
        .orElseThrow(() -> Refusal.missing("task " + ids[1] + " in run " + ids[0]));
  }

  private static String queueOf(Admin admin, TaskInfo task) {
    return admin
        .findRun(task.runId())
        .orElseThrow(() -> Refusal.missing("run " + task.runId()))
        .job();
  }

  private static List<Model> actions(Admin admin, TaskQueueInfo queue) {
    List<Model> actions = new ArrayList<>();
    if (queue.failedTasks() > 0) {
      actions.add(Action.RETRY_ALL.button(queue.job()));
      actions.add(Action.DISCARD_ALL.button(queue.job()));
    }
    if (admin.findRun(queue.runId()).filter(RunInfo::paused).isPresent()) {
      actions.add(Action.RESUME_RUN.button(queue.runId()));
    } else {
      admin
          .findJob(queue.job())
          .ifPresent(
              job ->
                  actions.add(
                      (job.paused() ? Action.RESUME_JOB : Action.PAUSE_JOB).button(job.name())));
    }
    if (queue.liveNodes() == 0
        && queue.waitingTasks() + queue.runningTasks() + queue.failedTasks() == 0) {
      actions.add(Action.REMOVE_JOB.button(queue.job()));
    }
    return actions;
  }

  private static Model row(TaskQueueInfo queue) {
    return new Model()
        .with("name", queue.job())
        .with("href", Links.to("queue", "name", queue.job()))
        .with("paused", queue.paused())
        .with("nodes", queue.liveNodes())
        .with("ready", count(queue.readyTasks()))
        .with("delayed", count(queue.delayedTasks()))
        .with("running", count(queue.runningTasks()))
        .with("failed", count(queue.failedTasks()))
        .with("anyFailed", queue.failedTasks() > 0)
        .with(
            "blocked",
            queue.blockedGroups() == 0 ? "" : Wording.count(queue.blockedGroups(), "blocked group"))
        .with(
            "oldest", queue.oldestWait().isZero() ? "" : Wording.spacedDuration(queue.oldestWait()))
        .with("rate", Formats.rate(queue.tasksPerSecond()));
  }

  private static Model group(Visit visit, long run, BlockedGroup group) {
    return new Model()
        .with("group", group.group())
        .with("id", group.taskId())
        .with("href", Links.task(run, group.taskId()))
        .with("error", Texts.cut(group.error().orElse(""), MAX_ERROR))
        .with("retryAt", group.retryAt().map(visit::time))
        .with("waiting", Wording.upTo(group.waitingTasks(), BlockedGroup.MAX_COUNT))
        .with("actions", group.retryAt().isPresent() ? List.of() : buttons(run, group.taskId()));
  }

  private static Model error(long run, FailureGroup group) {
    return new Model()
        .with("error", group.pattern())
        .with("count", Wording.count(group.count(), "task"))
        .with("href", Links.to("tasks", "run", run, "like", group.firstTaskId()));
  }

  private static Model task(TaskInfo task) {
    return new Model()
        .with("name", task.name())
        .with("id", task.id())
        .with("group", task.group())
        .with("href", Links.task(task.runId(), task.id()))
        .with("error", Texts.cut(task.error().orElse(""), MAX_ERROR))
        .with("actions", buttons(task.runId(), task.id()));
  }

  private static String count(long tasks) {
    return Wording.upTo(tasks, TaskQueueInfo.MAX_COUNT);
  }
}
