package dev.muster.workflow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Schedule;
import dev.muster.job.TaskResult;
import dev.muster.testing.FakeTask;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** What cannot work is refused when it is built. */
class WorkflowBuildTest {
  private final Job a = job("a").build();
  private final Job b = job("b").build();
  private final Job c = job("c").build();

  @Test
  void aCycleIsSpeltOut() {
    assertThatThrownBy(
            () ->
                Workflow.named("w")
                    .step(c, Needs.all(a))
                    .step(a, Needs.each(b))
                    .step(b, Needs.ended(a))
                    .job())
        .hasMessageContaining("a cycle: 'a' needs 'b' needs 'a'");
    assertThatThrownBy(() -> Workflow.named("w").step(a, Needs.all(a)).job())
        .hasMessageContaining("'a' needs 'a'");
  }

  @Test
  void stepsThatCannotWorkAreRefused() {
    Job scheduled = job("s").schedule(Schedule.fixedRate(Duration.ofHours(1))).build();
    Job inner = Workflow.named("inner").step(a).job().build();

    assertThatThrownBy(() -> Workflow.named("w").step(a, Needs.all(b)).job())
        .hasMessageContaining("'b', which is no step");
    assertThatThrownBy(() -> Workflow.named("w").step(scheduled))
        .hasMessageContaining("a schedule of its own");
    assertThatThrownBy(() -> Workflow.named("w").step(inner))
        .hasMessageContaining("a workflow itself");
    assertThatThrownBy(() -> Workflow.named("w").step(a).step(a))
        .hasMessageContaining("added twice");
    assertThatThrownBy(() -> Workflow.named("a").step(a))
        .hasMessageContaining("the workflow's name");
    assertThatThrownBy(() -> Workflow.named("w").step(b, Needs.all(a), Needs.failed(a)))
        .hasMessageContaining("both to succeed and to fail");
    assertThatThrownBy(() -> Workflow.named("w").job()).hasMessageContaining("has no steps");
  }

  @Test
  void aSettingForTasksIsRefusedOnTheWorkflow() {
    Workflow workflow = Workflow.named("w").step(a);

    assertThatThrownBy(() -> workflow.job().maxRunning(2).retry(RetryPolicy.attempts(9)).build())
        .hasMessageContaining("set maxRunning and retry on its steps");
    assertThat(
            workflow
                .job()
                .retry(RetryPolicy.attempts(9))
                .onFinish((task, result) -> {})
                .build()
                .onFinish())
        .isPresent();
  }

  @Test
  void aHandMadeTaskIsGivenItsResults() {
    FakeTask task =
        FakeTask.named("acme")
            .withResultOf("meter", "7")
            .withResultOf("meter", "bolt", "9")
            .withResultOf("fx", "fx", "2");

    task.result(task.resultOf("meter").orElseThrow() + task.resultOf("fx").orElseThrow());
    assertThat(task.result()).contains("72");
    assertThat(task.results("meter")).extracting(TaskResult::text).containsExactly("7", "9");
    assertThat(task.resultOf("mail")).isEmpty();
  }

  private static Job.Builder job(String name) {
    return Job.named(name).handler(task -> {});
  }
}
