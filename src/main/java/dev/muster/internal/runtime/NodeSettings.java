package dev.muster.internal.runtime;

import dev.muster.event.ClusterListener;
import dev.muster.job.HandlerWrapper;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What a manager's builder and its feature decided. */
public record NodeSettings(
    String scheduler,
    String name,
    int threads,
    Duration heartbeat,
    Duration lease,
    Duration grace,
    Duration retention,
    int keptRuns,
    @Nullable ThreadFactory threadFactory,
    List<HandlerWrapper> wrappers,
    List<ClusterListener> listeners,
    Map<String, JobDefinition> jobs) {

  /** Makes threads named for this node and a role. */
  public ThreadFactory threads(String role) {
    AtomicInteger count = new AtomicInteger();
    return work -> {
      Thread thread =
          new Thread(work, "muster-" + name + "-" + role + "-" + count.incrementAndGet());
      thread.setDaemon(true);
      return thread;
    };
  }
}
