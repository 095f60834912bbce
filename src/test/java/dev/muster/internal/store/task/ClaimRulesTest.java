package dev.muster.internal.store.task;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.cluster.MemberStore;
import dev.muster.internal.store.run.RunStore;
import dev.muster.job.Job;
import dev.muster.job.TaskSpec;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a claim takes, and what a former owner can no longer do. */
class ClaimRulesTest {
  private final TestCluster cluster = new TestCluster();
  private final TestDatabase database = cluster.database();
  private final HikariDataSource pool =
      database.pool(
          1,
          config -> {
            config.setAutoCommit(false);
            config.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
          });
  private final Sql sql = new Sql(pool, "muster").forScheduler("s");
  private long member;
  private long run;

  @BeforeEach
  void plan() {
    member =
        new MemberStore(sql)
            .join(
                new MemberStore.Applicant("a", 4, Duration.ofMinutes(1), Duration.ofHours(1)),
                0,
                null,
                false)
            .orElseThrow()
            .id();
    new JobStore(sql)
        .offer(
            member,
            List.of(
                new JobDefinition(
                    Job.named("j").tasks(plan -> {}).handler(task -> {}).build(), List.of())),
            true);
    run = new RunStore(sql).open("j");
    List<NewTask> tasks =
        IntStream.range(0, 10)
            .mapToObj(
                i -> NewTask.work(TaskSpec.named("t" + i).withPayload("x".repeat(i * 100_000))))
            .toList();
    new PlanStore(sql).finish(claim(1, 1, true).get(0).key(), tasks);
  }

  @AfterEach
  void close() {
    cluster.close();
  }

  @Test
  void aClaimRecordsItsOwnerAndLeavesLargePayloadsBehind() {
    List<ClaimStore.Claimed> claimed = claim(3, 3, true);

    assertThat(claimed)
        .extracting(ClaimStore.Claimed::smallPayload)
        .containsExactlyInAnyOrder("", null, null);
    assertThat(
            database.queryStrings(
                "SELECT name FROM muster.muster_tasks WHERE state = 'running' AND owner_id = ? AND node = 'a' AND token = 1 AND claimed_at IS NOT NULL AND heartbeat_at IS NOT NULL ORDER BY id",
                member))
        .containsExactly("t0", "t1", "t2");
  }

  @Test
  void aClaimSkipsLockedRows() throws SQLException {
    try (Connection other = database.dataSource().getConnection()) {
      other.setAutoCommit(false);
      other
          .createStatement()
          .execute("SELECT FROM muster.muster_tasks WHERE name = 't0' FOR UPDATE");
      assertThat(names(claim(1, 1, true))).containsExactly("t1");
    }
  }

  @Test
  void aLostTaskGoesFirstButOnlyToAFreeThread() {
    lose("t9", 1);
    assertThat(claim(5, 0, true)).isEmpty();
    assertThat(names(claim(2, 1, true))).containsExactly("t0", "t9");
  }

  @Test
  void twiceLostTasksGoOneAtATime() {
    lose("t8", 2);
    lose("t9", 2);
    assertThat(names(claim(4, 4, true))).containsExactly("t8");
    assertThat(names(claim(1, 1, false))).containsExactly("t0");
  }

  @Test
  void aClaimWhoseReplyWasLostIsHandedBackAndItsTokenIsDead() {
    List<ClaimKey> keys = claim(2, 2, true).stream().map(ClaimStore.Claimed::key).toList();
    RequeueStore requeues = new RequeueStore(sql);

    requeues.handBack(member, List.of(keys.get(0)));
    ClaimKey again = claim(1, 1, true).get(0).key();

    assertThat(again).isEqualTo(new ClaimKey(run, keys.get(1).id(), 2));
    assertThat(requeues.taken(List.of(keys.get(0), keys.get(1), again)))
        .containsExactly(keys.get(1));
    assertThat(
            new CommitStore(sql)
                .write(new Commit.Checkpoint(keys.get(1), "late", Optional.empty(), List.of())))
        .isFalse();
    assertThat(new OutcomeStore(sql).end(List.of(keys.get(1)), List.of(new Outcome.Cancelled())))
        .containsExactly(false);
    assertThat(new OutcomeStore(sql).succeed(List.of(keys.get(1), again)))
        .containsExactly(false, true);
  }

  @Test
  void aCheckpointMustFollowThePreviousOne() {
    ClaimKey key = claim(1, 1, true).get(0).key();
    CommitStore commits = new CommitStore(sql);

    assertThat(commits.write(new Commit.Checkpoint(key, "1", Optional.empty(), List.of())))
        .isTrue();
    assertThat(commits.write(new Commit.Checkpoint(key, "2", Optional.empty(), List.of())))
        .isFalse();
    assertThat(commits.write(new Commit.Checkpoint(key, "2", Optional.of("1"), List.of())))
        .isTrue();
  }

  @Test
  void aRemovedMemberClaimsNothing() {
    new MemberStore(sql).leave(member);
    assertThat(claim(1, 1, true)).isEmpty();
  }

  @Test
  void theConnectionIsLeftAsItWas() throws SQLException {
    claim(1, 1, true);
    try (Connection connection = pool.getConnection();
        ResultSet row =
            connection
                .createStatement()
                .executeQuery(
                    "SELECT current_setting('transaction_isolation') || ' ' || current_setting('enable_seqscan') || ' ' || current_setting('statement_timeout')")) {
      row.next();
      assertThat(row.getString(1)).isEqualTo("serializable on 0");
      assertThat(connection.getAutoCommit()).isFalse();
      assertThat(connection.getNetworkTimeout()).isZero();
    }
  }

  private void lose(String name, int losses) {
    database.execute(
        "UPDATE muster.muster_tasks SET losses = ?, due_at = now() WHERE name = ?", losses, name);
  }

  private List<ClaimStore.Claimed> claim(int limit, int freeThreads, boolean takeTwiceLost) {
    return new ClaimStore(sql)
        .claim(
            member,
            List.of(new ClaimStore.Request(run, 0, BacklogStore.EARLIEST, limit)),
            new ClaimStore.Admits(freeThreads, takeTwiceLost));
  }

  private static List<String> names(List<ClaimStore.Claimed> claimed) {
    return claimed.stream().map(ClaimStore.Claimed::name).sorted().toList();
  }
}
