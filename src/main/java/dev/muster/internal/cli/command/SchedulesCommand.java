package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.ScheduleInfo;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.Schedule;
import dev.muster.queue.TaskQueue;
import java.time.Instant;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "schedules", description = "List the schedules of a queue's keys.")
public final class SchedulesCommand extends ClusterCommand {
  @Parameters(index = "0", paramLabel = "QUEUE", description = "The queue's name.")
  String queue = "";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "PREFIX",
      description = "Only keys that begin with this.")
  String prefix = "";

  @Option(names = "--after", paramLabel = "KEY", description = "Go on from after this key.")
  String after = "";

  @Option(
      names = {"-n", "--limit"},
      paramLabel = "N",
      description = "The most to list, up to 10000. Default: 100.")
  int limit = 100;

  @Override
  Exit run(Session session) {
    Admin admin = withJob(session, queue);
    TaskQueue<String> keyed = TaskQueue.of(queue, String.class);
    List<ScheduleInfo> page = admin.schedules(keyed, prefix, after, limit);
    if (page.size() == limit) {
      String last = page.get(limit - 1).key();
      if (!admin.schedules(keyed, prefix, last, 1).isEmpty()) {
        Terminal.note("There are more; go on with --after " + Texts.quote(last) + ".");
      }
    }
    Instant now = session.now();
    Grid grid = new Grid("KEY", "GROUP", "SCHEDULE", "NEXT", "LAST");
    for (ScheduleInfo info : page) {
      grid.row(
          info.key(),
          info.group().orElse(""),
          info.problem()
              .map(problem -> "It cannot fire. " + problem)
              .or(() -> info.schedule().map(Schedule::describe))
              .orElse(""),
          info.paused()
              ? "paused"
              : info.nextFiring().map(at -> Wording.relative(at, now)).orElse("-"),
          info.lastFiring().map(at -> Wording.relative(at, now)).orElse("-"));
    }
    return show(
        JsonShapes.array(page, info -> shape(admin, keyed, info)),
        page.isEmpty() ? () -> Terminal.print("No key's schedule matches.") : grid::print);
  }

  static ObjectNode shape(Admin admin, TaskQueue<?> queue, ScheduleInfo info) {
    return JsonShapes.object()
        .put("scheduler", admin.scheduler())
        .put("job", queue.name())
        .put("key", info.key())
        .put("group", info.group().orElse(null))
        .put("schedule", info.schedule().map(Schedule::toString).orElse(null))
        .put("description", info.schedule().map(Schedule::describe).orElse(null))
        .put("scheduleProblem", info.problem().orElse(null))
        .put("paused", info.paused())
        .put("nextFiring", info.nextFiring().map(Instant::toString).orElse(null))
        .put("lastFiring", info.lastFiring().map(Instant::toString).orElse(null));
  }
}
