package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A command that retries or discards some or all of a queue's failed tasks. */
abstract class SettleCommand extends ClusterCommand {
  @Parameters(
      index = "1..*",
      paramLabel = "TASK",
      description = "The ids of the queue's failed tasks.")
  List<Long> ids = new ArrayList<>();

  @Option(names = "--all", description = "All of the queue's failed tasks.")
  boolean all;

  final boolean namesTasks() {
    return all || !ids.isEmpty();
  }

  final Exit settle(Session session, String queue, boolean retry) {
    if (all != ids.isEmpty()) {
      throw new IllegalArgumentException(
          "give either the ids of the queue's failed tasks, or --all");
    }
    Admin admin = withQueue(session, queue);
    Set<Long> named = Set.copyOf(ids);
    long tasks =
        retry
            ? (all ? admin.retryFailed(queue) : admin.retryFailed(queue, named))
            : (all ? admin.discardFailed(queue) : admin.discardFailed(queue, named));
    show(
        JsonShapes.object()
            .put("action", retry ? "retry" : "discard")
            .put("scheduler", admin.scheduler())
            .put("queue", queue)
            .put("tasks", tasks),
        (retry ? "Retried " : "Discarded ") + Wording.count(tasks, "task") + " of " + queue + ".");
    if (tasks < named.size()) {
      throw new MusterException(
          "the queue has no failed task for %s of the ids; 'muster tasks QUEUE --state failed' lists them"
              .formatted(named.size() - tasks));
    }
    return Exit.DONE;
  }
}
