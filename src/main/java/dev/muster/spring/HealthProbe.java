package dev.muster.spring;

import dev.muster.admin.Admin;
import dev.muster.admin.ClusterInfo;
import dev.muster.job.MusterException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads the cluster on another thread, since a pool waits half a minute for a dead server. Probes
 * share the read that is under way, so an outage ties up few threads.
 */
final class HealthProbe implements Supplier<ClusterInfo> {
  private static final int TIMEOUT_SECONDS = 2;

  private final Admin admin;
  private @Nullable FutureTask<ClusterInfo> reading;
  private long startedAt;

  HealthProbe(Admin admin) {
    this.admin = admin;
  }

  @Override
  public ClusterInfo get() {
    try {
      return read().get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
    } catch (TimeoutException e) {
      throw new MusterException(
          "the database gave no answer within "
              + TIMEOUT_SECONDS
              + " seconds, or the pool is used up",
          e);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof MusterException own
          ? own
          : new MusterException("the cluster could not be read", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new MusterException("the health check was interrupted", e);
    }
  }

  private synchronized FutureTask<ClusterInfo> read() {
    // A connection that has gone silent must not keep the node down after the database is back.
    if (reading == null
        || reading.isDone()
        || System.nanoTime() - startedAt > TimeUnit.SECONDS.toNanos(15)) {
      reading = new FutureTask<>(admin::cluster);
      startedAt = System.nanoTime();
      Thread thread = new Thread(reading, "muster-health");
      thread.setDaemon(true);
      thread.start();
    }
    return reading;
  }
}
