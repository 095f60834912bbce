package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.QUICK_RETRY;
import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.result;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.admin.BadRowInfo;
import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import java.net.ConnectException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Batches that fail, time out or lose their connection. */
class SweepFailureTest extends SweepCase {
  @Test
  void namesTheFailedBatchAndResumesThere() {
    String table = rig.table(50);
    rig.database.execute("ALTER TABLE " + table + " ADD CONSTRAINT no CHECK (id <> 25 OR n = 0)");
    Run run = rig.trigger(1, rig.sweep(table).job("job", INCREMENT).retry(QUICK_RETRY));
    assertThat(error(result(run))).contains(table, "keys after '20' to '30'", "check constraint");
    assertThat(rig.counts(table)).isEqualTo("0=30 1=20");

    rig.database.execute("ALTER TABLE " + table + " DROP CONSTRAINT no");
    rig.admin().retry(run.id());
    succeeded(result(rig.admin().run(run.id())));
    assertThat(rig.counts(table)).isEqualTo("1=50");
  }

  @Test
  void passesOverBadRows() {
    String table = rig.table(45);
    rig.database.execute(
        """
        ALTER TABLE %1$s ADD CHECK (id NOT IN (1, 17, 18, 45) OR n = 0),
          ADD ref int REFERENCES %1$s DEFERRABLE INITIALLY DEFERRED
        """
            .formatted(table));
    RunResult result =
        succeeded(
            rig.run(
                2,
                rig.sweep(table)
                    .skipBadRows(6)
                    .job(
                        "job",
                        batch -> {
                          batch.execute(
                              "UPDATE {table} SET n = n + 1, ref = CASE id WHEN 33 THEN -1 END WHERE {range}");
                          if (batch.rows(row -> row.getInt("id")).contains(22)) {
                            throw new IllegalArgumentException("cannot parse");
                          }
                        })
                    .retry(RetryPolicy.NONE)));
    assertThat(result.badRows()).isEqualTo(6);
    assertThat(rig.admin().badRows(result.runId(), 10))
        .map(BadRowInfo::key)
        .containsExactlyInAnyOrder("1", "17", "18", "22", "33", "45");
    assertThat(rig.counts(table)).isEqualTo("0=6 1=39");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anOutageInTheHandlerPassesOverNoRow(boolean recognisable) {
    String table = rig.table(45);
    AtomicBoolean down = new AtomicBoolean(true);
    RunResult failed =
        rig.run(
            1,
            rig.sweep(table)
                .skipBadRows(100)
                .job(
                    "job",
                    batch -> {
                      batch.execute(INCREMENT);
                      if (down.get() && !rig.counts(table).equals("0=45")) {
                        throw recognisable
                            ? new ConnectException("refused")
                            : new IllegalStateException("503");
                      }
                    })
                .retry(RetryPolicy.NONE));
    assertThat(error(failed)).contains(recognisable ? "refused" : "looks like an outage");
    down.set(false);
    assertThat(succeeded(rig.retry(failed)).badRows()).isZero();
    assertThat(rig.counts(table)).isEqualTo("1=45");
  }

  @Test
  void aShortOutageInTheHandlerPassesOverNoRow() {
    for (int calls = 1; calls < 12; calls++) {
      String table = rig.table(30);
      AtomicInteger left = new AtomicInteger(calls);
      RunResult result =
          rig.run(
              1,
              rig.sweep(table)
                  .skipBadRows(100)
                  .job(
                      "job",
                      batch -> {
                        batch.execute(INCREMENT);
                        if (left.getAndDecrement() > 0) {
                          throw new IllegalStateException("503");
                        }
                      })
                  .retry(QUICK_RETRY));
      assertThat(succeeded(result).badRows()).isZero();
      assertThat(rig.counts(table)).isEqualTo("1=30");
      rig.stopNodes();
    }
  }

  @Test
  void refusesAValueThatStandsOnlyInQuotes() {
    String table = rig.table(10);
    RunResult failed =
        rig.run(
            1,
            rig.sweep(table)
                .value("k", "keep")
                .job("job", "DELETE FROM {table} WHERE {range} AND 'keep' <> '{k}'"));
    assertThat(error(failed)).contains("{k} in quotes");
    assertThat(rig.counts(table)).isEqualTo("0=10");
  }

  @Test
  void failsAtOneBadRowTooMany() {
    String table = rig.table(30);
    rig.database.execute("ALTER TABLE " + table + " ADD CHECK (id % 7 <> 0 OR n = 0)");
    assertThat(error(rig.run(1, rig.sweep(table).skipBadRows(2).job("job", INCREMENT))))
        .contains("skipBadRows(2)", "to '21'");
    assertThat(rig.counts(table)).isEqualTo("0=12 1=18");
  }

  @Test
  void retriesConflictsInTheBatchAndAtItsCommit() {
    String table = rig.table(30);
    rig.database.execute(
        """
        CREATE SEQUENCE tries;
        CREATE FUNCTION conflict() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          IF nextval('tries') %% 4 <> 0 THEN RAISE EXCEPTION USING ERRCODE = TG_ARGV[0]; END IF;
          RETURN NULL;
        END $$;
        CREATE TRIGGER early AFTER UPDATE ON %1$s FOR EACH ROW WHEN (new.id = 5) EXECUTE FUNCTION conflict('40P01');
        CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON %1$s DEFERRABLE INITIALLY DEFERRED
          FOR EACH ROW WHEN (new.id = 15) EXECUTE FUNCTION conflict('40001');
        """
            .formatted(table));
    succeeded(rig.run(1, rig.sweep(table).job("job", INCREMENT).retry(RetryPolicy.NONE)));
    assertThat(rig.counts(table)).isEqualTo("1=30");
    assertThat(rig.database.queryLong("SELECT last_value FROM tries")).isEqualTo(8);
  }

  @Test
  void halvesABatchThatTimesOutAndGrowsItBack() {
    String table = rig.table(60);
    List<Integer> sizes = new CopyOnWriteArrayList<>();
    succeeded(
        rig.run(
            1,
            rig.sweep(table)
                .statementTimeout(Duration.ofMillis(700))
                .job(
                    "job",
                    batch -> {
                      sizes.add(batch.size());
                      batch.execute(INCREMENT);
                      if (sizes.size() == 1) {
                        batch.execute("SELECT pg_sleep(60) FROM {table} WHERE {range}");
                      }
                    })
                .retry(RetryPolicy.NONE)));
    assertThat(sizes).containsExactly(10, 5, 5, 5, 5, 5, 5, 5, 5, 10, 10);
    assertThat(rig.counts(table)).isEqualTo("1=60");
  }

  @Test
  void aSplitPointThatTakesTooLongToFindFailsNothing() {
    String table = rig.table(200);
    String role = rig.database.createRole();
    // Reading a late row takes 10 ms, so that a batch fits in the timeout and counting the rest
    // does not.
    rig.database.execute(
        """
        ALTER TABLE %1$s ENABLE ROW LEVEL SECURITY; GRANT ALL ON %1$s TO %2$s;
        CREATE POLICY slow ON %1$s USING (current_setting('lock_timeout') <> '2s'
          OR id <= 100 OR pg_sleep(0.01) IS NOT NULL)
        """
            .formatted(table, role));
    Databases databases = Databases.of("db", TestDatabase.dataSource(rig.database.urlAs(role)));
    AtomicInteger visited = new AtomicInteger();
    succeeded(
        rig.run(
            2,
            Sweep.over(databases)
                .tables(table)
                .readOnly()
                .allowingRowSecurity()
                .batchSize(20)
                .statementTimeout(Duration.ofMillis(500))
                .job("job", batch -> visited.addAndGet(batch.size()))
                .retry(RetryPolicy.NONE)));
    assertThat(visited).hasValue(200);
  }

  @Test
  void worksUpToALockedRowAndPastItOnceItIsFree() throws SQLException {
    String table = rig.table(20);
    try (Connection other = rig.database.dataSource().getConnection()) {
      other.setAutoCommit(false);
      other.createStatement().execute("SELECT FROM " + table + " WHERE id = 8 FOR UPDATE");
      Run run =
          rig.trigger(1, rig.sweep(table).lockTimeout(Duration.ofMillis(50)).job("job", INCREMENT));
      await().until(() -> rig.counts(table).equals("0=13 1=7"));
      other.rollback();
      succeeded(result(run));
    }
    assertThat(rig.counts(table)).isEqualTo("1=20");
  }

  @Test
  void lostConnectionsCostNoAttemptWhileItAdvances() {
    String table = rig.table(40);
    AtomicInteger calls = new AtomicInteger();
    succeeded(
        rig.run(
            1,
            rig.sweep(table)
                .job(
                    "job",
                    batch -> {
                      batch.execute(INCREMENT);
                      if (calls.incrementAndGet() % 2 == 0) {
                        batch.execute(
                            "SELECT pg_terminate_backend(pg_backend_pid()) FROM {table} WHERE {range}");
                      }
                    })
                .retry(RetryPolicy.NONE)));
    assertThat(calls).hasValue(7);
    assertThat(rig.counts(table)).isEqualTo("1=40");
  }

  @Test
  void anotherDatabaseNeedsAChoiceAndThenSurvivesALostCommitReply() {
    try (TestDatabase other = TestDatabase.create();
        FaultProxy proxy = FaultProxy.to(other.url())) {
      String table = SweepRig.table(other, 40);
      Databases databases = Databases.of("other", TestDatabase.dataSource(proxy.url()));
      assertThat(error(rig.run(1, Sweep.over(databases).tables(table).job("job", INCREMENT))))
          .contains("withProgressTable");
      rig.stopNodes();

      AtomicReference<CompletableFuture<Void>> lost = new AtomicReference<>();
      succeeded(
          rig.run(
              1,
              Sweep.over(databases.withProgressTable())
                  .tables(table)
                  .batchSize(10)
                  .job(
                      "job",
                      batch -> {
                        batch.execute(INCREMENT);
                        if (batch.highKey().equals(List.of("20")) && lost.get() == null) {
                          lost.set(proxy.loseReplyTo("COMMIT"));
                        }
                      })));
      assertThat(lost.get()).isCompleted();
      assertThat(SweepRig.counts(other, table)).isEqualTo("1=40");
    }
  }

  @Test
  void aDatabaseThatIsDownHoldsUpNoOther() {
    try (FaultProxy proxy = FaultProxy.to(rig.database.url())) {
      String near = rig.table(20);
      String far = rig.table(20);
      Databases databases =
          Databases.of(
              Map.of(
                  "near",
                  rig.databases.dataSource("db"),
                  "far",
                  TestDatabase.dataSource(proxy.url())));
      proxy.refuse();
      Run run =
          rig.trigger(
              1,
              Sweep.over(databases)
                  .tables("near." + near, "far." + far)
                  .job("job", INCREMENT)
                  .retry(
                      RetryPolicy.attempts(1_000)
                          .withBackoff(Duration.ofMillis(100), Duration.ofMillis(100))));
      await().until(() -> rig.counts(near).equals("1=20"));
      assertThat(rig.counts(far)).isEqualTo("0=20");
      proxy.heal();
      succeeded(result(run));
      assertThat(rig.counts(far)).isEqualTo("1=20");
    }
  }
}
