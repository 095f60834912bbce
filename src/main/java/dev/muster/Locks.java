package dev.muster;

import dev.muster.internal.runtime.Waits;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.shared.LockStore;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes locks and renews their leases. */
final class Locks {
  private static final Logger LOG = LoggerFactory.getLogger(Locks.class);
  private static final Duration SHORTEST_LEASE = Duration.ofMillis(100);

  private final LockStore store;
  private final List<Kept> kept = new CopyOnWriteArrayList<>();
  private final Set<Held> held = ConcurrentHashMap.newKeySet();
  private final List<Route> routes;

  /** The two connections that a node keeps, which handlers that fill the pool cannot take. */
  record Kept(Sql control, Sql heartbeat) {}

  Locks(Sql sql) {
    this.store = new LockStore(sql);
    // A slow duty can occupy the first and handlers the second, so each steps in for those before.
    this.routes =
        List.of(
            new Route(2, () -> kept.stream().findFirst().map(Kept::control).orElse(sql)),
            new Route(3, () -> sql),
            new Route(4, () -> kept.stream().findFirst().map(Kept::heartbeat).orElse(sql)));
  }

  Optional<ClusterLock> acquire(String given, Duration lease, Duration wait) {
    String name = Checks.exactName("lock name", given, Checks.MAX_NAME);
    Checks.atLeast("the lock's lease", lease, SHORTEST_LEASE);
    long end =
        System.nanoTime() + Checks.atLeast("the wait for the lock", wait, Duration.ZERO).toNanos();
    for (long nap = 5_000_000; ; nap = Math.min(nap * 2, 200_000_000)) {
      Optional<Long> token = store.acquire(name, lease);
      long left = end - System.nanoTime();
      if (token.isPresent() || left <= 0) {
        return token.map(t -> new Held(name, t, lease).keep());
      }
      LockSupport.parkNanos(Math.min(left, ThreadLocalRandom.current().nextLong(nap / 2, nap)));
      if (Thread.currentThread().isInterrupted()) {
        throw new MusterException("interrupted while waiting for lock " + Texts.quote(name));
      }
    }
  }

  void renewOn(Kept connections) {
    kept.add(connections);
  }

  void stopRenewingOn(Kept connections) {
    kept.remove(connections);
  }

  boolean isHeld(String name, long token) {
    return store.isCurrent(Checks.exactName("lock name", name, Checks.MAX_NAME), token);
  }

  /** Releases the locks that are still held. */
  void close() {
    held.forEach(Held::close);
    routes.forEach(route -> route.renewals.shutdownNow());
    Waits.until(() -> routes.stream().noneMatch(Route::isAlive), Duration.ofSeconds(2));
  }

  /** A way to the database, with a thread of its own to wait for it. */
  private static final class Route {
    /** How many eighths of a lease pass without a renewal before this route makes one. */
    private final int eighths;

    private final Supplier<Sql> sql;
    private final ScheduledThreadPoolExecutor renewals;
    private volatile @Nullable Thread renewer;

    Route(int eighths, Supplier<Sql> sql) {
      this.eighths = eighths;
      this.sql = sql;
      this.renewals =
          new ScheduledThreadPoolExecutor(
              1,
              work -> {
                Thread thread = new Thread(work, "muster-lock-renewal");
                thread.setDaemon(true);
                renewer = thread;
                return thread;
              });
      renewals.setRemoveOnCancelPolicy(true);
    }

    boolean isAlive() {
      Thread thread = renewer;
      return thread != null && thread.isAlive();
    }
  }

  private final class Held implements ClusterLock {
    private final String name;
    private final long token;
    private final Duration lease;
    private final List<ScheduledFuture<?>> renewals = new CopyOnWriteArrayList<>();
    private volatile long renewedAt = System.nanoTime();

    Held(String name, long token, Duration lease) {
      this.name = name;
      this.token = token;
      this.lease = lease;
    }

    ClusterLock keep() {
      held.add(this);
      long every = lease.toNanos() / 16;
      for (Route route : routes) {
        renewals.add(
            route.renewals.scheduleWithFixedDelay(
                () -> renew(route), every, every, TimeUnit.NANOSECONDS));
      }
      return this;
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public long token() {
      return token;
    }

    @Override
    public boolean isHeld() {
      return held.contains(this) && store.isCurrent(name, token);
    }

    @Override
    public void close() {
      try {
        if (forget()) {
          store.release(name, token);
        }
      } catch (MusterException e) {
        LOG.warn(
            "Could not release lock {}; its lease will run out: {}",
            Texts.quote(name),
            e.getMessage());
      }
    }

    private void renew(Route route) {
      long now = System.nanoTime();
      if (now - renewedAt < lease.toNanos() / 8 * route.eighths) {
        return;
      }
      try {
        if (new LockStore(route.sql.get()).renew(name, token, lease)) {
          renewedAt = now;
        } else if (forget()) {
          LOG.warn(
              "Lock {} was lost: its lease ran out before it could be renewed", Texts.quote(name));
        }
      } catch (RuntimeException | OutOfMemoryError e) {
        LOG.debug("Could not renew lock {}; trying again", Texts.quote(name), e);
      }
    }

    private boolean forget() {
      renewals.forEach(renewal -> renewal.cancel(false));
      return held.remove(this);
    }
  }
}
