package dev.muster.bench.events;

import com.github.kagkarlsson.scheduler.Scheduler;
import com.github.kagkarlsson.scheduler.SchedulerClient;
import com.github.kagkarlsson.scheduler.task.helper.OneTimeTask;
import com.github.kagkarlsson.scheduler.task.helper.Tasks;
import com.zaxxer.hikari.HikariDataSource;
import dev.muster.bench.queue.Bench;
import dev.muster.bench.queue.DbSchedulerContender;
import dev.muster.fixture.Janitor;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.LongAdder;
import org.jdbi.v3.core.Jdbi;
import org.jobrunr.configuration.JobRunr;
import org.jobrunr.scheduling.JobScheduler;
import org.jobrunr.server.BackgroundJobServerConfiguration;
import org.jobrunr.storage.sql.postgres.PostgresStorageProvider;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** Other queues, each tuned as in the {@code peers} benchmark. */
public final class Peers {
  private static final LongAdder JOBRUNR_HANDLED = new LongAdder();

  private interface Producing {
    Broker.Producer on(Connection connection) throws Exception;
  }

  private record Peer(Producing producing, Callable<Long> count, Runnable stop) implements Broker {
    @Override
    public Producer producer(Connection connection) throws Exception {
      return producing.on(connection);
    }

    @Override
    public long handled() throws Exception {
      return count.call();
    }

    @Override
    public void close() {
      stop.run();
    }
  }

  private Peers() {}

  /** JobRunr's job, which it finds by name. */
  public static void handle(Long order) {
    JOBRUNR_HANDLED.increment();
  }

  static Broker dbScheduler(String url) {
    LongAdder handled = new LongAdder();
    Jdbi.create(url).useHandle(handle -> handle.execute(DbSchedulerContender.SCHEMA));
    HikariDataSource pool = Bench.pool(url, Bench.POOL);
    OneTimeTask<Long> task =
        Tasks.oneTime("event", Long.class).execute((instance, context) -> handled.increment());
    Scheduler scheduler =
        Scheduler.create(pool, task)
            .threads(Bench.THREADS)
            .pollUsingLockAndFetch(4, 20)
            .pollingInterval(Duration.ofMillis(100))
            .build();
    scheduler.start();
    return new Peer(
        connection -> {
          SchedulerClient client =
              SchedulerClient.Builder.create(new SingleConnectionDataSource(connection, true), task)
                  .build();
          return order ->
              client.scheduleIfNotExists(task.instance("" + order, order), Instant.now());
        },
        handled::sum,
        () -> {
          scheduler.stop();
          pool.close();
        });
  }

  /** Its open-source edition cannot join the producer's transaction, so it commits on its own. */
  static Broker jobRunr(String url) {
    HikariDataSource pool = Bench.pool(url + "&reWriteBatchedInserts=true", Bench.POOL);
    JobScheduler scheduler =
        JobRunr.configure()
            .useStorageProvider(new PostgresStorageProvider(pool))
            .useBackgroundJobServer(
                BackgroundJobServerConfiguration.usingStandardBackgroundJobServerConfiguration()
                    .andWorkerCount(Bench.THREADS)
                    .andPollIntervalInSeconds(5))
            .initialize()
            .getJobScheduler();
    return new Peer(
        connection -> order -> enqueue(scheduler, order),
        JOBRUNR_HANDLED::sum,
        () -> {
          JobRunr.destroy();
          pool.close();
        });
  }

  /** The same producers call its SQL function, and a Node.js process consumes. */
  static Broker graphile(String url) throws IOException {
    Process process =
        new ProcessBuilder(
                "node",
                "target/bench/node/graphile.js",
                "consume",
                "" + Bench.THREADS,
                "" + Bench.POOL,
                url)
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    Janitor.adopt(process);
    process.inputReader().readLine();
    return new Peer(
        connection -> {
          PreparedStatement add =
              connection.prepareStatement(
                  "SELECT id FROM graphile_worker.add_job('noop', ?::json)");
          return order -> {
            add.setString(1, "{\"n\":" + order + "}");
            add.execute();
          };
        },
        () -> {
          process.outputWriter().append('\n').flush();
          return Long.valueOf(process.inputReader().readLine());
        },
        () -> process.destroyForcibly().onExit().join());
  }

  private static void enqueue(JobScheduler scheduler, Long order) {
    scheduler.enqueue(() -> handle(order));
  }
}
