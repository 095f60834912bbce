package dev.muster.internal.cli.output;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.BlockedGroup;
import dev.muster.admin.FailureGroup;
import dev.muster.admin.TaskQueueInfo;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import java.time.Instant;
import java.util.List;
import java.util.Locale;

/** One queue in full: its counts, its blocked groups and its failures. */
public record QueueReport(
    String scheduler,
    TaskQueueInfo queue,
    List<BlockedGroup> blocked,
    List<FailureGroup> failures) {
  private static final int MAX_GROUPS = 100;
  private static final int MAX_ERROR = 100;

  public static QueueReport read(Admin admin, String name) {
    TaskQueueInfo queue =
        admin
            .findQueue(name)
            .orElseThrow(
                () -> new MusterException("queue " + Texts.quote(name) + " has been removed"));
    return new QueueReport(
        admin.scheduler(),
        queue,
        admin.blockedGroups(name, MAX_GROUPS),
        admin.failures(queue.runId()));
  }

  public static Grid grid() {
    return new Grid(
        "SCHEDULER",
        "QUEUE",
        "STATE",
        "READY>",
        "DELAYED>",
        "RUNNING>",
        "FAILED>",
        "BLOCKED GROUPS>",
        "OLDEST WAIT>",
        "PER SECOND>");
  }

  /** Adds a row to a {@link #grid}. The scheduler may be empty. */
  public static void addTo(Grid grid, String scheduler, TaskQueueInfo queue) {
    grid.row(
        scheduler,
        queue.job(),
        queue.paused() ? Span.state("paused") : queue.liveNodes() == 0 ? Span.state("no node") : "",
        count(queue.readyTasks()),
        count(queue.delayedTasks()),
        count(queue.runningTasks()),
        count(queue.failedTasks()),
        queue.blockedGroups() == 0 ? "" : Wording.number(queue.blockedGroups()),
        queue.oldestWait().isZero() ? "-" : Wording.duration(queue.oldestWait()),
        String.format(Locale.ROOT, "%,.1f", queue.tasksPerSecond()));
  }

  public static ObjectNode json(String scheduler, TaskQueueInfo queue) {
    return JsonShapes.object()
        .put("scheduler", scheduler)
        .put("name", queue.job())
        .put("runId", queue.runId())
        .put("paused", queue.paused())
        .put("liveNodes", queue.liveNodes())
        .put("ready", queue.readyTasks())
        .put("delayed", queue.delayedTasks())
        .put("running", queue.runningTasks())
        .put("failed", queue.failedTasks())
        .put("blockedGroups", queue.blockedGroups())
        .put("oldestWaitMillis", queue.oldestWait().toMillis())
        .put("tasksPerSecond", queue.tasksPerSecond());
  }

  public ObjectNode json() {
    return json(scheduler, queue)
        .<ObjectNode>set("blocked", JsonShapes.array(blocked, QueueReport::group))
        .set("failures", JsonShapes.array(failures, JsonShapes::failure));
  }

  public void print() {
    Terminal.print(
        Span.heading("Queue " + queue.job()),
        ": " + Wording.count(queue.liveNodes(), "live node") + ", run " + queue.runId());
    Grid counts = grid();
    addTo(counts, "", queue);
    counts.printSection();
    Grid groups = new Grid("BLOCKED GROUP", "WAITING>", "BY TASK>", "UNTIL", "ERROR");
    for (BlockedGroup group : blocked) {
      groups.row(
          group.group(),
          Wording.upTo(group.waitingTasks(), BlockedGroup.MAX_COUNT),
          group.taskId(),
          group.retryAt().map(Wording::time).orElse("retried or discarded"),
          Texts.cut(group.error().orElse(""), MAX_ERROR));
    }
    groups.printSection();
    Grid errors = new Grid("FAILED>", "FIRST TASK>", "ERROR");
    failures.forEach(
        group -> errors.row(Wording.number(group.count()), group.firstTaskId(), group.pattern()));
    errors.printSection();
  }

  private static ObjectNode group(BlockedGroup group) {
    return JsonShapes.object()
        .put("group", group.group())
        .put("taskId", group.taskId())
        .put("retryAt", group.retryAt().map(Instant::toString).orElse(null))
        .put("error", group.error().orElse(null))
        .put("waiting", group.waitingTasks());
  }

  private static String count(long tasks) {
    return Wording.upTo(tasks, TaskQueueInfo.MAX_COUNT);
  }
}
