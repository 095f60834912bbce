package example;

import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.Task;
import dev.muster.sweep.Sweep;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.postgresql.ds.PGSimpleDataSource;

/**
 * A node of either release, whose jobs add its name to every row. It commits two steps, and holds
 * the third open until it is sent a line.
 */
public final class SharingNode {
  private static final AtomicInteger STEPS = new AtomicInteger();
  private static final CountDownLatch GO = new CountDownLatch(1);

  private SharingNode() {}

  /** Takes a name, the URL of Muster's database, and that of the one to work on. */
  public static void main(String[] arguments) throws IOException {
    String name = arguments[0];
    var distribute =
        PostgresDistributeFeature.builder(arguments[1])
            .heartbeat(Duration.ofMillis(200))
            .lease(Duration.ofSeconds(10))
            .build();
    distribute.migrate();
    var shop = new PGSimpleDataSource();
    shop.setUrl(arguments[2]);
    Databases databases = Databases.of("shop", shop).withProgressTable();
    Job steps =
        Job.named("steps").tasks(databases.tables("orders_*")).handler(SharingNode::step).build();
    Job sweep =
        Sweep.over(databases)
            .tables("orders_*")
            .batchSize(10)
            .job(
                "sweep",
                batch -> {
                  batch.execute(
                      "UPDATE {table} SET nodes = nodes || '" + name + "'::text WHERE {range}");
                  holdTheThird();
                })
            .build();
    TaskSchedulerManager.builder("billing", distribute)
        .nodeName(name)
        .threads(1)
        .addJob(steps)
        .addJob(sweep)
        .build()
        .start();
    System.out.println("ready");
    System.in.read();
    GO.countDown();
  }

  private static void step(Task task) throws Exception {
    for (int tens = task.lastCheckpoint().map(Integer::parseInt).orElse(0); tens < 5; tens++) {
      task.transaction()
          .createStatement()
          .execute(
              "UPDATE %s SET nodes = nodes || '%s'::text WHERE id / 10 = %s"
                  .formatted(task.table().quoted(), task.node(), tens));
      holdTheThird();
      task.checkpoint(Integer.toString(tens + 1));
    }
  }

  private static void holdTheThird() throws InterruptedException {
    if (STEPS.incrementAndGet() == 3) {
      System.out.println("holding");
      GO.await();
    }
  }
}
