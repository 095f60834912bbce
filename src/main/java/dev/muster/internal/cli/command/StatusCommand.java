package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.ClusterInfo;
import dev.muster.admin.MemberInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunProgress;
import dev.muster.admin.RunQuery;
import dev.muster.admin.TaskQueueInfo;
import dev.muster.admin.WaitReason;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.QueueReport;
import dev.muster.internal.cli.output.RunReport;
import dev.muster.internal.cli.output.Span;
import dev.muster.internal.cli.output.SweepReport;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Wording;
import dev.muster.job.RunState;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "status",
    description = "Show the leader, the members and the open runs, or one run.")
public final class StatusCommand extends ClusterCommand {
  private static final int MAX_RUNS_PER_STATE = 50;

  @Parameters(
      arity = "0..1",
      paramLabel = "RUN",
      description = "A run's id, for its progress, steps, tables and failures.")
  @Nullable Long run;

  private record Snapshot(
      Admin admin, ClusterInfo cluster, List<RunProgress> openRuns, List<TaskQueueInfo> queues) {}

  @Override
  Exit run(Session session) {
    if (run != null) {
      Admin admin = withRun(session, run);
      RunReport report = report(session, admin, run);
      RunInfo found = report.progress().run();
      return show(
          report.json(),
          found.isQueue() ? () -> QueueReport.read(admin, found.job()).print() : report::print);
    }
    List<Snapshot> snapshots = all(session).stream().map(StatusCommand::read).toList();
    return show(JsonShapes.array(snapshots, StatusCommand::json), () -> print(snapshots));
  }

  private static Snapshot read(Admin admin) {
    Map<Long, RunProgress> open = new LinkedHashMap<>();
    for (RunState state : List.of(RunState.RUNNING, RunState.PLANNING, RunState.WAITING)) {
      for (RunInfo run : admin.runs(RunQuery.all().state(state).limit(MAX_RUNS_PER_STATE))) {
        admin.progress(run.id()).ifPresent(progress -> open.put(run.id(), progress));
      }
    }
    return new Snapshot(admin, admin.cluster(), List.copyOf(open.values()), admin.taskQueues());
  }

  private static JsonNode json(Snapshot snapshot) {
    String scheduler = snapshot.admin().scheduler();
    ClusterInfo cluster = snapshot.cluster();
    return JsonShapes.object()
        .put("scheduler", scheduler)
        .put("now", cluster.now().toString())
        .put("leader", cluster.leader().map(MemberInfo::name).orElse(null))
        .put("term", cluster.term())
        .<ObjectNode>set("members", JsonShapes.array(cluster.members(), JsonShapes::member))
        .<ObjectNode>set(
            "queues",
            JsonShapes.array(snapshot.queues(), queue -> QueueReport.json(scheduler, queue)))
        .set(
            "openRuns",
            JsonShapes.array(snapshot.openRuns(), run -> JsonShapes.withProgress(scheduler, run)));
  }

  private static void print(List<Snapshot> snapshots) {
    if (snapshots.isEmpty()) {
      Terminal.print("No node has joined yet. A scheduler appears here once one has.");
    }
    for (int i = 0; i < snapshots.size(); i++) {
      if (i > 0) {
        Terminal.print("");
      }
      print(snapshots.get(i));
    }
  }

  private static void print(Snapshot snapshot) {
    ClusterInfo cluster = snapshot.cluster();
    long live = cluster.members().stream().filter(MemberInfo::live).count();
    String term = " (term " + cluster.term() + ")";
    Terminal.print(
        Span.heading("Scheduler " + snapshot.admin().scheduler()),
        ": " + Wording.count(live, "live member"),
        ", " + cluster.leader().map(leader -> "led by " + leader.name() + term).orElse("no leader"),
        ", " + Wording.count(snapshot.openRuns().size(), "open run"));
    Grid members = new Grid("MEMBER", "STATE", "TASKS>", "HEARTBEAT>", "JOINED>");
    for (MemberInfo member : cluster.members()) {
      members.row(
          member.name(),
          Span.state(member.live() ? Wording.word(member.state()) : "dead"),
          member.running() + "/" + member.threads(),
          Wording.duration(member.heartbeatAge()) + " ago",
          Wording.relative(member.joinedAt(), cluster.now()));
    }
    members.printSection();
    Grid queues = QueueReport.grid();
    snapshot.queues().forEach(queue -> QueueReport.addTo(queues, "", queue));
    queues.printSection();
    Grid runs =
        new Grid(
            "RUN>",
            "JOB",
            "STATE",
            "DONE>",
            "WAITING>",
            "RUNNING>",
            "FAILED>",
            "ELAPSED>",
            "LEFT>",
            "WAITS BECAUSE");
    for (RunProgress progress : snapshot.openRuns()) {
      RunInfo run = progress.run();
      boolean stuck =
          run.waitReason().filter(why -> why.kind() == WaitReason.Kind.NO_NODE).isPresent();
      runs.row(
          run.id(),
          run.job(),
          stuck ? Span.state("no node") : Span.state(run),
          Wording.percent(progress.fraction()),
          Wording.number(progress.waitingTasks()),
          Wording.number(progress.runningTasks()),
          Wording.number(progress.failedTasks()),
          run.startedAt().isEmpty() ? "-" : Wording.duration(run.duration()),
          progress.timeLeft().map(Wording::duration).orElse("-"),
          run.waitReason().map(WaitReason::text).orElse(""));
    }
    runs.printSection();
    Grid waits = new Grid("RUN>", "THE SWEEP WAITS BECAUSE");
    for (RunProgress progress : snapshot.openRuns()) {
      SweepReport.waits(snapshot.admin(), progress.run().id())
          .forEach(why -> waits.row(progress.run().id(), why));
    }
    waits.printSection();
  }
}
