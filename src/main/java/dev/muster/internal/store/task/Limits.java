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

  /** Whether a task that is claimed and not running takes a place that another could use. */
  public boolean countTasks() {
    return spanCluster() || node != NONE;
  }

  public boolean spanCluster() {
    return cluster != NONE || database != NONE;
  }

  /** Whether the plain claim obeys them, given its size. */
  public boolean allowPlainClaim() {
    return !spanCluster() && names.isEmpty();
  }

  /** Whether a claim passes over tasks, so that the next cannot resume where it ended. */
  public boolean passOverTasks() {
    return database != NONE || !names.isEmpty();
  }

  /** The most that one claim may ask for, on a node that holds that many of the job's tasks. */
  public int mostToClaim(int held) {
    return Math.min(node - held, database == NONE ? NONE : 1);
  }

  SqlCall bindTo(SqlCall call) {
    return call.bind("job", job)
        .bind("maxRunning", cluster)
        .bind("maxPerNode", node)
        .bind("maxPerDatabase", database)
        .bind("anyName", names.isEmpty())
        .bind("taskNames", names.toArray(String[]::new));
  }
}
