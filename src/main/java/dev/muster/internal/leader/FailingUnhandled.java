package dev.muster.internal.leader;

import dev.muster.internal.runtime.Loop;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.UnhandledStore;
import dev.muster.internal.text.Texts;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Fails a task whose {@code addTaskHandler} name or {@code onFinish} step no live node has, so that
 * its run can end.
 */
final class FailingUnhandled implements Duty {
  private static final Logger LOG = LoggerFactory.getLogger(FailingUnhandled.class);

  private final UnhandledStore store;
  private final Duration patience;
  private final Map<UnhandledStore.Unhandled, Long> noticedAt = new HashMap<>();

  FailingUnhandled(NodeSettings settings, UnhandledStore store) {
    this.store = store;
    this.patience = settings.lease().multipliedBy(3);
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs) {
    List<UnhandledStore.Unhandled> tasks =
        runs.doubtful().isEmpty() ? List.of() : store.unhandled(runs.doubtful());
    noticedAt.keySet().retainAll(new HashSet<>(tasks));
    for (UnhandledStore.Unhandled task : tasks) {
      Long since = noticedAt.putIfAbsent(task, System.nanoTime());
      if (since == null) {
        LOG.warn(
            "No live node has a handler for task {}; it fails unless one joins within {}",
            Texts.quote(task.name()),
            Texts.duration(patience));
      } else if (System.nanoTime() - since > patience.toNanos()) {
        store.fail(
            term,
            task,
            task.finish()
                ? "onFinish has not run, as no live node's version of the job has it; retry the run to close it by the job as it is then deployed"
                : "no live node has a handler named "
                    + Texts.quote(task.name())
                    + "; give every node the same addTaskHandler names");
      }
    }
    return Loop.UNTIL_WOKEN;
  }
}
