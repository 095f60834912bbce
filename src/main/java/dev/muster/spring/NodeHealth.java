package dev.muster.spring;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.ClusterInfo;
import dev.muster.admin.MemberInfo;
import dev.muster.internal.text.Errors;
import dev.muster.job.MusterException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** This node's health, in terms that both versions of Boot take. */
record NodeHealth(String status, Map<String, Object> details) {
  /** Down if the database does not answer, or if the node should be a member and is not. */
  static NodeHealth of(
      TaskSchedulerManager manager, boolean shouldBeMember, Supplier<ClusterInfo> read) {
    Map<String, Object> details = new LinkedHashMap<>();
    details.put("scheduler", manager.admin().scheduler());
    details.put("node", manager.nodeName());
    try {
      ClusterInfo cluster = read.get();
      List<String> live =
          cluster.members().stream().filter(MemberInfo::live).map(MemberInfo::name).toList();
      boolean member = live.contains(manager.nodeName());
      details.put("member", member);
      details.put("liveMembers", live.size());
      cluster.leader().ifPresent(leader -> details.put("leader", leader.name()));
      return new NodeHealth(member || !shouldBeMember ? "UP" : "DOWN", details);
    } catch (MusterException e) {
      details.put("error", Errors.summary(e));
      return new NodeHealth("DOWN", details);
    }
  }
}
