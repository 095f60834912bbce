package dev.muster.internal.sql;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Lets a leader wake the threads of its own process that wait for a run. It is only a hint: they
 * also poll, though less often while it is seen to work.
 */
public final class Closures {
  private static final long TRUSTED_FOR = TimeUnit.SECONDS.toNanos(1);

  private final Map<Long, Set<Semaphore>> waiting = new ConcurrentHashMap<>();
  private final Map<String, Long> lastAt = new ConcurrentHashMap<>();

  Closures() {}

  /** Called once the close has committed. */
  public void closed(String scheduler, long run) {
    lastAt.put(scheduler, System.nanoTime());
    waiting.getOrDefault(run, Set.of()).forEach(Semaphore::release);
  }

  /** Whether this process has lately closed one of the scheduler's runs. */
  public boolean areHeard(String scheduler) {
    Long at = lastAt.get(scheduler);
    return at != null && System.nanoTime() - at < TRUSTED_FOR;
  }

  /** Gives the wait a semaphore that gets a permit whenever the run is closed here. */
  public <T> T during(long run, Function<Semaphore, T> wait) {
    Semaphore closed = new Semaphore(0);
    waiting.compute(
        run,
        (id, others) -> {
          Set<Semaphore> all = others == null ? ConcurrentHashMap.newKeySet() : others;
          all.add(closed);
          return all;
        });
    try {
      return wait.apply(closed);
    } finally {
      waiting.computeIfPresent(run, (id, all) -> all.remove(closed) && all.isEmpty() ? null : all);
    }
  }
}
