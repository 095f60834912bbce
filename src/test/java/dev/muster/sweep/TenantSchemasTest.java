package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.result;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.fixture.TestDatabase;
import dev.muster.internal.catalog.Queries;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A schema for each tenant: names in a sweep's SQL, and one statement for each table. */
@Tag("ci")
class TenantSchemasTest extends SweepCase {
  private static final String FILL =
      "UPDATE {table} o SET name = c.name FROM %s c WHERE c.id = o.id AND {range:o}";

  @BeforeEach
  void createTenants() {
    rig.database.execute(
        "DROP SCHEMA IF EXISTS a, b CASCADE; DROP TABLE IF EXISTS customers, orders; CREATE SCHEMA a; CREATE SCHEMA b");
    for (String schema : List.of("public", "a", "b")) {
      rig.database.execute(
          "CREATE TABLE %1$s.customers AS SELECT 1 id, '%1$s' AS name; CREATE TABLE %1$s.orders (id int PRIMARY KEY, name text); INSERT INTO %1$s.orders VALUES (1)"
              .formatted(schema));
    }
  }

  private Sweep tenants() {
    return rig.sweep("a.orders", "b.orders");
  }

  private List<String> names() {
    return rig.database.queryStrings(
        "SELECT coalesce(name, '-') FROM a.orders UNION ALL SELECT coalesce(name, '-') FROM b.orders");
  }

  private Job.Builder each(EachStatement statement) {
    return Job.named(TestDatabase.uniqueName("each"))
        .tasks(rig.databases.tables("a.orders", "b.orders"))
        .handler(statement)
        .retry(RetryPolicy.NONE);
  }

  @Test
  void aPlaceholderNamesTheTenantsSchema() {
    succeeded(rig.run(2, tenants().job("fill", FILL.formatted("{schema}.customers"))));

    assertThat(names()).containsExactly("a", "b");
  }

  @Test
  void aValueCalledSchemaStaysAValue() {
    succeeded(
        rig.run(
            2,
            tenants()
                .value("schema", "x")
                .job("fill", "UPDATE {table} SET name = {schema} WHERE {range}")));

    assertThat(names()).containsExactly("x", "x");
  }

  @Test
  void aTrialStopsANameThatWouldReachPublicsTable() {
    assertThatThrownBy(() -> tenants().preview().tryBatch(FILL.formatted("customers"), Map.of()))
        .hasMessageContaining("inTableSchema()");
    assertThat(tenants().preview().tryBatch(FILL.formatted("public.customers"), Map.of()))
        .isPresent();
  }

  @Test
  void theGateDoesNotPassOnPublicsTable() {
    String filter = "id IN (SELECT id FROM customers WHERE name <> 'public')";

    assertThatThrownBy(() -> tenants().where(filter).requireDone())
        .hasMessageContaining("inTableSchema()");
    assertThat(tenants().inTableSchema().where(filter).remaining().values())
        .containsExactly(1L, 1L);
  }

  @Test
  void unqualifiedNamesAreTheTenantsOwnOrRefused() {
    rig.database.execute("DROP TABLE b.customers");

    RunResult result =
        rig.run(2, tenants().inTableSchema().job("fill", FILL.formatted("customers")));

    assertThat(error(result)).contains("the table in schema 'public'");
    assertThat(names()).containsExactly("a", "-");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "VACUUM FULL {table}",
        "REINDEX TABLE CONCURRENTLY {table}",
        "REINDEX SCHEMA {schema}",
        "TRUNCATE {table}"
      })
  void aStatementRunsOutsideATransactionWhereItMust(String sql) {
    String files =
        "SELECT pg_relation_filenode(name::regclass)::text FROM unnest(ARRAY['a.orders_pkey', 'b.orders_pkey']) name";
    List<String> before = rig.database.queryStrings(files);

    succeeded(rig.run(1, each(EachStatement.of(sql).inTableSchema())));

    assertThat(rig.database.queryStrings(files)).doesNotContainAnyElementsOf(before);
  }

  @Test
  void settingsDoNotOutliveAStatement() throws SQLException {
    succeeded(
        rig.run(
            1,
            each(EachStatement.of("VACUUM {table}").inTableSchema().setting("work_mem", "77MB"))));

    List<Connection> all = new ArrayList<>();
    for (int i = 0; i < 12; i++) {
      all.add(rig.databases.dataSource("db").getConnection());
    }
    for (Connection connection : all) {
      try (connection) {
        assertThat(
                Queries.texts(
                    connection,
                    "SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val AND name <> 'application_name'"))
            .isEmpty();
      }
    }
  }

  @Test
  void aLockedTableTimesOutAndIsAlteredOnceOnARetry() throws SQLException {
    RunResult failed;
    try (Connection reader = rig.database.dataSource().getConnection()) {
      reader.setAutoCommit(false);
      Queries.execute(reader, "TABLE b.orders");
      failed =
          rig.run(
              1,
              each(
                  EachStatement.of("ALTER TABLE {table} ADD note text")
                      .lockTimeout(Duration.ofMillis(50))));
    }

    assertThat(error(failed)).contains("lock timeout");
    assertThat(succeeded(rig.retry(failed)).succeededTasks()).isEqualTo(2);
  }

  @Test
  void anIndexThatWasLeftInvalidIsNoSuccess() {
    rig.database.execute("INSERT INTO a.orders VALUES (2, 'x'), (3, 'x')");
    RunResult failed =
        rig.run(
            1,
            each(
                EachStatement.of(
                    "CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS by_name ON {table} (name)")));

    assertThat(error(rig.retry(failed))).contains("a.by_name", "invalid");
  }

  @Test
  void aTableThatVacuumPassesOverIsNoSuccess() {
    String role = rig.database.createRole();
    rig.database.execute("GRANT USAGE ON SCHEMA a TO " + role);
    Databases stranger = Databases.of("db", TestDatabase.dataSource(rig.database.urlAs(role)));

    Run run =
        rig.trigger(
            1,
            Job.named("vacuum")
                .tasks(stranger.tables("a.orders"))
                .handler(EachStatement.of("VACUUM {table}")));

    assertThat(error(result(run))).contains("passed over");
  }
}
