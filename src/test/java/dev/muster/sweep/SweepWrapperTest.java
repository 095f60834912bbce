package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.job.HandlerWrapper;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.RunResult;
import dev.muster.job.Task;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A range completes only when it is spent, whatever a wrapper does. */
class SweepWrapperTest extends SweepCase {
  private static final HandlerWrapper SWALLOWS =
      (task, next) -> {
        try {
          next.handle(task);
        } catch (RuntimeException e) {
          assertThat(e).hasMessageContaining("row 21");
        }
      };

  @AfterEach
  void forgetWrapper() {
    rig.wrapper = null;
  }

  @Test
  void aSwallowedExceptionStillFailsTheAttempt() {
    rig.wrapper = SWALLOWS;
    String table = rig.table(100);
    RunResult failed = rig.run(1, failing(table, new AtomicInteger(1)).retry(RetryPolicy.NONE));
    assertThat(error(failed)).contains("row 21");
    succeeded(rig.retry(failed));
    assertThat(rig.counts(table)).isEqualTo("1=100");
  }

  @Test
  void aWrapperMayTryAgain() {
    rig.wrapper =
        (task, next) -> {
          SWALLOWS.around(task, next);
          next.handle(task);
        };
    String table = rig.table(100);
    succeeded(rig.run(1, failing(table, new AtomicInteger(1)).retry(RetryPolicy.NONE)));
    assertThat(rig.counts(table)).isEqualTo("1=100");
  }

  @Test
  void aWrapperThatSkipsTheHandlerCompletesNothing() {
    rig.wrapper = (task, next) -> {};
    String table = rig.table(100);
    assertThat(error(rig.run(1, rig.sweep(table).job("job", INCREMENT).retry(RetryPolicy.NONE))))
        .contains("next.handle");
  }

  @Test
  void aWrapperMayDecorateTheTask() {
    rig.wrapper =
        (task, next) ->
            next.handle(
                (Task)
                    Proxy.newProxyInstance(
                        Task.class.getClassLoader(),
                        new Class<?>[] {Task.class},
                        (self, method, arguments) ->
                            method.getName().equals("parameters")
                                ? Map.of("step", "7")
                                : method.invoke(task, arguments)));
    String table = rig.table(100);
    succeeded(
        rig.run(
            1,
            rig.sweep(table)
                .job(
                    "job",
                    batch ->
                        batch.execute("UPDATE {table} SET n = n + {step}::int WHERE {range}"))));
    assertThat(rig.counts(table)).isEqualTo("7=100");
  }

  private Job.Builder failing(String table, AtomicInteger times) {
    return rig.sweep(table)
        .job(
            "job",
            batch -> {
              batch.execute(INCREMENT);
              if (batch.highKey().equals(List.of("30")) && times.getAndDecrement() > 0) {
                throw new IllegalStateException("row 21");
              }
            });
  }
}
