package dev.muster.bench.scale;

import dev.muster.job.Task;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** Notes the handler calls of a job whose runs have one task each. */
final class RunLedger {
  private final Set<Long> runs = ConcurrentHashMap.newKeySet();
  private final AtomicInteger calls = new AtomicInteger();

  void ran(Task task) {
    calls.incrementAndGet();
    runs.add(task.runId());
  }

  int started() {
    return runs.size();
  }

  /** Fails unless that many runs have run their task, each of them once. */
  void requireOnce(long expected) {
    if (runs.size() != expected || calls.get() != expected) {
      throw new IllegalStateException(
          "expected %d runs to run their task once, but %d made %s calls"
              .formatted(expected, runs.size(), calls));
    }
  }
}
