package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.result;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.TaskSchedulerManager;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.TaskSource;
import java.sql.Connection;
import java.sql.Statement;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;

/** Ordinary use that could change a row twice, miss one in silence, stall, or leak data. */
class SweepPitfallTest extends SweepCase {
  @Test
  void refusesAPartitionedTablesOwnNameInPlaceOfThePlaceholder() {
    rig.database.execute(
        """
        CREATE TABLE orders (id int PRIMARY KEY, n int DEFAULT 0) PARTITION BY HASH (id);
        CREATE TABLE orders_0 PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE orders_1 PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO orders SELECT generate_series(1, 50);
        """);
    String sql = "UPDATE %s SET n = n + 1 WHERE {range}";
    assertThat(error(rig.run(2, rig.sweep("orders").job("job", sql.formatted("orders")))))
        .contains("write {table}");
    assertThat(rig.counts("orders")).isEqualTo("0=50");

    rig.stopNodes();
    succeeded(
        rig.run(
            2,
            rig.sweep("orders").job("job", batch -> batch.execute(sql.formatted(batch.table())))));
    assertThat(rig.counts("orders")).isEqualTo("1=50");

    String plain = rig.table(5);
    assertThat(
            rig.sweep(plain)
                .preview()
                .tryBatch(sql.formatted(plain), Map.of())
                .orElseThrow()
                .changedRows())
        .isEqualTo(5);
  }

  @Test
  void refusesOneTableUnderTwoDatabaseNames() {
    String first = rig.table(5);
    String second = rig.table(5);
    Databases twice =
        Databases.of(
            Map.of(
                "a", rig.database.dataSource(), "b", TestDatabase.dataSource(rig.database.url())));
    assertThatThrownBy(() -> Sweep.over(twice).tables(first).preview())
        .hasMessageContainingAll("a." + first, "b." + first, "one table");
    assertThat(Sweep.over(twice).tables("a." + first, "b." + second).preview().tables()).hasSize(2);
  }

  @Test
  void refusesATableWhoseRowsAPolicyHides() {
    String table = rig.table(20);
    String role = rig.database.createRole();
    rig.database.execute(
        """
        GRANT SELECT ON %1$s TO %2$s; ALTER TABLE %1$s ENABLE ROW LEVEL SECURITY;
        CREATE POLICY few ON %1$s USING (id <= 3)
        """
            .formatted(table, role));
    Sweep sweep =
        Sweep.over(Databases.of("db", TestDatabase.dataSource(rig.database.urlAs(role))))
            .tables(table);
    assertThatThrownBy(sweep::preview).hasMessageContainingAll(table, "BYPASSRLS");
    assertThat(sweep.allowingRowSecurity().preview().tables().get(0).estimatedRows()).isEqualTo(3);
    assertThat(rig.sweep(table).preview().tables().get(0).estimatedRows()).isEqualTo(20);

    DataSource source = TestDatabase.dataSource(rig.database.urlAs(role));
    Sweep twice = Sweep.over(Databases.of(Map.of("a", source, "b", source))).tables("*." + table);
    assertThatThrownBy(twice.allowingRowSecurity()::preview).hasMessageContaining("are one table");
  }

  @Test
  void refusesBoundsInTheWrongOrderByTheKeysOwnCollation() {
    rig.database.execute(
        "CREATE TABLE words (word text COLLATE \"und-x-icu\", id int, PRIMARY KEY (word, id))");
    assertThatThrownBy(() -> rig.sweep("words").fromKey(9).toKey(10).preview())
        .hasMessageContaining("fromKey sorts after toKey");
    assertThatThrownBy(() -> rig.sweep("words").fromKey("a", 10).toKey("a", 9).preview())
        .hasMessageContaining("fromKey sorts after toKey");
    assertThat(rig.sweep("words").fromKey("a", 5).toKey("B").preview().tables()).hasSize(1);
  }

