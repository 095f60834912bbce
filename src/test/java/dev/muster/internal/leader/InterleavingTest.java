package dev.muster.internal.leader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.muster.admin.RunInfo;
import dev.muster.control.OnCluster;
import dev.muster.fixture.TestCluster;
import dev.muster.internal.cron.ScheduleText;
import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.cluster.SchedulerStore;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.ClosingStore;
import dev.muster.internal.store.run.FiringStore;
import dev.muster.internal.store.run.PruneStore;
import dev.muster.internal.store.run.StoppingStore;
import dev.muster.internal.store.run.TallyStore;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.LimitStore;
import dev.muster.internal.store.task.Limits;
import dev.muster.internal.store.task.RequeueStore;
import dev.muster.job.Job;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Writes that race, on staged rows and with no node running, so that each order can be forced. */
class InterleavingTest extends OnCluster {
  private static final long TERM = 1;
  private static final String LOCK = "SELECT FROM muster_schedulers FOR NO KEY UPDATE";

  private Sql sql;
  private List<Long> members;
  private long run;

  /** Two members, the first leading, and a planned run with no tasks. */
  @BeforeEach
  void stage() {
    String schema = database.queryString("SELECT current_schema");
    sql = new Sql(cluster.distribute().dataSource(), schema).forScheduler(TestCluster.SCHEDULER);
    members =
        database
            .queryStrings(
                """
                INSERT INTO muster_members (scheduler, name, threads, heartbeat, lease, joined_at)
                SELECT 'billing', name, 4, '1 min', '10 min', now() FROM unnest('{a,b}'::text[]) name RETURNING id""")
            .stream()
            .map(Long::valueOf)
            .toList();
    database.execute("INSERT INTO muster_protocols SELECT id, 2 FROM muster_members");
    database.execute(
        "INSERT INTO muster_schedulers (name, leader_id, term) VALUES ('billing', ?, ?)",
        members.get(0),
        TERM);
    Job job =
        Job.named("job")
            .schedule(EVERY_SECOND)
            .overlap(OverlapPolicy.QUEUE)
            .handler(task -> {})
            .build();
    new JobStore(sql).offer(members.get(1), List.of(new JobDefinition(job, List.of())), true);
    database.execute(
        "UPDATE muster_jobs SET fired_schedule = schedule, next_fire_at = date_trunc('second', now()), last_number = 1");
    run =
        database.queryLong(
            """
            INSERT INTO muster_runs (scheduler, job, number, state, cause, planned, started_at)
            VALUES ('billing', 'job', 1, 'running', 'trigger', true, now()) RETURNING id""");
  }

  @Test
  void writesThatBeganBeforeAnElectionCommittedAreRefused() throws SQLException {
    List<FiringStore.Advance> due = due();
    try (Connection election = holding("UPDATE muster_schedulers SET term = term + 1")) {
      List<CompletableFuture<Boolean>> accepted =
          List.of(
              cluster.async(() -> new FiringStore(sql).fire(TERM, due, List.of()).isPresent()),
              cluster.async(() -> close().isPresent()),
              cluster.async(() -> new JobStore(sql).adopt(TERM)),
              cluster.async(() -> new RequeueStore(sql).requeue(TERM, List.of(run)).isPresent()));
      awaitBlocked(4, "");
      election.commit();
      assertThat(accepted).extracting(CompletableFuture::join).containsOnly(false);
    }
    assertThat(runs("job")).extracting(RunInfo::state).containsExactly(RunState.RUNNING);
  }

  @Test
  void electionWaitsForAWriteThatHasProvedItsTerm() throws SQLException {
    List<FiringStore.Advance> due = due();
    try (Connection delay = holding("SELECT FROM muster_jobs FOR UPDATE")) {
      CompletableFuture<Boolean> fired =
          cluster.async(() -> new FiringStore(sql).fire(TERM, due, List.of()).isPresent());
      awaitBlocked(1, "");
      database.execute("DELETE FROM muster_members WHERE name = 'a'");
      CompletableFuture<Long> elected =
          cluster.async(() -> new SchedulerStore(sql).elect(members.get(1)).term());
      awaitBlocked(2, "");
      delay.commit();
      assertThat(fired.join()).isTrue();
      assertThat(elected.join()).isEqualTo(TERM + 1);
    }
    int before = runs("job").size();
    assertThat(before).isGreaterThan(1);
    assertThat(new FiringStore(sql).fire(TERM + 1, due, List.of())).isPresent();
    assertThat(runs("job")).hasSize(before);
  }

