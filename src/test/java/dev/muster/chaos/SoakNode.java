package dev.muster.chaos;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.ClusterLock;
import dev.muster.DistributeFeature;
import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.Schedule;
import dev.muster.job.Task;
import dev.muster.job.TaskSource;
import dev.muster.sweep.Sweep;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A node that is offered more work than it can do. It answers each line of input with its heap, its
 * threads and the tasks it has done.
 */
public final class SoakNode {
  private SoakNode() {}

  /** Takes the URLs of Muster's database and of another. */
  public static void main(String[] arguments) throws IOException {
    var distribute = PostgresDistributeFeature.connect(arguments[0]);
    var remote = new HikariDataSource();
    remote.setJdbcUrl(arguments[1]);
    remote.setMaximumPoolSize(4);
    Databases databases =
        Databases.of(Map.of("own", distribute.dataSource(), "remote", remote)).withProgressTable();
    ManagerBuilder builder =
        TaskSchedulerManager.builder("soak", distribute)
            .threads(8)
            // By count, not by age, or a machine that sped up would keep more rows.
            .retention(Duration.ofSeconds(1), 2);
    Stream.of(
            // Two, so that one has tasks to claim while the other's next run is planned.
            Job.named("bulk-1").tasks(tasks(100_000)).handler(task -> {}),
            Job.named("bulk-2").tasks(tasks(100_000)).handler(task -> {}),
            Job.named("mixed").tasks(tasks(100)).handler(task -> mixed(task, distribute)),
            Sweep.over(databases)
                .tables("*.counters")
                .batchSize(500)
                .job("sweeping", "UPDATE {table} SET n = n + 1 WHERE {range}"))
        .forEach(
            job ->
                builder.addJob(
                    job.schedule(Schedule.fixedRate(Duration.ofSeconds(1)))
                        .overlap(OverlapPolicy.queue(2))
                        .build()));
    LongAdder done = new LongAdder();
    builder
        .addWrapper(
            (task, handler) -> {
              handler.handle(task);
              done.increment();
            })
        .build()
        .start();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    while (input.readLine() != null) {
      System.gc();
      long heap =
          ManagementFactory.getMemoryPoolMXBeans().stream()
              .filter(pool -> pool.getCollectionUsage() != null)
              .mapToLong(pool -> pool.getCollectionUsage().getUsed())
              .sum();
      // Not printf, which writes in pieces that a log line can come between.
      System.out.println("sample " + heap + " " + Thread.activeCount() + " " + done.sum());
    }
  }

  private static TaskSource tasks(int count) {
    return plan -> IntStream.range(0, count).mapToObj(Integer::toString).forEach(plan::add);
  }

  /** Touches every side table: attempts, reports, checkpoints, data and locks. */
  private static void mixed(Task task, DistributeFeature distribute) throws SQLException {
    if (task.name().equals("0") && task.attempt() == 1) {
      throw new IllegalStateException("the first attempt always fails");
    }
    task.progress(1, 2);
    try (Statement statement = task.transaction().createStatement()) {
      statement.execute("SELECT 1");
    }
    task.checkpoint("half");
    distribute.incrementData("soak", task.name(), 1);
    distribute
        .tryLock(task.runId() + "/" + task.name(), Duration.ofSeconds(5))
        .ifPresent(ClusterLock::close);
  }
}