  @Test
  void keepsAFailingRowsColumnsOutOfErrors() {
    String table = rig.table(3);
    rig.database.execute(
        "ALTER TABLE " + table + " ADD token text DEFAULT 'hunter2', ADD CHECK (n < id)");
    assertThatThrownBy(() -> rig.sweep(table).preview().tryBatch(INCREMENT, Map.of()))
        .hasMessageContaining("violates check")
        .hasMessageNotContaining("hunter2");
    assertThat(error(rig.run(1, rig.sweep(table).job("job", INCREMENT).retry(RetryPolicy.NONE))))
        .contains("violates check")
        .doesNotContain("hunter2");
    rig.stopNodes();
    RunResult result = succeeded(rig.run(1, rig.sweep(table).skipBadRows(1).job("job", INCREMENT)));
    assertThat(rig.admin().badRows(result.runId(), 5).get(0).error())
        .contains("violates check")
        .doesNotContain("hunter2");
  }

  @Test
  void aStatementCannotEndTheBatchsTransaction() {
    String table = rig.table(5);
    BatchHandler handler =
        batch -> {
          Connection connection = batch.connection();
          try (Statement statement = connection.createStatement()) {
            assertThat(statement.getConnection()).isSameAs(connection);
            assertThatThrownBy(() -> statement.execute("BEGIN; SELECT 1; /* done */ commit;"))
                .hasMessageContaining("COMMIT is not allowed");
            assertThatThrownBy(() -> connection.prepareStatement("ROLLBACK"))
                .hasMessageContaining("ROLLBACK is not allowed");
            statement.execute(
                "SAVEPOINT s; SELECT CASE WHEN true THEN '; commit' END; ROLLBACK TO s");
          }
          batch.execute(INCREMENT);
        };
    succeeded(rig.run(1, rig.sweep(table).job("job", handler).retry(RetryPolicy.NONE)));
    assertThat(rig.counts(table)).isEqualTo("1=5");
  }

  @Test
  void bindsEverydayJavaValues() {
    rig.database.execute(
        """
        CREATE TABLE visits (at timestamptz PRIMARY KEY, day text, tag text, n int DEFAULT 0);
        INSERT INTO visits VALUES ('2024-01-01 10:59Z', 'MONDAY', 'c'), ('2024-01-01 11:00Z', 'MONDAY', 'a,"b\\'),
          ('2024-01-01 11:01Z', 'MONDAY', 'a'), ('2024-01-01 12:00Z', 'MONDAY', 'c')
        """);
    ZonedDateTime noon = ZonedDateTime.parse("2024-01-01T12:00+01:00[Europe/Berlin]");
    BatchTrial trial =
        rig.sweep("visits")
            .fromKey(noon)
            .value("noon", noon)
            .value("span", Duration.ofMinutes(30))
            .value("day", DayOfWeek.MONDAY)
            .value("tags", List.of("a,\"b\\", "c"))
            .where("at < {noon} + {span}::interval AND day = {day} AND tag = ANY ({tags})")
            .preview()
            .tryBatch(INCREMENT, Map.of())
            .orElseThrow();
    assertThat(trial.visitedRows()).isEqualTo(3);
    assertThat(trial.changedRows()).isEqualTo(1);
  }

  @Test
  void aRateLimitedSweepThatKeepsGivingWayStillAdvances() {
    String table = rig.table(30);
    TaskSchedulerManager node =
        rig.start(
            1,
            rig.sweep(table).maxRowsPerSecond(15).job("sweep", INCREMENT),
            Job.named("busy")
                .tasks(TaskSource.of(IntStream.range(0, 3_000).mapToObj(i -> "t" + i).toList()))
                .handler(task -> Thread.sleep(30)));
    Run busy = node.trigger("busy");
    succeeded(result(node.trigger("sweep")));
    assertThat(busy.await(Duration.ofMillis(1))).isEmpty();
    assertThat(rig.counts(table)).isEqualTo("1=30");
  }
}
