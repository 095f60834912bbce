package dev.muster.dashboard;

import dev.muster.admin.ClusterInfo;
import dev.muster.admin.MemberInfo;
import dev.muster.admin.QueueInfo;
import dev.muster.admin.RunQuery;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** The first page: the leader, the members, the open work and the latest runs. */
final class ClusterPage {
  private static final int LATEST_RUNS = 8;
  private static final int MAX_ROWS = 500;

  private ClusterPage() {}

  static Model cluster(Visit visit) {
    ClusterInfo cluster = visit.cluster();
    List<MemberInfo> live = cluster.members().stream().filter(MemberInfo::live).toList();
    List<QueueInfo> queues = visit.admin().queues();
    Optional<String> leader = cluster.leader().map(MemberInfo::name);
    Duration oldest =
        queues.stream()
            .map(QueueInfo::oldestWait)
            .max(Comparator.naturalOrder())
            .orElse(Duration.ZERO);
    return new Model()
        .with("title", "Cluster")
        .with("leader", leader)
        .with("term", cluster.term())
        .with("nodes", live.size())
        .with("silent", cluster.members().size() - live.size())
        .with("running", Wording.number(live.stream().mapToLong(MemberInfo::running).sum()))
        .with(
            "threads", Wording.count(live.stream().mapToLong(MemberInfo::threads).sum(), "thread"))
        .with("waiting", Wording.number(queues.stream().mapToLong(QueueInfo::waitingTasks).sum()))
        .with("oldest", wait(oldest))
        .list("members", cluster.members(), member -> member(member, leader))
        .list("queues", queues.subList(0, Math.min(queues.size(), MAX_ROWS)), ClusterPage::queue)
        .list("runs", visit.admin().runs(RunQuery.all().limit(LATEST_RUNS)), visit::runRow);
  }

  private static Model member(MemberInfo member, Optional<String> leader) {
    boolean drainable = member.live() && member.state() != MemberInfo.State.DRAINING;
    return new Model()
        .with("name", member.name())
        .with("leads", leader.equals(Optional.of(member.name())))
        .with("state", member.live() ? Wording.word(member.state()) : "lost")
        .with("load", member.running() + " / " + member.threads())
        .with("width", Formats.percent(member.running() / (double) Math.max(1, member.threads())))
        .with("heartbeat", Wording.spacedDuration(member.heartbeatAge()))
        .with("actions", drainable ? List.of(Action.DRAIN.button(member.name())) : List.of());
  }

  private static Model queue(QueueInfo queue) {
    return new Model()
        .with("job", queue.job())
        .with("href", Links.job(queue.job()))
        .with("running", Wording.number(queue.runningTasks()))
        .with("waiting", Wording.number(queue.waitingTasks()))
        .with("waitingRuns", Wording.number(queue.waitingRuns()))
        .with("oldest", wait(queue.oldestWait()));
  }

  private static String wait(Duration wait) {
    return wait.isZero() ? "" : Wording.spacedDuration(wait);
  }
}
