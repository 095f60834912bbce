package dev.muster.internal.sweep.walk;

import dev.muster.admin.SweepLimits;
import dev.muster.internal.execute.SweepContext;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/**
 * What a node's tasks of one sweep have read about their runs and servers, so that one asks for
 * all.
 */
public final class Readings {
  private static final int MAX_RUNS = 100;
  private static final long LIMITS_FRESH_NANOS = Duration.ofMillis(500).toNanos();

  private final Set<String> replicas;
  // By run, so that a replica that was retired holds up no later one.
  private final ConcurrentSkipListMap<Long, OfRun> runs = new ConcurrentSkipListMap<>();

  /** With no names, every replica counts. */
  public Readings(Set<String> replicas) {
    this.replicas = replicas;
  }

  OfRun of(long run) {
    OfRun found = runs.computeIfAbsent(run, id -> new OfRun(replicas));
    if (runs.size() > MAX_RUNS) {
      runs.pollFirstEntry();
    }
    return found;
  }

  static final class OfRun {
    private record Read(SweepLimits limits, long at) {}

    private final Set<String> replicas;
    private final Map<String, ReplicaLag> lags = new ConcurrentHashMap<>();
    private final Map<String, WalPressure> logs = new ConcurrentHashMap<>();
    private volatile @Nullable Read last;

    private OfRun(Set<String> replicas) {
      this.replicas = replicas;
    }

    SweepLimits limits(SweepContext context) {
      Read read = last;
      long now = System.nanoTime();
      if (read == null || now - read.at() > LIMITS_FRESH_NANOS) {
        read = new Read(context.limits(), now);
        last = read;
      }
      return read.limits();
    }

    ReplicaLag lag(String database) {
      return lags.computeIfAbsent(database, name -> new ReplicaLag(name, replicas));
    }

    WalPressure wal(String database) {
      return logs.computeIfAbsent(database, name -> new WalPressure());
    }
  }
}
