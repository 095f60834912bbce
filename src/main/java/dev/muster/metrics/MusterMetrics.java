package dev.muster.metrics;

import dev.muster.admin.Admin;
import dev.muster.admin.JobInfo;
import dev.muster.admin.JobQuery;
import dev.muster.event.ClusterListener;
import dev.muster.event.LeaderEvent;
import dev.muster.event.RunEvent;
import dev.muster.event.TaskEvent;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reports one scheduler to Micrometer. Add it to the manager as a listener, for what this node
 * does, and bind it to a registry, which also starts its reads of the whole cluster.
 *
 * <p>The only tags are {@code scheduler}, {@code job.name} and {@code outcome}. Jobs after the
 * first 1,000 share the tag value {@code (other)}.
 */
public final class MusterMetrics implements MeterBinder, ClusterListener, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(MusterMetrics.class);

  private final Admin admin;
  private final Duration refresh;
  private final JobTags tags;
  private final List<EventMeters> events = new CopyOnWriteArrayList<>();
  private final List<ClusterGauges> gauges = new CopyOnWriteArrayList<>();
  private final AtomicBoolean leading = new AtomicBoolean();
  private final ScheduledExecutorService reader =
      Executors.newSingleThreadScheduledExecutor(
          work -> {
            Thread thread = new Thread(work, "muster-metrics");
            thread.setDaemon(true);
            return thread;
          });
  private @Nullable Future<?> reading;

  private MusterMetrics(Admin admin, Duration refresh) {
    this.admin = Checks.given("admin", admin);
    this.refresh = Checks.atLeast("metrics refresh", refresh, Duration.ofMillis(100));
    this.tags = new JobTags(admin.scheduler());
  }

  /** Metrics that read the cluster every 15 seconds. A scrape never waits for the database. */
  public static MusterMetrics of(Admin admin) {
    return of(admin, Duration.ofSeconds(15));
  }

  /** The same with another pause between reads, of 100 ms or more. */
  public static MusterMetrics of(Admin admin, Duration refresh) {
    return new MusterMetrics(admin, refresh);
  }

  @Override
  public synchronized void bindTo(MeterRegistry registry) {
    if (reader.isShutdown()) {
      throw new IllegalStateException("These metrics are closed; make new ones");
    }
    var meters = new EventMeters(registry, tags);
    if (events.contains(meters)) {
      return;
    }
    events.add(meters);
    gauges.add(new ClusterGauges(meters, leading));
    if (reading != null) {
      reading.cancel(false);
    }
    reading =
        reader.scheduleWithFixedDelay(this::read, 0, refresh.toMillis(), TimeUnit.MILLISECONDS);
  }

  @Override
  public void onRun(RunEvent event) {
    events.forEach(meters -> meters.record(event));
  }

  @Override
  public void onTask(TaskEvent event) {
    events.forEach(meters -> meters.record(event));
  }

  @Override
  public void onLeader(LeaderEvent event) {
    leading.set(event.elected());
    events.forEach(meters -> meters.record(event));
  }

  /** Stops reading and removes the gauges. Counters and timers keep their totals. */
  @Override
  public synchronized void close() {
    reader.shutdownNow();
    try {
      reader.awaitTermination(2, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    gauges.forEach(ClusterGauges::remove);
    gauges.clear();
    events.clear();
  }

  private void read() {
    Optional<ClusterGauges.Reading> cluster = takeReading();
    for (ClusterGauges bound : gauges) {
      try {
        bound.show(cluster);
      } catch (RuntimeException e) {
        // Left to the executor, this would end all further reads without a word.
        warn("update the gauges", e);
      }
    }
  }

  private Optional<ClusterGauges.Reading> takeReading() {
    try {
      List<JobInfo> jobs = admin.jobs(JobQuery.all().limit(10_000));
      return Optional.of(new ClusterGauges.Reading(jobs, admin.queues(), admin.cluster()));
    } catch (RuntimeException e) {
      warn("read the metrics", e);
      return Optional.empty();
    }
  }

  private void warn(String what, RuntimeException cause) {
    LOG.warn(
        "Cannot {} of scheduler {}: {}",
        what,
        Texts.quote(admin.scheduler()),
        Errors.summary(cause));
  }
}
