package dev.muster.control;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.TriggerRequest;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class TriggerTest extends OnCluster {
  private static final String LOCK = "SELECT FROM muster_schedulers FOR NO KEY UPDATE";
  private static final TriggerRequest KEYED = TriggerRequest.of("job").idempotencyKey("2030-01");

  @Test
  void aScheduledJobsFiringCannotBeUsedUpEarly() {
    Instant nextYear = Instant.now().plus(Duration.ofDays(365));
    try (var unstarted =
            cluster.node("b", builder -> builder.addJob(idle("job").schedule(daily()).build()));
        var unscheduled = cluster.node("c", builder -> builder.addJob(idle("job").build()))) {
      assertThatThrownBy(() -> unstarted.run("job", nextYear))
          .hasMessageContaining("ahead of the database's clock");
      TaskSchedulerManager node = start("a", idle("job").schedule(daily()), idle("keyed"));
      assertThatThrownBy(() -> unscheduled.run("job", nextYear))
          .hasMessageContaining("ahead of the database's clock");
      assertThat(runs("job")).isEmpty();

      assertThat(node.run("job", Instant.now().plusSeconds(300)).succeeded()).isTrue();
      assertThat(node.run("keyed", nextYear).succeeded()).isTrue();
    }
  }

  @Test
  void handlerSeesTheParametersAsGiven() {
    Map<String, String> parameters =
        Map.of("month", "2030-01", "note", "{\"a\", 'b'} \\ :job é\n", "empty", "", "word", "NULL");
    start("a", gated("job"));
    admin.trigger(TriggerRequest.of("job").parameters(parameters));
    gate.awaitEntered(1);

    assertThat(gate.entered.get(0).parameters()).isEqualTo(parameters);
  }

  @Test
  void laterTriggerWaitsForItsTimeAndHoldsUpNoOther() {
    start("a", idle("job"));
    Instant now = admin.cluster().now();
    Run tomorrow = admin.trigger(TriggerRequest.of("job").at(now.plus(Duration.ofDays(1))));
    Run soon = admin.trigger(TriggerRequest.of("job").at(now.plusMillis(500)));

    assertThat(result(soon).runNumber()).isEqualTo(1);
    assertThat(admin.findRun(soon.id()).orElseThrow().startedAt().orElseThrow())
        .isAfterOrEqualTo(now.plusMillis(500));
    assertThat(tomorrow.state()).isEqualTo(RunState.WAITING);
    admin.cancel(tomorrow.id());
    assertThat(result(tomorrow).state()).isEqualTo(RunState.CANCELLED);
  }

  @Test
  void keyNamesOneRunOfOneJobEvenAfterItIsOver() {
    start("a", idle("job"), idle("other"));
    long first = result(admin.trigger(KEYED)).runId();

    assertThat(admin.trigger(KEYED).id()).isEqualTo(first);
    assertThat(admin.trigger(TriggerRequest.of("other").idempotencyKey("2030-01")).id())
        .isNotEqualTo(first);
    assertThat(runs("job")).hasSize(1);
  }

  @Test
  void unknownJobIsRefusedWithTheKnownOnes() {
    start("a", idle("job"));

    assertThatThrownBy(() -> admin.trigger("jbo"))
        .hasMessageContaining("jbo")
        .hasMessageContaining("[job]");
  }

  @Test
  void twoTriggersAtOnceGetTwoRunsInTurn() throws SQLException {
    start("a", gated("job"));
    List<Run> both =
        atOnce(TriggerRequest.of("job")).stream().map(CompletableFuture::join).toList();

    assertThat(both).extracting(Run::state).containsOnlyOnce(RunState.WAITING);
    gate.open();
    assertThat(both).extracting(run -> result(run).runNumber()).containsExactlyInAnyOrder(1L, 2L);
  }

  @Test
  void twoTriggersAtOnceWithOneKeyShareARun() throws SQLException {
    start("a", idle("job"));
    List<CompletableFuture<Run>> both = atOnce(KEYED);

    assertThat(both.get(0).join().id()).isEqualTo(both.get(1).join().id());
    assertThat(runs("job")).hasSize(1);
  }

  @Test
  void twoTriggersAtOnceCannotBothTakeTheLastPlace() throws SQLException {
    start("a", idle("job").overlap(OverlapPolicy.queue(1)));
    admin.pauseJob("job");

    assertThat(atOnce(TriggerRequest.of("job")))
        .extracting(call -> call.handle((run, error) -> error == null).join())
        .containsExactlyInAnyOrder(true, false);
    assertThat(runs("job")).hasSize(1);
  }

  @Test
  void triggerThatLosesToARemovalLeavesNoRun() throws SQLException {
    start("a", idle("job")).close();
    try (Connection removal = holding(LOCK + "; UPDATE muster_jobs SET removed = true")) {
      CompletableFuture<Run> trigger = cluster.async(() -> admin.trigger("job"));
      awaitBlocked(1, "");
      removal.commit();
      assertThatThrownBy(trigger::join).hasMessageContaining("has no job");
    }
    assertThat(runs("job")).isEmpty();
  }

  @Test
  void callersOpenTransactionBlocksNeitherTheLeaderNorOtherTriggers() throws SQLException {
    start("a", idle("job").schedule(daily()));
    awaitNextFiring("job");
    try (Connection caller = transaction()) {
      Run mine = admin.trigger(KEYED, caller);
      CompletableFuture<Run> sameKey = cluster.async(() -> admin.trigger(KEYED));
      awaitBlocked(1, "idempotency_key");

      miss("job", 1);
      awaitRuns("job", RunState.SUCCEEDED, 1);
      assertThat(result(admin.trigger("job")).runNumber()).isEqualTo(2);
      assertThat(admin.findRun(mine.id())).isEmpty();

      caller.commit();
      assertThat(result(mine).runNumber()).isEqualTo(3);
      assertThat(sameKey.join().id()).isEqualTo(mine.id());
    }
  }

  @Test
  void rollbackLeavesNoRunAndUsesNeitherNumberNorKey() throws SQLException {
    start("a", idle("job"));
    try (Connection caller = transaction()) {
      Run undone = admin.trigger(KEYED, caller);
      caller.rollback();
      assertThatThrownBy(undone::state).hasMessageContaining("has not committed");
    }
    assertThat(result(admin.trigger(KEYED)).runNumber()).isEqualTo(1);
  }

  @Test
  void refusalLeavesTheCallersTransactionUsable() throws SQLException {
    start("a", idle("job").overlap(OverlapPolicy.queue(1)));
    try (Connection caller = transaction()) {
      Run kept = admin.trigger(TriggerRequest.of("job"), caller);
      assertThatThrownBy(() -> admin.trigger(TriggerRequest.of("job"), caller))
          .hasMessageContaining("too many runs waiting");
      caller.commit();
      assertThat(result(kept).succeeded()).isTrue();
    }
    assertThat(runs("job")).hasSize(1);
  }

  /** Two triggers that have both begun before either may decide. */
  private List<CompletableFuture<Run>> atOnce(TriggerRequest request) throws SQLException {
    await("a leader", () -> admin.cluster().leader().isPresent());
    try (Connection lock = holding(LOCK)) {
      List<CompletableFuture<Run>> both =
          List.of(
              cluster.async(() -> admin.trigger(request)),
              cluster.async(() -> admin.trigger(request)));
      await(
          "both triggers to have written and to wait",
          () ->
              database.queryLong(
                      """
                      SELECT count(*) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
                      WHERE l.relation = 'muster_runs'::regclass AND l.mode = 'RowExclusiveLock'
                        AND a.datname = current_database() AND a.wait_event_type = 'Lock'""")
                  == 2);
      lock.commit();
      return both;
    }
  }
}
