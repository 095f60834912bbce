package dev.muster.control;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.MemberInfo;
import dev.muster.admin.TaskState;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import dev.muster.job.Task;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PauseAndDrainTest extends OnCluster {
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void pauseStopsHandlersAndResumeCostsNoAttempt(boolean wholeJob) {
    start("a", gated("job").tasks(tasks(6)).retry(RetryPolicy.NONE), idle("probe"));
    Run run = admin.trigger("job");
    gate.awaitEntered(4);
    if (wholeJob) {
      admin.pauseJob("job");
    } else {
      admin.pauseRun(run.id());
    }
    await("every task handed back", () -> count(run, TaskState.WAITING) == 6);
    probe();
    assertThat(gate.stopped).hasSize(4);
    assertThat(gate.entered).hasSize(4);

    gate.open();
    if (wholeJob) {
      admin.resumeJob("job");
    } else {
      admin.resumeRun(run.id());
    }
    assertThat(result(run).succeededTasks()).isEqualTo(6);
    assertThat(gate.entered).extracting(Task::attempt).containsOnly(1);
    assertThatThrownBy(() -> admin.pauseRun(run.id())).hasMessageContaining("succeeded");
  }

  @Test
  void aCancelledRunOfAPausedJobStillHasItsOnFinishAndCloses() {
    List<RunState> seen = new CopyOnWriteArrayList<>();
    start("a", gated("job").onFinish((task, result) -> seen.add(result.state())));
    Run run = admin.trigger("job");
    gate.awaitEntered(1);

    admin.pauseJob("job");
    admin.cancel(run.id());

    assertThat(result(run).state()).isEqualTo(RunState.CANCELLED);
    assertThat(seen).containsExactly(RunState.CANCELLED);
  }

  @Test
  void pausedWaitingRunLetsTheNextGoFirst() {
    start("a", idle("job"));
    admin.pauseJob("job");
    Run first = admin.trigger("job");
    Run second = admin.trigger("job");
    admin.pauseRun(first.id());
    admin.resumeJob("job");

    assertThat(result(second).runNumber()).isEqualTo(1);
    assertThat(first.state()).isEqualTo(RunState.WAITING);
    admin.resumeRun(first.id());
    assertThat(result(first).runNumber()).isEqualTo(2);
  }

  @Test
  void claimThatBeganBeforeAPauseIsHandedBack() throws SQLException {
    // The trigger holds a claim, after it has seen the run unpaused, for as long as the test likes.
    database.execute(
        """
        CREATE FUNCTION public.hold() RETURNS trigger LANGUAGE plpgsql AS
          'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
        CREATE TRIGGER hold BEFORE UPDATE ON muster_tasks FOR EACH ROW
          WHEN (NEW.kind = 'work' AND NEW.state = 'running') EXECUTE FUNCTION public.hold()""");
    TaskSchedulerManager node = start("a", gated("job"));
    Run run;
    try (Connection lock = holding("SELECT pg_advisory_xact_lock(1)")) {
      run = admin.trigger("job");
      awaitBlocked(1, "");
      admin.pauseRun(run.id());
      lock.commit();
    }
    await(
        "the claim handed back",
        () ->
            database.queryBoolean(
                "SELECT token = 1 AND state = 'waiting' FROM muster_tasks WHERE kind = 'work'"));
    assertThat(gate.stopped).hasSameSizeAs(gate.entered);

    gate.open();
    admin.resumeRun(run.id());
    assertThat(result(run).succeededTasks()).isEqualTo(1);
    node.close();
    database.execute("DROP FUNCTION public.hold CASCADE");
  }

  @Test
  void drainedNodeHandsItsTasksOverAndTakesNoMore() {
    Job.Builder job = gated("job").tasks(tasks(2));
    start("a", job);
    Run run = admin.trigger("job");
    gate.awaitEntered(2);
    start("b", job);
    admin.drain("a");
    gate.awaitEntered(4);
    gate.open();

    assertThat(result(run).succeededTasks()).isEqualTo(2);
    assertThat(result(admin.trigger("job")).succeeded()).isTrue();
    assertThat(gate.entered).extracting(Task::node).containsExactly("a", "a", "b", "b", "b", "b");
    assertThat(gate.entered).extracting(Task::attempt).containsOnly(1);
    assertThat(admin.cluster().members().get(0).state()).isEqualTo(MemberInfo.State.DRAINING);
    assertThatThrownBy(() -> admin.drain("c")).hasMessageContaining("has no member");
  }
}
