package dev.muster.internal.store.task;

import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.sql.SqlCall;
import dev.muster.job.Job;
import java.util.List;

/**
 * What restricts a node's claims from one job: how many tasks may run in the cluster, on the node
 * and in each database, and the only task names that it handles, if any.
 */
public record Limits(String job, int cluster, int node, int database, List<String> names) {
  private static final int NONE = Integer.MAX_VALUE;

  public static Limits of(JobDefinition definition) {
    Job job = definition.job();
    return new Limits(
        job.name(),
        job.maxRunning().orElse(NONE),
        job.maxRunningPerNode().orElse(NONE),
        job.maxRunningPerDatabase().orElse(NONE),
        definition.taskNames());
  }

  /** Whether an outcome that is not yet written takes a place that another task could use. */
  public boolean countTasks() {
    return spanCluster() || node != NONE;
  }

  public boolean spanCluster() {
    return cluster != NONE || byDatabase();
  }

  /** Whether a task's database counts as its group. */
  public boolean byDatabase() {
    return database != NONE;
  }

  /** Whether the plain claim obeys them, given its size. */
  public boolean allowPlainClaim() {
    return !spanCluster() && names.isEmpty();
  }

  /**
   * How many tasks a node may hold that have no thread yet, and still leave every thread in the
   * cluster a place.
   */
  public int mostAhead(int nodes, int clusterThreads) {
    return byDatabase() ? 0 : Math.max(0, cluster - clusterThreads) / Math.max(1, nodes);
  }

  SqlCall bindTo(SqlCall call) {
    return call.bind("job", job)
        .bind("maxRunning", cluster)
        .bind("maxPerNode", node)
        .bind("maxPerGroup", database)
        .bind("byDatabase", byDatabase())
        .bind("anyName", names.isEmpty())
        .bind("taskNames", names.toArray(String[]::new));
  }
}
