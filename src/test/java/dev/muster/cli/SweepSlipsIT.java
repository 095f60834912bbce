package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.sweep.Sweep;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("ci")
class SweepSlipsIT {
  private static final String INCREMENT = "UPDATE {table} SET n = n + 1 WHERE {range}";
  private static final String PURGE = "DELETE FROM {table} WHERE {range}";

  private final TestDatabase database = TestDatabase.create();

  @BeforeEach
  void createTable() {
    database.execute("CREATE TABLE t (id serial PRIMARY KEY, n int DEFAULT 0)");
    addRows();
  }

  @AfterEach
  void dropDatabase() {
    database.close();
  }

  @Test
  void rowsThatWouldBeThrownAwayAreNotDeleted() {
    assertThat(sweep(PURGE + " RETURNING *").exits(2).err()).contains("RETURNING", "lost");
    assertThat(counts()).containsExactly("0=100");
  }

  @Test
  void anUnusedParameterDrawsAWarningWithoutItsValue() {
    assertThat(
            sweep(INCREMENT + " AND id > {a}", "-p", "a=1", "-p", "b=hunter2", "--dry-run")
                .exits(0)
                .err())
        .contains("--param b is not used")
        .doesNotContain("--param a", "hunter2");
  }

  @Test
  void aParameterInQuotesIsRefused() {
    database.execute("ALTER TABLE t ADD s text DEFAULT 'keep'");

    assertThat(sweep(PURGE + " AND s <> '{k}'", "-p", "k=keep").exits(3).err())
        .contains("{k} in quotes");
    sweep(PURGE + " AND s <> {k}", "-p", "k=keep").exits(0);
    assertThat(counts()).containsExactly("0=100");
  }

  @Test
  void aPolicyOnAPartitionedTableHolds() {
    String role = database.createRole();
    partition();
    database.execute(
        """
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY tenth ON t USING (id %% 10 = 0);
        GRANT ALL ON t, low, high TO %1$s; GRANT CREATE ON DATABASE %2$s TO %1$s"""
            .formatted(role, database.name()));
    String url = database.urlAs(role);

    assertThat(sweep(PURGE, "--url", url).exits(3).err()).contains("--allow-row-security");
    assertThat(
            sweep(PURGE, "--url", url, "--allow-row-security", "--dry-run", "--json")
                .exits(0)
                .json()
                .at("/batch/changedRows")
                .asInt())
        .isEqualTo(6);
    assertThat(counts()).containsExactly("0=100");
    sweep(PURGE, "--url", url, "--allow-row-security").exits(0);
    assertThat(counts()).containsExactly("0=90");
  }

  @Test
  void aDetachedPartitionIsReportedAsUnfinished() {
    partition();
    failHalfWay(INCREMENT, Map.of());
    database.execute("ALTER TABLE t DETACH PARTITION low");

    CliProcess.Ended resumed = sweep(INCREMENT).exits(0);
    assertThat(resumed.out()).containsPattern("LEFT UNFINISHED.*\\s+\\S+low +it was detached");
    assertThat(resumed.err()).contains("did not finish");
    assertThat(
            CliProcess.run(database, "status", "1", "--json")
                .exits(0)
                .json()
                .findValues("unfinished"))
        .map(JsonNode::textValue)
        .containsExactlyInAnyOrder(null, "it was detached from \"public\".\"t\"");
  }

  @Test
  void anApplicationsSweepIsNotAdvisedToUseAnOption() {
    Job job =
        Sweep.over(Databases.of("db", database.dataSource()))
            .tables("t")
            .job("own", "UPDATE {table} SET n = n + 1 / (50 - id) WHERE {range}")
            .retry(RetryPolicy.NONE)
            .build();
    try (PostgresDistributeFeature feature =
        PostgresDistributeFeature.builder(database.dataSource()).build()) {
      feature.migrate();
      // Even in a scheduler that has the name of the command line's.
      try (TaskSchedulerManager manager =
          TaskSchedulerManager.builder("sweeps", feature).addJob(job).build()) {
        Instant firing = Instant.parse("2020-01-01T00:00:00Z");
        long run = manager.run("own", firing).runId();
        database.execute(
            "CREATE TABLE copy AS TABLE t; ALTER TABLE copy ADD PRIMARY KEY (id); DROP TABLE t; ALTER TABLE copy RENAME TO t");
        feature.admin("sweeps").retry(run);
        assertThat(manager.run("own", firing).succeeded()).isFalse();
      }
    }
    assertThat(CliProcess.run(database, "status", "1").exits(0).out())
        .contains("Admin.acceptTables")
        .doesNotContain("--accept-tables");
  }

