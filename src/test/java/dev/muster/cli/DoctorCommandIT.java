package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.RunQuery;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.internal.migration.Migrations;
import dev.muster.job.Job;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import dev.muster.job.TaskSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

class DoctorCommandIT {
  @Test
  void itsFixesCureANewDatabaseAndANewRole() {
    try (TestDatabase database = TestDatabase.create()) {
      assertThat(CliProcess.run(database, "doctor").exits(1).out())
          .contains("no Muster tables", "muster migrate");
      assertThat(CliProcess.run(database, "migrate").exits(0).out())
          .isEqualTo("Migrated schema muster to version " + Migrations.REQUIRED_VERSION + ".\n");

      Map<String, String> role = Map.of("MUSTER_JDBC_URL", database.urlAs(database.createRole()));
      JsonNode grants =
          finding(CliProcess.run(role, "doctor", "--json").exits(1), "grants", "problem");
      grants.get("commands").forEach(command -> database.execute(command.asText()));
      assertThat(CliProcess.run(role, "doctor", "--strict").exits(0).out())
          .endsWith("All is well.\n");
    }
  }

  @Test
  @Tag("ci")
  void oneMissingGrantAReadOnlyRoleAndALongTransactionAreNamed() throws SQLException {
    try (TestCluster cluster = new TestCluster()) {
      TestDatabase database = cluster.database();
      String role = database.createRole();
      database.execute(
          """
          GRANT USAGE ON SCHEMA muster TO %1$s; GRANT ALL ON ALL TABLES IN SCHEMA muster TO %1$s;
          GRANT ALL ON ALL SEQUENCES IN SCHEMA muster TO %1$s; REVOKE DELETE ON muster.muster_tasks FROM %1$s;
          ALTER ROLE %1$s SET default_transaction_read_only = on"""
              .formatted(role));
      try (Connection open = TestDatabase.dataSource(database.urlAs(role)).getConnection();
          Statement statement = open.createStatement()) {
        open.setAutoCommit(false);
        statement.execute("SELECT 1");

        CliProcess.Ended report =
            CliProcess.run(
                    Map.of(),
                    "doctor",
                    "--url",
                    database.urlAs(role),
                    "--long-transaction",
                    "1ms",
                    "--json")
                .exits(1);

        assertThat(finding(report, "grants", "problem").get("message").asText())
            .endsWith("lacks DELETE on muster_tasks.");
        assertThat(finding(report, "read-only", "problem").at("/commands/0").asText())
            .contains(role);
        assertThat(finding(report, "transactions", "warning").at("/commands/0").asText())
            .contains("(" + open.unwrap(PGConnection.class).getBackendPID() + ")");
      }
    }
  }

  @Test
  @Tag("ci")
  void anOverlappingScheduleAndThenAJobWithoutANodeAreNamed() {
    try (TestCluster cluster = new TestCluster()) {
      CountDownLatch never = new CountDownLatch(1);
      TaskSchedulerManager node =
          cluster.start(
              "web-1",
              Job.named("tick")
                  .schedule(Schedule.fixedRate(Duration.ofSeconds(1)))
                  .tasks(TaskSource.of("a"))
                  .handler(task -> never.await())
                  .build());
      TestCluster.await(
          "three firings are skipped",
          () -> cluster.admin().runs(RunQuery.all().state(RunState.SKIPPED)).size() >= 3);

      assertThat(
              finding(
                      CliProcess.run(cluster.database(), "doctor", "--json").exits(0),
                      "overlap",
                      "warning")
                  .get("message")
                  .asText())
          .contains("tick");
      node.close();
      assertThat(
              finding(
                      CliProcess.run(cluster.database(), "doctor", "--json").exits(1),
                      "nodes",
                      "problem")
                  .get("message")
                  .asText())
          .contains("tick");
    }
  }

  @Test
  @Tag("ci")
  void aScheduleThatFiredAheadOfTheClockIsNamed() {
    try (TestCluster cluster = new TestCluster()) {
      cluster
          .database()
          .execute(
              "INSERT INTO muster.muster_jobs (scheduler, name, schedule, policies, scheduled_at) VALUES ('s', 'tick', ?, '{}', now() + '30 days')",
              Schedule.fixedRate(Duration.ofSeconds(1)).toString());

      CliProcess.Ended report = CliProcess.run(cluster.database(), "doctor", "--json").exits(1);

      assertThat(finding(report, "schedules", "problem").get("message").asText())
          .contains("tick", "ahead of the database's clock");
    }
  }

  @Test
  @Tag("ci")
  void aStandbyIsAProblemThoughItCanBeRead() {
    try (PostgresServer primary = TestPostgres.startPrivate()) {
      CliProcess.run(Map.of(), "migrate", "--url", primary.url()).exits(0);
      try (PostgresServer standby = primary.startStandby()) {
        assertThat(
                finding(
                        CliProcess.run(Map.of(), "doctor", "--json", "--url", standby.url())
                            .exits(1),
                        "read-only",
                        "problem")
                    .get("message")
                    .asText())
            .contains("standby");
        assertThat(CliProcess.run(Map.of(), "runs", "--url", standby.url()).exits(0).out())
            .isEqualTo("No runs.\n");
      }
    }
  }

  private static JsonNode finding(CliProcess.Ended report, String check, String level) {
    JsonNode found =
        report.json().get("findings").findParents("check").stream()
            .filter(finding -> finding.get("check").asText().equals(check))
            .findFirst()
            .orElseThrow();
    assertThat(found.get("level").asText()).as(report.out()).isEqualTo(level);
    return found;
  }
}
