package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.admin.Admin;
import dev.muster.admin.TaskQueueInfo;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.QueueReport;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "queues",
    description = "List the queues, or show one's blocked groups and failures.")
public final class QueuesCommand extends ClusterCommand {
  @Parameters(arity = "0..1", paramLabel = "QUEUE", description = "A queue's name.")
  @Nullable String queue;

  @Override
  Exit run(Session session) {
    if (queue != null) {
      QueueReport report = QueueReport.read(withQueue(session, queue), queue);
      return show(report.json(), report::print);
    }
    List<Admin> admins = all(session);
    List<JsonNode> shapes = new ArrayList<>();
    Grid grid = QueueReport.grid();
    for (Admin admin : admins) {
      for (TaskQueueInfo found : admin.taskQueues()) {
        shapes.add(QueueReport.json(admin.scheduler(), found));
        QueueReport.addTo(grid, admins.size() > 1 ? admin.scheduler() : "", found);
      }
    }
    JsonNode listed = JsonShapes.array(shapes, shape -> shape);
    return shapes.isEmpty()
        ? show(listed, "No queues. One appears here once it has a task or a node.")
        : show(listed, grid::print);
  }
}
