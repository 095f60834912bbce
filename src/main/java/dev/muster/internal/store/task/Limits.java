package dev.muster.internal.store.task;

import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.sql.SqlCall;
import dev.muster.job.Job;
import dev.muster.job.RateLimit;
import java.util.List;
import java.util.Optional;

/**
 * What restricts a node's claims from one job: how many tasks may run in the cluster, on the node
 * and in each group, how fast they may start, and the only task names that it handles, if any.
 */
public record Limits(
    String job,
    int cluster,
    int node,
    Grouping grouping,
    int perGroup,
    Pace pace,
    Pace groupPace,
    List<String> names) {
  private static final int NONE = Integer.MAX_VALUE;

  /** What makes a group of the job's tasks. */
  public enum Grouping {
    NONE,
    DATABASE,
    /** A queue's groups. Those that run one task at a time keep their order. */
    NAMED,
    /** The same, and a failed task keeps its place. */
    HELD_BY_FAILURE
  }

  /**
   * A rate limit, in seconds. Starts are a gap apart, and a claim that comes late may catch up by
   * the slack. The gap allows for that, so no period ever holds more than the limit.
   */
  public record Pace(double gap, double slack) {
    public static final Pace FREE = new Pace(0, 0);

    static Pace of(Optional<RateLimit> limit) {
      return limit
          .map(
              rate -> {
                double period = rate.period().toNanos() / 1e9;
                double slack = Math.min(period / 50, 0.1);
                return new Pace((period + slack) / rate.tasks(), slack);
              })
          .orElse(FREE);
    }

    /** How long until the next start, after some that could have begun that long ago. */
    public long nanosToNext(double behind, int started) {
      return gap == 0 ? 0 : (long) Math.max(0, Math.ceil((started * gap - behind) * 1e9));
    }
  }

  public static Limits of(JobDefinition definition) {
    Job job = definition.job();
    boolean queue = job.keepFinished().isPresent();
    return new Limits(
        job.name(),
        job.maxRunning().orElse(NONE),
        job.maxRunningPerNode().orElse(NONE),
        queue
            ? job.holdsGroupOnFailure() ? Grouping.HELD_BY_FAILURE : Grouping.NAMED
            : job.maxRunningPerDatabase().isPresent() ? Grouping.DATABASE : Grouping.NONE,
        queue ? job.maxRunningPerGroup() : job.maxRunningPerDatabase().orElse(NONE),
        Pace.of(job.rateLimit()),
        Pace.of(job.rateLimitPerGroup()),
        definition.taskNames());
  }

  /** Whether an outcome that is not yet written takes a place that any other task could use. */
  public boolean countTasks() {
    return cluster != NONE || node != NONE || byDatabase();
  }

  public boolean isPaced() {
    return pace.gap() + groupPace.gap() > 0;
  }

  /** Whether a task's database counts as its group. */
  public boolean byDatabase() {
    return grouping == Grouping.DATABASE;
  }

  /** Whether the plain claim obeys them for tasks without a group, given its size. */
  public boolean allowPlainClaim() {
    return cluster == NONE && !byDatabase() && pace.gap() == 0 && names.isEmpty();
  }

  /**
   * How many tasks a node may hold that have no thread yet, and still leave every thread in the
   * cluster a place. Under a rate limit none, as a task must start when it is claimed.
   */
  public int mostAhead(int nodes, int clusterThreads) {
    return byDatabase() || isPaced()
        ? 0
        : Math.max(0, cluster - clusterThreads) / Math.max(1, nodes);
  }

  SqlCall bindTo(SqlCall call) {
    return call.bind("job", job)
        .bind("maxRunning", cluster)
        .bind("maxPerNode", node)
        .bind("maxPerGroup", perGroup)
        .bind("byDatabase", byDatabase())
        .bind("hold", grouping == Grouping.HELD_BY_FAILURE)
        .bind("gap", pace.gap())
        .bind("slack", pace.slack())
        .bind("groupGap", groupPace.gap())
        .bind("groupSlack", groupPace.slack())
        .bind("anyName", names.isEmpty())
        .bind("taskNames", names.toArray(String[]::new));
  }
}