  @Test
  void aTableThatWasReplacedIsTakenOnTheOperatorsWord() {
    assertThat(sweep(INCREMENT, "--accept-tables").exits(3).err()).contains("has begun", "--name");
    failHalfWay(INCREMENT, Map.of());
    database.execute(
        "CREATE TABLE copy AS TABLE t; ALTER TABLE copy ADD PRIMARY KEY (id); DROP TABLE t; ALTER TABLE copy RENAME TO t");

    CliProcess.Ended refused = sweep(INCREMENT).exits(1);
    assertThat(refused.out() + refused.err())
        .contains("--accept-tables")
        .doesNotContain("acceptTables");
    sweep(INCREMENT, "--accept-tables").exits(0);
    assertThat(counts()).containsExactly("1=100");
  }

  @Test
  void aForgottenJoinIsStoppedAlsoWhereTheFirstRowHidesIt() {
    String sql =
        "WITH b AS (SELECT FROM {table} WHERE {range} AND id > 5) UPDATE {table} SET n = n + 1 FROM b";

    assertThat(sweep(sql).exits(3).err()).contains("outside its batch");
    assertThat(counts()).containsExactly("0=100");
  }

  @Test
  void aTableThatRefersToItselfIsPurged() {
    database.execute(
        "ALTER TABLE t ADD parent int REFERENCES t; UPDATE t SET parent = 1 WHERE id = 2");

    sweep(PURGE).exits(0);
    assertThat(counts()).isEmpty();
  }

  @Test
  void againAfterAFailedNightPurgesTonightsRowsToo() {
    database.execute("CREATE TABLE c (id int REFERENCES t); INSERT INTO c VALUES (50)");
    sweep(PURGE, "--again").exits(1);
    database.execute("DELETE FROM c");
    addRows();

    assertThat(sweep(PURGE, "--again", "--json").exits(0).json().at("/run/number").asInt())
        .isEqualTo(2);
    assertThat(counts()).isEmpty();
  }

  @Test
  void againAfterAFailureNeverDoublesAChangeUnasked() {
    failHalfWay(INCREMENT, Map.of());
    addRows();

    assertThat(sweep(INCREMENT, "--again").exits(3).err()).contains("without --again");
    assertThat(counts()).containsExactly("0=160", "1=40");
    sweep(INCREMENT).exits(0);
    sweep(INCREMENT, "--again").exits(0);
    assertThat(counts()).containsExactly("1=100", "2=100");
  }

  @Test
  void aProcessThatResumesReadsDatesAndNamesAsTheFirstDid() {
    database.execute(
        """
        CREATE SCHEMA a; CREATE VIEW a.step AS SELECT 100 AS size;
        CREATE SCHEMA b; CREATE VIEW b.step AS SELECT 200 AS size""");
    String sql =
        "UPDATE {table} SET n = extract(day FROM date '02/01/2026') + (TABLE step) WHERE {range}";
    failHalfWay(sql, Map.of("PGOPTIONS", "-c search_path=a -c DateStyle=ISO,DMY"));

    assertThat(
            sweep(Map.of("PGOPTIONS", "-c search_path=b -c DateStyle=ISO,MDY"), sql).exits(0).err())
        .contains("DateStyle 'ISO, DMY'", "search_path 'a'");
    assertThat(counts()).containsExactly("102=100");
  }

