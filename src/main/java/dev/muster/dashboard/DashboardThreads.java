package dev.muster.dashboard;

import dev.muster.job.MusterException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The threads that take requests, and two more for the work that needs the database. Viewers thus
 * take at most two of the application's connections, and get an answer even while the pool waits
 * for a dead server.
 */
final class DashboardThreads implements AutoCloseable {
  private static final int MAX_QUEUED = 1_000;
  private static final int TIMEOUT_SECONDS = 5;

  final ExecutorService requests = pool("muster-dashboard-request", 16);
  private final ExecutorService reads = pool("muster-dashboard-read", 2);

  <T> T withDatabase(Callable<T> work) {
    Future<T> answer = reads.submit(work);
    try {
      return answer.get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
    } catch (TimeoutException e) {
      throw new MusterException("There was no answer within " + TIMEOUT_SECONDS + " seconds.", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new MusterException("The dashboard is stopping.", e);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause
          ? cause
          : new IllegalStateException(e.getCause());
    } finally {
      answer.cancel(true);
    }
  }

  @Override
  public void close() {
    for (ExecutorService pool : List.of(requests, reads)) {
      pool.shutdownNow();
      try {
        pool.awaitTermination(2, TimeUnit.SECONDS);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private static ExecutorService pool(String name, int threads) {
    AtomicInteger count = new AtomicInteger();
    ThreadFactory factory =
        work -> {
          Thread thread = new Thread(work, name + "-" + count.incrementAndGet());
          thread.setDaemon(true);
          return thread;
        };
    var pool =
        new ThreadPoolExecutor(
            threads, threads, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(MAX_QUEUED), factory);
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }
}
