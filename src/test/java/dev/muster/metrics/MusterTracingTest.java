package dev.muster.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.admin.HistoryEntry;
import dev.muster.admin.HistoryQuery;
import dev.muster.admin.TriggerRequest;
import dev.muster.fixture.TestCluster;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.queue.TaskQueue;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.transport.ReceiverContext;
import io.micrometer.observation.transport.SenderContext;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** With a handler that propagates the parent's name. A real tracer is tried in {@code src/it}. */
class MusterTracingTest {
  private static final TaskQueue<String> HOOKS = TaskQueue.of("hooks", String.class);

  private final ObservationRegistry registry = ObservationRegistry.create();
  private final List<String> attempts = new CopyOnWriteArrayList<>();
  private final TestCluster cluster = new TestCluster();
  private final PostgresDistributeFeature traced =
      PostgresDistributeFeature.builder(cluster.distribute().dataSource())
          .tracer(MusterTracing.of(registry))
          .build();
  private final Admin admin = traced.admin("billing");
  private TaskSchedulerManager node;

  @BeforeEach
  void start() {
    registry.observationConfig().observationHandler(new Propagating());
    Duration pause = Duration.ofMillis(1);
    Job job =
        Job.named("mail")
            .retry(RetryPolicy.attempts(2).withBackoff(pause, pause))
            .handler(
                task -> {
                  assertThat(registry.getCurrentObservation()).isNotNull();
                  if (task.attempt() == 1) {
                    throw new IllegalStateException("boom");
                  }
                })
            .build();
    node =
        TaskSchedulerManager.builder("billing", traced)
            .addJob(job)
            .addJob(HOOKS.job((task, payload) -> {}).build())
            .build();
    node.start();
  }

  @AfterEach
  void stop() {
    node.close();
    traced.close();
    cluster.close();
  }

  @Test
  void eachAttemptContinuesTheTraceOfItsOwnRequest() throws SQLException {
    TestCluster.result(during("first", () -> admin.trigger("mail")));
    try (Connection connection = traced.dataSource().getConnection()) {
      connection.setAutoCommit(false);
      Run run =
          during(
              "second",
              () -> admin.actingAs("ada", "shop").trigger(TriggerRequest.of("mail"), connection));
      connection.commit();
      TestCluster.result(run);
    }

    assertThat(attempts)
        .containsExactly("first 1 failed", "first 2", "second 1 failed", "second 2");
    assertThat(admin.history(HistoryQuery.all().controlsOnly(true)))
        .extracting(HistoryEntry::action)
        .containsExactly("triggered");
  }

  @Test
  void eachEnqueuedTaskHasTheTraceOfItsOwnRequest() {
    during("one", () -> admin.enqueue(HOOKS.task("a")));
    during(
        "many", () -> admin.enqueue(List.of(HOOKS.task("b").key("b"), HOOKS.task("c").group("c"))));
    cluster.admin().enqueue(HOOKS.task("untraced"));

    TestCluster.await("the tasks", () -> attempts.size() == 4);
    assertThat(attempts).containsExactlyInAnyOrder("one 1", "many 1", "many 1", "null 1");
  }

  @Test
  void headersThatCannotBeKeptDoNotStopTheWork() {
    assertThat(
            TestCluster.result(during("x".repeat(9_000), () -> admin.trigger("mail"))).succeeded())
        .isTrue();
    assertThat(attempts).containsExactly("null 1 failed", "null 2");
  }

  private <T> T during(String request, Supplier<T> call) {
    return Observation.createNotStarted(request, registry).observe(call);
  }

  private final class Propagating implements ObservationHandler<Observation.Context> {
    @Override
    public boolean supportsContext(Observation.Context context) {
      return true;
    }

    @Override
    public void onStart(Observation.Context context) {
      if (context instanceof SenderContext<?> sender) {
        inject(sender);
      }
    }

    @Override
    public void onStop(Observation.Context context) {
      if (context instanceof ReceiverContext<?> receiver) {
        String attempt = context.getHighCardinalityKeyValue("muster.attempt").getValue();
        attempts.add(
            extract(receiver) + " " + attempt + (context.getError() == null ? "" : " failed"));
      }
    }

    private <C> void inject(SenderContext<C> sender) {
      sender
          .getSetter()
          .set(
              sender.getCarrier(),
              "parent",
              sender.getParentObservation().getContextView().getName());
    }

    private <C> String extract(ReceiverContext<C> receiver) {
      return receiver.getGetter().get(receiver.getCarrier(), "parent");
    }
  }
}
