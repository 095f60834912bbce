package dev.muster.internal.leader;

import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.cluster.RequestStore;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.RunControlStore;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Does what committed transactions have asked for. Doing it twice does no harm. */
record Requests(RequestStore requests, JobStore jobs, RunControlStore runs) implements Duty {
  private static final Logger LOG = LoggerFactory.getLogger(Requests.class);

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch watch) {
    if (!agenda.requests()) {
      return Loop.UNTIL_WOKEN;
    }
    List<RequestStore.Request> pending = requests.pending();
    for (RequestStore.Request request : pending) {
      request.queue().ifPresentOrElse(this::open, () -> runs.cancel(request.runId()));
    }
    requests.done(pending);
    return Duration.ZERO;
  }

  private void open(String queue) {
    try {
      jobs.defineQueue(queue);
    } catch (IllegalStateException e) {
      LOG.error("Tasks were enqueued that no node can take: {}", e.getMessage());
    }
  }
}
