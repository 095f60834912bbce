package dev.muster.metrics;

import dev.muster.admin.ClusterInfo;
import dev.muster.admin.JobInfo;
import dev.muster.admin.MemberInfo;
import dev.muster.admin.QueueInfo;
import dev.muster.admin.TaskQueueInfo;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.ObjDoubleConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The gauges in one registry. While the database is down they are NaN or absent, never stale. */
final class ClusterGauges {
  private final MeterRegistry registry;

  private final EventMeters counters;
  private final List<Gauge> fixed = new ArrayList<>();
  private final Map<Series, Gauge> byJob = new HashMap<>();
  private volatile Map<Series, Double> values = Map.of();
  private volatile double liveMembers = Double.NaN;
  private volatile double leaders = Double.NaN;
  private volatile double up = Double.NaN;
  private boolean removed;

  private enum Measure {
    DEPTH("muster.queue.depth", null, "Waiting tasks"),
    RUNNING("muster.queue.running", null, "Claimed tasks"),
    WAITING_RUNS("muster.queue.runs", null, "Runs that are due and have not started"),
    OLDEST_WAIT("muster.queue.oldest.wait", "seconds", "The longest wait of a due run or task"),
    READY("muster.queue.ready", null, "A queue's waiting tasks that are due"),
    DELAYED("muster.queue.delayed", null, "A queue's waiting tasks that are not yet due"),
    FAILED("muster.queue.failed", null, "A queue's tasks that have failed for good"),
    BLOCKED("muster.queue.blocked.groups", null, "A queue's groups that a failure holds up"),
    SINCE_SUCCESS("muster.job.since.success", "seconds", "Time since the job last succeeded"),
    NODES("muster.job.nodes", null, "Live nodes that can handle the job");

    final String meter;
    final @Nullable String unit;
    final String description;

    Measure(String meter, @Nullable String unit, String description) {
      this.meter = meter;
      this.unit = unit;
      this.description = description;
    }

    /** For jobs that share a tag: the total, or the worst. */
    double merge(double a, double b) {
      return switch (this) {
        case DEPTH, RUNNING, WAITING_RUNS, READY, DELAYED, FAILED, BLOCKED -> a + b;
        case OLDEST_WAIT, SINCE_SUCCESS -> Math.max(a, b);
        case NODES -> Math.min(a, b);
      };
    }
  }

  private record Series(Measure measure, Tags job) {}

  /** What the gauges show, from one pass over the database. */
  record Reading(List<JobInfo> jobs, List<QueueInfo> queues, ClusterInfo cluster) {}

  ClusterGauges(EventMeters counters, AtomicBoolean leading) {
    this.registry = counters.registry();

    this.counters = counters;
    addFixed("muster.leader", "1 while this node is the leader", () -> leading.get() ? 1 : 0);
    addFixed("muster.database.up", "1 if the last read of the cluster worked", () -> up);
    addFixed("muster.cluster.members", "Live members", () -> liveMembers);
    addFixed("muster.cluster.leaders", "1 while the cluster has a live leader", () -> leaders);
    counters.elections();
  }

  synchronized void show(Optional<Reading> reading) {
    if (removed) {
      return;
    }
    Map<Series, Double> next = reading.map(this::measure).orElse(Map.of());
    values = next;
    next.keySet().forEach(series -> byJob.computeIfAbsent(series, this::register));
    for (Series gone :
        byJob.keySet().stream().filter(series -> !next.containsKey(series)).toList()) {
      registry.remove(Objects.requireNonNull(byJob.remove(gone)));
    }
    Optional<ClusterInfo> cluster = reading.map(Reading::cluster);
    liveMembers = cluster.map(ClusterGauges::countLive).orElse(Double.NaN);
    leaders = cluster.map(now -> now.leader().isPresent() ? 1.0 : 0.0).orElse(Double.NaN);
    up = reading.isPresent() ? 1 : 0;
  }

  synchronized void remove() {
    show(Optional.empty());
    fixed.forEach(registry::remove);
    removed = true;
  }

  private Map<Series, Double> measure(Reading reading) {
    Map<String, QueueInfo> queues = new HashMap<>();
    reading.queues().forEach(queue -> queues.put(queue.job(), queue));
    Map<Series, Double> all = new HashMap<>();
    for (JobInfo job : reading.jobs()) {
      Tags own = counters.tags().of(job.name());
      ObjDoubleConsumer<Measure> put = into(all, own);
      measure(queues.remove(job.name()), put);
      put.accept(Measure.NODES, job.liveNodes());
      job.lastSuccess()
          .map(at -> Duration.between(at, reading.cluster().now()))
          .ifPresent(since -> put.accept(Measure.SINCE_SUCCESS, since.toMillis() / 1e3));
      // A counter that first appears at 1 shows no increase, and its alert would miss the event.
      counters.requeues(own);
      counters.skips(own);
    }
    // What is left are queues that have tasks and are not yet jobs.
    for (QueueInfo left : queues.values()) {
      if (left instanceof TaskQueueInfo queue) {
        ObjDoubleConsumer<Measure> put = into(all, counters.tags().of(queue.job()));
        measure(queue, put);
        put.accept(Measure.NODES, queue.liveNodes());
      }
    }
    return all;
  }

  private static void measure(@Nullable QueueInfo open, ObjDoubleConsumer<Measure> put) {
    put.accept(Measure.DEPTH, open == null ? 0 : (double) open.waitingTasks());
    put.accept(Measure.RUNNING, open == null ? 0 : (double) open.runningTasks());
    put.accept(Measure.WAITING_RUNS, open == null ? 0 : (double) open.waitingRuns());
    put.accept(Measure.OLDEST_WAIT, open == null ? 0 : open.oldestWait().toMillis() / 1e3);
    if (open instanceof TaskQueueInfo queue) {
      put.accept(Measure.READY, (double) queue.readyTasks());
      put.accept(Measure.DELAYED, (double) queue.delayedTasks());
      put.accept(Measure.FAILED, (double) queue.failedTasks());
      put.accept(Measure.BLOCKED, (double) queue.blockedGroups());
    }
  }

  private static ObjDoubleConsumer<Measure> into(Map<Series, Double> all, Tags job) {
    return (measure, value) -> all.merge(new Series(measure, job), value, measure::merge);
  }

  private static double countLive(ClusterInfo cluster) {
    return (double) cluster.members().stream().filter(MemberInfo::live).count();
  }

  private Gauge register(Series series) {
    Measure measure = series.measure();
    return Gauge.builder(measure.meter, () -> values.getOrDefault(series, Double.NaN))
        .description(measure.description)
        .baseUnit(measure.unit)
        .tags(series.job())
        .register(registry);
  }

  private void addFixed(String name, String description, Supplier<Number> value) {
    fixed.add(
        Gauge.builder(name, value)
            .description(description)
            .tags(counters.tags().scheduler())
            .register(registry));
  }
}
