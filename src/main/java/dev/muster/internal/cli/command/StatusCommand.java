package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.ClusterInfo;
import dev.muster.admin.MemberInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunProgress;
import dev.muster.admin.RunQuery;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.RunReport;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.cli.output.Wording;
import dev.muster.job.RunState;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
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
      description = "A run's id, for its progress, tables and failures.")
  @Nullable Long run;

  private record Snapshot(
      String scheduler, ClusterInfo cluster, List<RunProgress> openRuns, Set<Long> withoutNode) {}

  @Override
  Exit run(Session session) {
    if (run != null) {
      RunReport report = RunReport.read(withRun(session, run), run);
      show(report::json, report::print);
      return Exit.DONE;
    }
    List<Snapshot> snapshots = all(session).stream().map(StatusCommand::read).toList();
    show(
        () -> JsonShapes.array(snapshots, StatusCommand::json),
        () -> {
          if (snapshots.isEmpty()) {
            Terminal.print("No node has joined yet. A scheduler appears here once one has.");
          }
          for (int i = 0; i < snapshots.size(); i++) {
            if (i > 0) {
              Terminal.print("");
            }
            print(snapshots.get(i));
          }
        });
    return Exit.DONE;
  }

  private static Snapshot read(Admin admin) {
    Map<Long, RunProgress> open = new LinkedHashMap<>();
    for (RunState state : List.of(RunState.RUNNING, RunState.PLANNING, RunState.WAITING)) {
      admin
          .runs(RunQuery.all().state(state).limit(MAX_RUNS_PER_STATE))
          .forEach(
              run -> admin.progress(run.id()).ifPresent(progress -> open.put(run.id(), progress)));
    }
    Set<Long> withoutNode =
        open.values().stream()
            .map(RunProgress::run)
            .filter(run -> RunReport.lacksNode(admin, run))
            .map(RunInfo::id)
            .collect(Collectors.toSet());
    return new Snapshot(
        admin.scheduler(), admin.cluster(), List.copyOf(open.values()), withoutNode);
  }

  private static JsonNode json(Snapshot snapshot) {
    ClusterInfo cluster = snapshot.cluster();
    ObjectNode shape =
        JsonShapes.object()
            .put("scheduler", snapshot.scheduler())
            .put("now", cluster.now().toString())
            .put("leader", cluster.leader().map(MemberInfo::name).orElse(null))
            .put("term", cluster.term());
    shape.set("members", JsonShapes.array(cluster.members(), JsonShapes::member));
    return shape.set(
        "openRuns",
        JsonShapes.array(
            snapshot.openRuns(), run -> JsonShapes.runWithProgress(snapshot.scheduler(), run)));
  }

  private static void print(Snapshot snapshot) {
    ClusterInfo cluster = snapshot.cluster();
    Terminal.print(
        List.of(
            new Terminal.Span("Scheduler " + snapshot.scheduler(), Terminal.Tone.HEADING),
            Terminal.Span.plain(
                ": %s, %s, %s"
                    .formatted(
                        Wording.count(
                            cluster.members().stream().filter(MemberInfo::live).count(),
                            "live member"),
                        cluster
                            .leader()
                            .map(
                                leader ->
                                    "led by " + leader.name() + " (term " + cluster.term() + ")")
                            .orElse("no leader"),
                        Wording.count(snapshot.openRuns().size(), "open run")))));
    Grid members = new Grid("MEMBER", "STATE", "TASKS>", "HEARTBEAT>", "JOINED>");
    for (MemberInfo member : cluster.members()) {
      members.row(
          member.name(),
          Wording.state(member.live() ? Wording.word(member.state()) : "dead"),
          member.running() + "/" + member.threads(),
          Wording.duration(member.heartbeatAge()) + " ago",
          Wording.relative(member.joinedAt(), cluster.now()));
    }
    members.printSection();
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
            "LEFT>");
    for (RunProgress progress : snapshot.openRuns()) {
      RunInfo run = progress.run();
      boolean stuck = snapshot.withoutNode().contains(run.id());
      runs.row(
          run.id(),
          run.job(),
          stuck ? Wording.state("no node") : Wording.state(run),
          Wording.percent(progress.fraction()),
          Wording.number(progress.waitingTasks()),
          Wording.number(progress.runningTasks()),
          Wording.number(progress.failedTasks()),
          run.startedAt().isEmpty() ? "-" : Wording.duration(run.duration()),
          progress.timeLeft().filter(left -> !stuck).map(Wording::duration).orElse("-"));
    }
    runs.printSection();
  }
}
