package dev.muster;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.transaction.ProgressTable;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.job.RetryPolicy;
import dev.muster.job.RunResult;
import dev.muster.job.Task;
import dev.muster.job.TaskHandler;
import dev.muster.job.TaskSpec;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each test that takes a flag runs on Muster's own database, and on another with the progress
 * table.
 */
class TaskTransactionTest {
  private static final RetryPolicy QUICK =
      RetryPolicy.attempts(3).withBackoff(Duration.ZERO, Duration.ZERO);

  private final TestCluster cluster = new TestCluster();
  private final List<AutoCloseable> cleanUp = new ArrayList<>();
  private final List<String> seen = new CopyOnWriteArrayList<>();

  @AfterEach
  void close() throws Exception {
    cluster.close();
    for (AutoCloseable resource : cleanUp) {
      resource.close();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void workCommitsWithCheckpointsAndCompletionAndNotOtherwise(boolean own) {
    TestDatabase target = target(own);
    RunResult result =
        run(
            Databases.of("db", target.pool(4)).withProgressTable(),
            task -> {
              if (task.lastCheckpoint().isEmpty()) {
                write(task, "first");
                task.checkpoint("1");
              }
              write(task, "second " + task.attempt());
              if (task.attempt() == 1) {
                throw new IOException();
              }
            });

    assertThat(result.succeeded()).isTrue();
    assertThat(ledger(target)).containsExactly("first", "second 2");
    assertThat(target.queryBoolean("SELECT to_regclass('public.muster_progress') IS NULL"))
        .isEqualTo(own);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aHandlerThatSwallowsAFailedCheckpointDoesNotSucceed(boolean own) {
    TestDatabase target = target(own);

    RunResult result =
        run(
            Databases.of("db", target.pool(4)).withProgressTable(),
            task -> {
              write(task, "attempt " + task.attempt());
              if (task.attempt() == 1) {
                Statement statement = task.transaction().createStatement();
                statement.execute(
                    "CREATE TEMP TABLE late (n int UNIQUE INITIALLY DEFERRED); INSERT INTO late VALUES (1), (1)");
                assertThatThrownBy(() -> task.checkpoint("1")).isInstanceOf(MusterException.class);
              }
            });

    assertThat(result.succeeded()).isTrue();
    assertThat(ledger(target)).containsExactly("attempt 2");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aLostReplyToACommitEndsTheClaimAndAppliesEachStepOnce(boolean own) {
    TestDatabase target = target(own);
    FaultProxy proxy = FaultProxy.to(target.url());
    cleanUp.add(proxy);
    // Unprepared, so that each commit's text is on the wire for the proxy to see.
    DataSource source =
        TestDatabase.dataSource(JdbcUrls.withParameter(proxy.url(), "prepareThreshold", "0"));
    RunResult result =
        run(
            Databases.of("db", source).withProgressTable(),
            task -> {
              if (task.name().equals("added")) {
                seen.add("added");
                return;
              }
              seen.add(task.attempt() + " from " + task.lastCheckpoint().orElse("start"));
              write(task, task.lastCheckpoint().isEmpty() ? "first" : "second");
              proxy.loseReplyTo("COMMIT");
              if (task.lastCheckpoint().isEmpty()) {
                assertThatThrownBy(() -> task.checkpoint("1")).isInstanceOf(MusterException.class);
                assertThatThrownBy(() -> task.checkpoint("2"))
                    .hasMessageContaining("no longer belongs");
              } else {
                task.addTask(TaskSpec.named("added"));
              }
            });

    assertThat(result.succeededTasks()).isEqualTo(2);
    assertThat(seen).containsExactly("1 from start", "1 from 1", "added");
    assertThat(ledger(target)).containsExactly("first", "second");
  }

  @ParameterizedTest
  @ValueSource(strings = {"CREATE TABLE IF NOT EXISTS", "muster_progress AS p"})
  void aSuccessorEndsATakeoverThatStoppedHalfWayToAnotherDatabase(String statement)
      throws SQLException {
    TestDatabase target = target(false);
    if (!statement.startsWith("CREATE")) {
      try (Connection connection = target.dataSource().getConnection()) {
        UUID other = UUID.randomUUID();
        new ProgressTable(new Sql(target.dataSource(), "public"))
            .takeOver(connection, new ProgressTable.Owner(other, other, "db", other, 1));
      }
    }
    FaultProxy proxy = FaultProxy.to(target.url());
    cleanUp.add(proxy);
    var stranded = proxy.strandAt(statement).thenRun(proxy::cutOffStranded);
    RunResult result =
        run(
            Databases.of("db", TestDatabase.dataSource(proxy.url())).withProgressTable(),
            task -> write(task, "once"));

    assertThat(stranded).isCompleted();
    assertThat(result.succeeded()).isTrue();
    assertThat(ledger(target)).containsExactly("once");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aSuccessorEndsAHungOwnersTransactionAndTheOwnerCommitsNothing(boolean own) {
    TestDatabase target = target(own);
    target.execute("CREATE UNIQUE INDEX ON ledger ((true))");
    Semaphore release = new Semaphore(0);
    RunResult result =
        run(
            Databases.of("db", target.pool(4)).withProgressTable(),
            task -> {
              write(
                  task,
                  "token " + task.token()); // the successor's insert waits for the first one's
              if (task.token() == 1) {
                cluster
                    .database()
                    .execute(
                        "UPDATE muster.muster_tasks SET state = 'waiting', owner_id = NULL, due_at = now() WHERE kind = 'work'");
                release.acquireUninterruptibly();
              } else {
                release.release();
              }
            });

    assertThat(result.succeeded()).isTrue();
    assertThat(ledger(target)).containsExactly("token 2");
  }

  @Test
  void anOwnerWhoseClaimPassedOnBeforeItReachedTheProgressRowDoesNoWork() {
    TestDatabase target = target(false);
    RunResult result =
        run(
            Databases.of("db", target.pool(4)).withProgressTable(),
            task -> {
              if (task.token() == 1) {
                cluster
                    .database()
                    .execute(
                        "UPDATE muster.muster_tasks SET state = 'waiting', owner_id = NULL, due_at = now() + interval '1 s' WHERE kind = 'work'");
              }
              write(task, "token " + task.token());
              seen.add("token " + task.token());
            });

    assertThat(result.succeeded()).isTrue();
    assertThat(seen).containsExactly("token 2");
  }

  @Test
  void theFencedWriteLeavesATwoSecondIdleTimeout() {
    TestDatabase target = target(true);
    target.execute(
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO ledger VALUES (current_setting('idle_in_transaction_session_timeout')); RETURN NULL; END $$");
    target.execute(
        "CREATE CONSTRAINT TRIGGER note AFTER INSERT ON ledger DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.entry = 'work') EXECUTE FUNCTION note()");

    run(Databases.of("db", target.pool(4)), task -> write(task, "work"));

    assertThat(ledger(target)).containsExactly("2s", "work");
  }

  @Test
  void reportingProgressDoesNotFailARepeatableReadTransaction() {
    TestDatabase target = target(true);
    DataSource pool =
        target.pool(4, config -> config.setTransactionIsolation("TRANSACTION_REPEATABLE_READ"));
    run(
        Databases.of("db", pool),
        task -> {
          write(task, "token " + task.token());
          task.progress(1, 2);
          await(
              "the report",
              () ->
                  target.queryLong("SELECT count(*) FROM muster.muster_reports WHERE done = 1")
                      == 1);
          task.checkpoint("1");
        });

    assertThat(ledger(target)).containsExactly("token 1");
  }

  @Test
  void aHandlerCannotCommitOrCloseTheTransaction() {
    TestDatabase target = target(true);
    RunResult result =
        run(
            Databases.of("db", target.pool(4)),
            task -> {
              try (Connection connection = task.transaction()) {
                write(task, "once");
                assertThatThrownBy(connection::commit).hasMessageContaining("not allowed");
                assertThatThrownBy(connection::rollback).hasMessageContaining("not allowed");
                assertThatThrownBy(() -> connection.setAutoCommit(true))
                    .hasMessageContaining("not allowed");
                Savepoint savepoint = connection.setSavepoint();
                write(task, "undone");
                connection.rollback(savepoint);
              }
              assertThat(ledger(target)).isEmpty();
            });

    assertThat(result.failures()).isEmpty();
    assertThat(ledger(target)).containsExactly("once");
  }

  @Test
  void anotherDatabaseNeedsAnOptIn() {
    TestDatabase target = target(false);
    RunResult result = run(Databases.of("db", target.pool(4)), task -> write(task, "never"));

    assertThat(result.failures().get(0).error())
        .contains("'db'", "withProgressTable()", "withAtLeastOnce()");
    assertThat(ledger(target)).isEmpty();
  }

  @Test
  void atLeastOnceLeavesNothingOfMustersInTheDatabase() {
    TestDatabase target = target(false);
    RunResult result =
        run(
            Databases.of("db", target.pool(4)).withAtLeastOnce(),
            task -> {
              write(task, "first");
              task.checkpoint("1");
              write(task, "second");
              task.connection().createStatement().execute("VACUUM ledger");
            });

    assertThat(result.succeeded()).isTrue();
    assertThat(ledger(target)).containsExactly("first", "second");
    assertThat(target.queryStrings("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"))
        .containsExactly("ledger");
  }

  private TestDatabase target(boolean own) {
    TestDatabase target = own ? cluster.database() : TestDatabase.create();
    if (!own) {
      cleanUp.add(target);
    }
    target.execute("CREATE TABLE ledger (entry text)");
    return target;
  }

  private RunResult run(Databases databases, TaskHandler handler) {
    return result(
        cluster
            .start(
                "a",
                Job.named("j")
                    .retry(QUICK)
                    .tasks(databases.eachDatabase())
                    .handler(handler)
                    .build())
            .trigger("j"));
  }

  private static void write(Task task, String entry) throws SQLException {
    try (PreparedStatement insert =
        task.transaction().prepareStatement("INSERT INTO ledger VALUES (?)")) {
      insert.setString(1, entry);
      insert.execute();
    }
  }

  private static List<String> ledger(TestDatabase target) {
    return target.queryStrings("SELECT entry FROM ledger ORDER BY entry");
  }

  @Test
  void aSwallowedSqlErrorIsNeverASuccessEvenWithoutAFence() {
    TestDatabase target = target(false);
    RunResult result =
        run(
            Databases.of("db", target.pool(4)).withAtLeastOnce(),
            task -> {
              write(task, "rolled back");
              assertThatThrownBy(() -> task.transaction().createStatement().execute("SELECT 1 / 0"))
                  .isInstanceOf(SQLException.class);
            });

    assertThat(result.failures().get(0).error()).contains("transaction is aborted");
  }

  @Test
  void statementsLeadBackToTheGuardAndTheIsolationLevelCanBeSet() {
    RunResult result =
        run(
            Databases.of("db", target(true).pool(4)),
            task -> {
              task.transaction().setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
              assertThat(task.transaction().getTransactionIsolation())
                  .isEqualTo(Connection.TRANSACTION_SERIALIZABLE);
              assertThatThrownBy(
                      () -> task.transaction().prepareStatement("").getConnection().commit())
                  .hasMessageContaining("not allowed");
              Connection outer = task.connection();
              task.connection().close();
              assertThat(outer.isClosed()).isFalse();
            });

    assertThat(result.failures()).isEmpty();
  }

  @Test
  void anErrorAtCommitDoesNotQuoteTheRow() {
    TestDatabase target = target(true);
    target.execute("ALTER TABLE ledger ADD UNIQUE (entry) DEFERRABLE INITIALLY DEFERRED");
    RunResult result =
        run(
            Databases.of("db", target.pool(4)),
            task -> {
              write(task, "secret");
              write(task, "secret");
            });

    assertThat(result.failures().get(0).error()).contains("duplicate key").doesNotContain("secret");
  }

  @Test
  void aConflictAtACheckpointOrTheCompletionCostsNoAttempt() {
    TestDatabase target = target(true);
    target.execute(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE serialization_failure; END $$");
    target.execute(
        "CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON ledger DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.entry IN ('1 1', '2 1')) EXECUTE FUNCTION refuse()");
    run(
        Databases.of("db", target.pool(4)),
        task -> {
          write(task, task.token() + " " + task.attempt());
          if (task.token() == 1) {
            task.checkpoint("1");
          }
        });

    assertThat(ledger(target)).containsExactly("3 1");
  }
}