  @Test
  void theRecordAndSchemaOfTheFirstReleaseStillCount() throws IOException {
    failHalfWay(INCREMENT, Map.of());
    // What the first release's tables can hold is moved into them.
    database.execute(
        """
        UPDATE muster.muster_data SET value = (value::jsonb - 'settings')::text;
        DELETE FROM muster.muster_history WHERE version::int > 1;
        ALTER SCHEMA muster RENAME TO newer; CREATE SCHEMA muster; SET search_path = muster;
        %s;
        DO $$
        DECLARE
          old record;
        BEGIN
          FOR old IN
            SELECT table_name, string_agg(quote_ident(column_name), ', ') AS columns FROM information_schema.columns
            WHERE table_schema = 'muster' AND is_generated = 'NEVER' AND table_name <> 'muster_version' GROUP BY 1 ORDER BY 1 DESC
          LOOP
            EXECUTE 'INSERT INTO ' || old.table_name || ' (' || old.columns || ') OVERRIDING SYSTEM VALUE SELECT ' || old.columns
              || ' FROM newer.' || old.table_name;
          END LOOP;
        END $$;
        ALTER TABLE muster_runs ALTER id RESTART 1000; ALTER TABLE muster_tasks ALTER id RESTART 1000;
        ALTER TABLE muster_members ALTER id RESTART 1000; ALTER TABLE newer.muster_history SET SCHEMA muster;
        DROP SCHEMA newer CASCADE; RESET search_path"""
            .formatted(Files.readString(Path.of("db/migration/V1__muster.sql"))));

    assertThat(sweep(INCREMENT, "--dry-run", "--json").exits(0).json().get("standing").asText())
        .isEqualTo("unfinished");
    assertThat(sweep(PURGE).exits(3).err()).contains("is unfinished");
    sweep(INCREMENT).exits(0);
    assertThat(counts()).containsExactly("1=100");
  }

  @Test
  void nothingIsCreatedInAPublicationUnlessAllowed() {
    database.execute("CREATE PUBLICATION everything FOR ALL TABLES");

    assertThat(sweep(INCREMENT).exits(3).err()).contains("everything", "--allow-publication");
    try (TestDatabase state = TestDatabase.create()) {
      assertThat(sweep(INCREMENT, "--state-url", state.url()).exits(3).err())
          .contains("muster_progress", "--allow-publication");
    }
    assertThat(database.queryStrings("SELECT tablename FROM pg_publication_tables"))
        .containsExactly("t");
    sweep(INCREMENT, "--allow-publication").exits(0);
  }

  @Test
  void aNamedReplicaThatIsAwayHoldsTheSweep() {
    assertThat(sweep(INCREMENT, "--replica", "east").exits(2).err()).contains("--max-replica-lag");
    try (CliProcess held =
        CliProcess.start(
            database, command(INCREMENT, "--replica", "east", "--max-replica-lag", "1s"))) {
      held.await("it names the replica", () -> held.err().contains("east"));
      assertThat(counts()).containsExactly("0=100");
    }
  }

  private void failHalfWay(String sql, Map<String, String> environment) {
    database.execute("ALTER TABLE t ADD CONSTRAINT stuck CHECK (id <> 50 OR n = 0)");
    sweep(environment, sql).exits(1);
    database.execute("ALTER TABLE t DROP CONSTRAINT stuck");
  }

  private CliProcess.Ended sweep(String sql, String... more) {
    return CliProcess.run(database, command(sql, more));
  }

  private CliProcess.Ended sweep(Map<String, String> environment, String sql) {
    return CliProcess.run(environment, command(sql, "--url", database.url()));
  }

  private static String[] command(String sql, String... more) {
    return Stream.concat(
            Stream.of(
                "sweep", "-t", "t", "--sql", sql, "--batch-size=10", "--attempts=1", "--threads=1"),
            Stream.of(more))
        .toArray(String[]::new);
  }

  private void partition() {
    database.execute(
        """
        DROP TABLE t; CREATE TABLE t (id serial PRIMARY KEY, n int DEFAULT 0) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (1) TO (61);
        CREATE TABLE high PARTITION OF t DEFAULT""");
    addRows();
  }

  private void addRows() {
    database.execute("INSERT INTO t (n) SELECT 0 FROM generate_series(1, 100)");
  }

  private List<String> counts() {
    return database.queryStrings("SELECT n || '=' || count(*) FROM t GROUP BY n ORDER BY n");
  }
}