  @Test
  void pauseBetweenTheLeadersReadAndWriteStopsTheFiring() {
    List<FiringStore.Advance> due = due();
    admin.pauseJob("job");
    new FiringStore(sql).fire(TERM, due, List.of());

    assertThat(runs("job")).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({"2, 2147483647, 4, 2", "2147483647, 1, 4, 1"})
  void claimsUnderALimitCountOnlyOnceTheyHaveTheLock(
      int maxRunning, int perDatabase, int asked, int granted) throws SQLException {
    database.execute(
        "INSERT INTO muster_tasks (run_id, name, database_name) SELECT ?, i, 'eu' FROM generate_series(1, 9) i",
        run);
    boolean grouped = perDatabase == 1;
    var request = new ClaimStore.Request(run, 0, null, asked);
    var admits = new ClaimStore.Admits(asked, true);
    var groups =
        grouped
            ? new LimitStore.Groups(List.of("eu"), List.of(0L), Long.MAX_VALUE, asked)
            : LimitStore.Groups.NONE;
    var limits =
        new Limits(
            "job",
            maxRunning,
            Integer.MAX_VALUE,
            grouped ? Limits.Grouping.DATABASE : Limits.Grouping.NONE,
            perDatabase,
            Limits.Pace.FREE,
            Limits.Pace.FREE,
            List.of());
    try (Connection lock = holding(LOCK)) {
      List<CompletableFuture<Integer>> claims =
          members.stream()
              .map(
                  member ->
                      cluster.async(
                          () ->
                              new LimitStore(sql)
                                  .claim(
                                      member,
                                      request,
                                      admits,
                                      limits,
                                      groups,
                                      LimitStore.Count.none())
                                  .tasks()
                                  .size()))
              .toList();
      awaitBlocked(2, "");
      lock.commit();
      assertThat(claims).extracting(CompletableFuture::join).containsExactlyInAnyOrder(granted, 0);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void cancelAgainstCloseSucceedsOnlyIfTheRunClosesAsCancelled(boolean cancelFirst)
      throws SQLException {
    Supplier<Boolean> close = () -> close().isPresent();
    Supplier<Boolean> cancel = () -> catchThrowable(() -> admin.cancel(run)) == null;
    try (Connection delay = holding("SELECT FROM muster_runs FOR UPDATE")) {
      CompletableFuture<Boolean> first = cluster.async(cancelFirst ? cancel : close);
      awaitBlocked(1, "");
      CompletableFuture<Boolean> second = cluster.async(cancelFirst ? close : cancel);
      awaitBlocked(2, "");
      delay.commit();
      assertThat(first.join()).isTrue();
      assertThat(second.join()).isEqualTo(cancelFirst);
    }
    assertThat(admin.run(run).state())
        .isEqualTo(cancelFirst ? RunState.CANCELLED : RunState.SUCCEEDED);
  }

  @Test
  void cancelWaitsForNoCompletionInFlight() throws SQLException {
    database.execute(
        "INSERT INTO muster_tasks (run_id, name) SELECT ?, i FROM generate_series(1, 3) i", run);
    database.execute("UPDATE muster_tasks SET state = 'running' WHERE name = '1'");

    try (Connection completion =
        holding("UPDATE muster_tasks SET state = 'succeeded' WHERE name = '1'")) {
      admin.cancel(run);
      assertThat(new StoppingStore(sql).cancelTasks(TERM, List.of(StoppingStore.Reach.start(run))))
          .hasSize(1);
      assertThat(close()).contains(List.of());
      completion.commit();
    }
    close();
    assertThat(admin.run(run).await())
        .extracting(RunResult::state, RunResult::succeededTasks, RunResult::cancelledTasks)
        .containsExactly(RunState.CANCELLED, 1L, 2L);
  }

  @Test
  void runWhoseWorkIsDoneSucceedsThoughTheLeaderComesAfterItsDeadline() {
    database.execute("UPDATE muster_runs SET deadline_at = now()");
    new StoppingStore(sql).stopFailed(TERM, List.of(run));
    close();

    assertThat(admin.run(run).state()).isEqualTo(RunState.SUCCEEDED);
  }

  @Test
  void deadMemberThatIsStillListedDoesNotReviveARemovedJob() {
    database.execute(
        "UPDATE muster_members SET heartbeat_at = now() - interval '1h' WHERE name = 'b'");
    admin.removeJob("job");
    new JobStore(sql).adopt(TERM);

    assertThat(new AgendaStore(sql).read(null, Set.of(), Set.of()).dueJobs()).isEmpty();
  }

  @Test
  void prunedRunOutlastsARowOfItsThatWasLocked() throws SQLException {
    database.execute("UPDATE muster_runs SET pruning = true");
    database.execute("INSERT INTO muster_checkpoints VALUES (?, 1, 'half')", run);

    try (Connection formerLeader = holding("DELETE FROM muster_checkpoints")) {
      prune();
      formerLeader.rollback();
    }
    assertThat(database.queryLong("SELECT count(*) FROM muster_runs")).isEqualTo(1);

    prune();
    assertThat(
            database.rows("SELECT id FROM muster_runs UNION SELECT run_id FROM muster_checkpoints"))
        .isEmpty();
  }

  @Test
  void aTaskAddedAfterTheCountKeepsTheRunOpen() {
    List<TallyStore.Tally> counted =
        new TallyStore(sql).advance(List.of(TallyStore.Tally.start(run)));
    assertThat(counted.get(0).ended()).isTrue();
    database.execute("INSERT INTO muster_tasks (run_id, name) VALUES (?, 'late')", run);

    assertThat(new ClosingStore(sql).close(TERM, counted, List.of("job"))).contains(List.of());
  }

  @Test
  void aJobWhosePoliciesAreLostDoesNotStopTheInspectionOfRuns() {
    database.execute("UPDATE muster_jobs SET policies = '{}'");

    assertThat(new RequeueStore(sql).inspect(Map.of(run, Instant.EPOCH)))
        .extracting(RequeueStore.Inspection::safeFor)
        .containsExactly(Duration.ofMinutes(1));
  }

  private Optional<List<ClosingStore.Closed>> close() {
    List<TallyStore.Tally> ended =
        new TallyStore(sql)
            .advance(List.of(TallyStore.Tally.start(run))).stream()
                .filter(TallyStore.Tally::ended)
                .toList();
    return new ClosingStore(sql).close(TERM, ended, List.of("job"));
  }

  private void prune() {
    Optional<PruneStore.Deleted> so = Optional.of(PruneStore.Deleted.NOTHING);
    while (so.isPresent()) {
      so = new PruneStore(sql).deleteSome(new long[] {run}, so.get());
    }
  }

  private List<FiringStore.Advance> due() {
    AgendaStore.Agenda agenda = new AgendaStore(sql).read(null, Set.of(), Set.of());
    assertThat(agenda.dueJobs()).hasSize(1);
    return List.of(DueFirings.of(agenda.dueJobs().get(0), agenda.now(), ScheduleText::parse));
  }
}
