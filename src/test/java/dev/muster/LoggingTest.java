package dev.muster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.Schedule;
import dev.muster.job.TaskSpec;
import java.time.Duration;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.slf4j.MDC;
import org.slf4j.helpers.BasicMDCAdapter;
import org.slf4j.simple.SimpleServiceProvider;
import org.slf4j.spi.MDCAdapter;

/** What a node tells its logging backend, read from a process of its own. */
class LoggingTest {
  @Test
  void aHandlerHasItsContextAndASkippedFiringIsAWarning() {
    try (TestDatabase database = TestDatabase.create();
        ChildJvm node =
            ChildJvm.builder(SlowNode.class)
                .arguments(database.url())
                .jvmArguments(
                    "-Dslf4j.provider=" + WithContext.class.getName(),
                    "-Dorg.slf4j.simpleLogger.log.dev.muster=trace")
                .start()) {
      String context = node.awaitLine(line -> line.startsWith("context "));
      long run = database.queryLong("SELECT id FROM muster.muster_runs WHERE number = 1");
      assertThat(context)
          .isEqualTo(
              "context {muster.job=fees, muster.run=%s, muster.scheduler=billing, muster.task=eu}",
              run);
      assertThat(node.awaitLine(line -> line.contains("still going")))
          .contains("WARN", "'fees'", "schedule is too tight");
      assertThat(node.lines()).noneMatch(line -> line.contains("card number"));
    }
  }

  @Test
  void aProgressTableThatCannotBePrunedIsAWarning() {
    try (TestDatabase own = TestDatabase.create();
        TestDatabase tenant = TestDatabase.create()) {
      tenant.execute("CREATE TABLE muster_progress (scheduler uuid, run uuid)");
      try (ChildJvm node =
          ChildJvm.start(TenantNode.class, own.url(), tenant.urlAs(tenant.createRole()))) {
        assertThat(node.awaitLine(line -> line.contains("progress table")))
            .contains("WARN", "'eu'");
        node.awaitLine(line -> line.contains("permission denied"));
      }
    }
  }

  /** The simple backend keeps no MDC by itself. */
  public static final class WithContext extends SimpleServiceProvider {
    private final MDCAdapter context = new BasicMDCAdapter();

    @Override
    public MDCAdapter getMDCAdapter() {
      return context;
    }
  }

  public static final class TenantNode {
    private TenantNode() {}

    public static void main(String[] urls) throws InterruptedException {
      var distribute = PostgresDistributeFeature.connect(urls[0]);
      distribute.migrate();
      Databases databases =
          Databases.of("eu", TestDatabase.dataSource(urls[1])).withProgressTable();
      TaskSchedulerManager.builder("billing", distribute)
          .addJob(Job.named("fees").tasks(databases.eachDatabase()).handler(task -> {}).build())
          .build()
          .start();
      new CountDownLatch(1).await();
    }
  }

  public static final class SlowNode {
    private SlowNode() {}

    public static void main(String[] arguments) {
      var distribute = PostgresDistributeFeature.connect(arguments[0]);
      distribute.migrate();
      Job job =
          Job.named("fees")
              .schedule(Schedule.fixedRate(Duration.ofSeconds(2)))
              .tasks(plan -> plan.add(TaskSpec.named("eu").withPayload("card number")))
              .handler(
                  task -> {
                    System.out.println("context " + new TreeMap<>(MDC.getCopyOfContextMap()));
                    new CountDownLatch(1).await();
                  })
              .build();
      TaskSchedulerManager.builder("billing", distribute).addJob(job).build().start();
    }
  }
}
