package dev.muster.dashboard;

import dev.muster.admin.Admin;
import dev.muster.admin.ClusterInfo;
import dev.muster.admin.JobInfo;
import dev.muster.admin.JobProblem;
import dev.muster.admin.JobQuery;
import dev.muster.admin.MemberInfo;
import dev.muster.admin.QueueInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * The first page: what needs attention, then the members, the open work and each job's last run.
 */
final class ClusterPage {
  private static final int LATEST_RUNS = 12;
  private static final int MAX_ATTENTION = 50;
  private static final int MAX_ROWS = 500;

  private ClusterPage() {}

  static Model cluster(Visit visit) {
    ClusterInfo cluster = visit.cluster();
    List<MemberInfo> live = cluster.members().stream().filter(MemberInfo::live).toList();
    List<QueueInfo> queues =
        visit.admin().queues().stream()
            .filter(queue -> queue.waitingRuns() + queue.waitingTasks() + queue.runningTasks() > 0)
            .toList();
    List<Model> attention = attention(visit);
    Optional<String> leader = cluster.leader().map(MemberInfo::name);
    Duration oldest =
        queues.stream()
            .map(QueueInfo::oldestWait)
            .max(Comparator.naturalOrder())
            .orElse(Duration.ZERO);
    return new Model()
        .with("title", "Overview")
        .list("attention", attention.subList(0, Math.min(attention.size(), MAX_ATTENTION)))
        .with("moreAttention", attention.size() > MAX_ATTENTION)
        .with("leaderless", leader.isEmpty() && !live.isEmpty())
        .with("vacant", live.isEmpty())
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
        .list(
            "runs",
            visit.admin().runs(RunQuery.all().latestOnly(true).limit(LATEST_RUNS)),
            visit::runRow);
  }

  private static List<Model> attention(Visit visit) {
    Admin admin = visit.admin();
    List<Model> rows = new ArrayList<>();
    for (JobProblem problem : admin.problems()) {
      String href =
          problem.runId().isPresent()
              ? Links.run(problem.runId().getAsLong())
              : Links.job(problem.job());
      rows.add(
          concern(
              problem.job(),
              href,
              "failed",
              Wording.word(problem.kind()).replace('_', ' '),
              problem.text()));
    }
    for (JobInfo job : admin.jobs(JobQuery.all().pausedOnly(true).limit(MAX_ATTENTION + 1))) {
      rows.add(
          concern(
              job.name(),
              Links.job(job.name()),
              "paused",
              "paused",
              "nothing of it runs until it is resumed"));
    }
    for (RunInfo run : admin.runs(RunQuery.all().pausedOnly(true).limit(MAX_ROWS))) {
      if (run.paused()) {
        rows.add(
            concern(
                run.job(),
                Links.run(run.id()),
                "paused",
                "paused",
                "run " + Formats.label(run) + " is paused"));
      }
    }
    return rows;
  }

  private static Model concern(String job, String href, String style, String label, String text) {
    return new Model()
        .with("job", job)
        .with("href", href)
        .with("style", style)
        .with("label", label)
        .with("text", text);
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
