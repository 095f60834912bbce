package dev.muster.internal.member;

import dev.muster.event.ClusterListener;
import dev.muster.event.LeaderEvent;
import dev.muster.event.RunEvent;
import dev.muster.event.TaskEvent;
import dev.muster.internal.runtime.Callbacks;
import dev.muster.internal.runtime.FailureLog;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.runtime.Waits;
import dev.muster.internal.store.task.RequeueStore;
import dev.muster.internal.text.Texts;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Delivers events on a thread of their own, so that a slow listener holds nothing up. */
public final class Events {
  private static final Logger LOG = LoggerFactory.getLogger(Events.class);
  private static final int MAX_BACKLOG = 100_000;

  private final NodeSettings settings;
  private final BlockingQueue<Consumer<ClusterListener>> backlog =
      new LinkedBlockingQueue<>(MAX_BACKLOG);
  private final AtomicInteger undelivered = new AtomicInteger();
  private final AtomicBoolean overflowed = new AtomicBoolean();
  private final FailureLog failureLog = new FailureLog(LOG, "A listener's call");
  private final Loop loop;

  private record OfRun(String job, long runId, RunState state, Optional<RunResult> result)
      implements RunEvent {}

  private record OfTask(
      Type type,
      String job,
      long runId,
      String task,
      String node,
      Duration duration,
      Optional<String> error)
      implements TaskEvent {}

  private record OfLeader(String node, long term, boolean elected) implements LeaderEvent {}

  public Events(NodeSettings settings) {
    this.settings = settings;
    this.loop = new Loop(settings, "events", this::deliver);
  }

  public void start() {
    if (wanted()) {
      loop.start();
    }
  }

  /** Delivers what is left, if the listeners take it within a few seconds. */
  public void stop() {
    Waits.until(() -> undelivered.get() == 0, Duration.ofSeconds(2));
    loop.stop();
  }

  public boolean wanted() {
    return !settings.listeners().isEmpty();
  }

  public void runClosed(RunResult result) {
    publish(
        listener ->
            listener.onRun(
                new OfRun(result.job(), result.runId(), result.state(), Optional.of(result))));
  }

  public void leader(long term, boolean elected) {
    publish(listener -> listener.onLeader(new OfLeader(settings.name(), term, elected)));
  }

  /** Logs and publishes tasks that lost their owner. */
  public void requeued(List<RequeueStore.Requeued> tasks) {
    tasks.stream()
        .collect(Collectors.groupingBy(RequeueStore.Requeued::why))
        .forEach(
            (why, group) ->
                LOG.warn(
                    "Requeued {} task(s), such as {} of job {}, because {}",
                    group.size(),
                    Texts.quote(group.get(0).task()),
                    Texts.quote(group.get(0).job()),
                    why));
    for (RequeueStore.Requeued task : tasks) {
      if (task.failed()) {
        LOG.error(
            "Task {} of job {} has failed: it was lost {} times",
            Texts.quote(task.task()),
            Texts.quote(task.job()),
            RequeueStore.MAX_LOSSES);
      }
      var event =
          new OfTask(
              task.failed() ? TaskEvent.Type.FAILED : TaskEvent.Type.REQUEUED,
              task.job(),
              task.runId(),
              task.task(),
              task.node(),
              task.held(),
              Optional.of(task.why()));
      publish(listener -> listener.onTask(event));
    }
  }

  public void runPlanned(String job, long runId) {
    publish(listener -> listener.onRun(new OfRun(job, runId, RunState.RUNNING, Optional.empty())));
  }

  /** Tells of a task on this node. */
  public void task(
      TaskEvent.Type type,
      String job,
      long runId,
      String task,
      Duration duration,
      Optional<String> error) {
    var event = new OfTask(type, job, runId, task, settings.name(), duration, error);
    publish(listener -> listener.onTask(event));
  }

  private void publish(Consumer<ClusterListener> event) {
    if (!wanted()) {
      return;
    }
    undelivered.incrementAndGet();
    if (backlog.offer(event)) {
      loop.wake();
    } else {
      undelivered.decrementAndGet();
      if (!overflowed.getAndSet(true)) {
        LOG.warn(
            "Listeners are {} events behind, so events are being dropped; make them faster",
            MAX_BACKLOG);
      }
    }
  }

  private Duration deliver() {
    Consumer<ClusterListener> event = backlog.poll();
    if (event == null) {
      return Loop.UNTIL_WOKEN;
    }
    for (ClusterListener listener : settings.listeners()) {
      try {
        Callbacks.run(settings, () -> event.accept(listener));
      } catch (Throwable e) {
        failureLog.report(e);
      }
    }
    undelivered.decrementAndGet();
    return Duration.ZERO;
  }
}
