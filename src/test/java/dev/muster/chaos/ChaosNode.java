package dev.muster.chaos;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.event.ClusterListener;
import dev.muster.event.LeaderEvent;
import dev.muster.fixture.JdbcUrls;
import dev.muster.job.MusterException;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.function.Supplier;
import javax.sql.DataSource;

/** A node's process. Each line on its standard input names a {@link Misdeed}, or is empty. */
public final class ChaosNode {
  static final String SCHEDULER = "chaos";
  static final Duration HEARTBEAT = Duration.ofMillis(400);
  static final Duration LEASE = Duration.ofMillis(2_400);

  private ChaosNode() {}

  /**
   * Takes a name, the two databases' URLs, a release, a mutation, whose pool to use, and the
   * progress table's schema.
   */
  public static void main(String[] arguments) throws Exception {
    Mutation mutation = Mutation.valueOf(arguments[4]);
    DataSource remote = mutation.applyTo(pool(arguments[2], 4));
    DataSource own = arguments[5].equals("muster") ? null : mutation.applyTo(pool(arguments[1], 8));
    PostgresDistributeFeature distribute =
        persist(
            () ->
                (own == null
                        ? PostgresDistributeFeature.builder(arguments[1])
                        : PostgresDistributeFeature.builder(own))
                    .heartbeat(HEARTBEAT)
                    .lease(LEASE)
                    .build());
    Workload workload = new Workload(distribute, remote, arguments[6]);
    ManagerBuilder builder =
        TaskSchedulerManager.builder(SCHEDULER, distribute)
            .nodeName(arguments[0])
            .threads(2)
            .gracePeriod(Duration.ofMillis(500))
            .addListener(
                new ClusterListener() {
                  @Override
                  public void onLeader(LeaderEvent event) {
                    if (event.elected()) {
                      System.out.println("leads in term " + event.term());
                    }
                  }
                });
    workload.jobs(Integer.parseInt(arguments[3])).forEach(builder::addJob);
    TaskSchedulerManager manager = builder.build();
    Runtime.getRuntime().addShutdownHook(new Thread(manager::close));
    persist(
        () -> {
          manager.start();
          return manager;
        });
    System.out.println("ready at " + System.currentTimeMillis());
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    while (true) {
      try {
        String line = input.readLine();
        if (line == null) {
          return;
        }
        workload.order(line.isEmpty() ? null : Misdeed.valueOf(line));
      } catch (OutOfMemoryError e) {
        Thread.sleep(100);
      }
    }
  }

  /** A start that meets a fault fails, and an application's supervisor would try again. */
  private static <T> T persist(Supplier<T> start) throws InterruptedException {
    while (true) {
      try {
        return start.get();
      } catch (MusterException e) {
        System.out.println("could not start: " + e.getMessage());
        Thread.sleep(300);
      }
    }
  }

  private static DataSource pool(String url, int size) {
    var config = new HikariConfig();
    config.setJdbcUrl(JdbcUrls.withParameter(url, "loginTimeout", "5"));
    config.setMaximumPoolSize(size);
    config.setMinimumIdle(0);
    config.setInitializationFailTimeout(-1);
    return new HikariDataSource(config);
  }
}
