package dev.muster.cli;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.internal.cli.command.PublicationOption;
import dev.muster.internal.cli.connect.DatabaseUrl;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.migration.Migrations;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.sweep.Sweep;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Muster's tables under real logical replication, between two databases of one server. */
@Tag("ci")
class PublicationIT {
  private static final String ORDERS =
      "CREATE TABLE public.orders (id int PRIMARY KEY, n int CHECK (id <> 3 OR n = 0))";
  private static PostgresServer server;

  private final TestDatabase publisher = server.createDatabase();
  private final TestDatabase subscriber = server.createDatabase();

  @BeforeAll
  static void startServer() {
    server =
        TestPostgres.startPrivate(
            Map.of(
                "wal_level",
                "logical",
                "wal_retrieve_retry_interval",
                "200ms",
                "max_worker_processes",
                "16",
                "max_logical_replication_workers",
                "12"));
  }

  @AfterAll
  static void stopServer() {
    server.close();
  }

  @Test
  void migrateStopsAndTheDoctorsStepsFreeASubscriberThatHalted() {
    subscribe();

    assertThat(CliProcess.run(publisher, "migrate").exits(3).err())
        .contains("publication 'everything'", "--allow-publication");
    assertThat(publisher.queryBoolean("SELECT to_regnamespace('muster') IS NULL")).isTrue();
    assertThat(CliProcess.run(publisher, "migrate", "--allow-publication").exits(0).err())
        .contains("WARN", "publication 'everything'");
    await("the subscriber's halt", () -> server.log().contains("target relation \"muster."));
    assertThat(CliProcess.run(publisher, "migrate").exits(0).err()).isEmpty();

    followTheDoctor(finding("warning", 0));

    awaitReplication();
  }

  @Test
  void anUpgradeKeepsSubscribersGoingAndLetsPruningThrough() throws IOException {
    String first =
        "BEGIN; CREATE SCHEMA muster; SET LOCAL search_path = muster;"
            + Files.readString(Path.of("db/migration/V1__muster.sql"))
            + "COMMIT";
    publisher.execute(first);
    subscriber.execute(first + "; TRUNCATE muster.muster_version");
    subscribe();
    assertThat(finding("problem", 1).get("message").asText()).contains("muster_bad_rows");
    CliProcess.run(publisher, "migrate").exits(3);

    followTheDoctor(finding("warning", 1));

    publisher.execute("INSERT INTO public.orders SELECT g, 0 FROM generate_series(1, 5) g");
    try (TestCluster cluster = new TestCluster(publisher)) {
      Job job =
          Sweep.over(Databases.of("shop", cluster.distribute().dataSource()))
              .tables("orders")
              .skipBadRows(1)
              .job("job", "UPDATE {table} SET n = 1 WHERE {range}")
              .build();
      cluster.start("a", node -> node.addJob(job).retention(Duration.ofSeconds(1), 1));
      assertThat(TestCluster.result(cluster.admin().trigger("job")).succeeded()).isTrue();
      await(
          "the bad row's copy",
          () -> subscriber.queryLong("SELECT count(*) FROM muster.muster_bad_rows") == 1);

      publisher.execute("DELETE FROM public.orders WHERE id = 3");
      TestCluster.result(cluster.admin().trigger("job"));

      await(
          "the first run pruned on both sides",
          () ->
              subscriber.queryLong("SELECT count(*) FROM muster.muster_bad_rows") == 0
                  && subscriber.queryLong("SELECT count(*) FROM muster.muster_runs") == 1);
      awaitReplication();
      // The server checks for a replica identity even if no row matches.
      List<String> tables =
          publisher.queryStrings("SELECT tablename FROM pg_tables WHERE schemaname = 'muster'");
      assertThat(tables).contains("muster_history", "muster_fences");
      tables.forEach(table -> publisher.execute("DELETE FROM muster." + table + " WHERE false"));
      subscriber.execute("DROP SUBSCRIPTION copy");
    }
  }

  @Test
  void onlyAPublicationThatWouldTakeTheNewTablesInStopsACommand() {
    publisher.execute(
        ORDERS + "; CREATE SCHEMA ops; CREATE PUBLICATION one FOR TABLE public.orders");
    PublicationOption option = new PublicationOption();
    try (Session session =
        Session.open(DatabaseUrl.of("--url", publisher.url(), Map.of()), "ops", 2)) {
      option.check(session);
      if (session.doctor().server().major() >= 15) {
        publisher.execute("CREATE PUBLICATION by_schema FOR TABLES IN SCHEMA ops");
        assertThatThrownBy(() -> option.check(session)).hasMessageContaining("'by_schema'");
      }
      option.checkTable(session.pool(), "public", "muster_progress");

      publisher.execute("CREATE PUBLICATION everything FOR ALL TABLES");
      assertThatThrownBy(() -> option.checkTable(session.pool(), "public", "muster_progress"))
          .hasMessageContainingAll("muster_progress", "'everything'");
      publisher.execute("CREATE TABLE public.muster_progress ()");
      option.checkTable(session.pool(), "public", "muster_progress");
    }
  }

  private void subscribe() {
    subscriber.execute(ORDERS);
    publisher.execute(ORDERS + "; CREATE PUBLICATION everything FOR ALL TABLES");
    // Within one server, CREATE SUBSCRIPTION would wait for itself if it made the slot.
    publisher.queryString(
        "SELECT pg_create_logical_replication_slot(current_database(), 'pgoutput')::text");
    subscriber.execute(
        "CREATE SUBSCRIPTION copy CONNECTION '%s' PUBLICATION everything WITH (create_slot = false, slot_name = '%s')"
            .formatted(JdbcUrls.forLibpq(publisher.url()), publisher.name()));
    awaitCopies();
  }

  private void awaitCopies() {
    await(
        "the first copies",
        () ->
            subscriber.queryBoolean(
                "SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel"));
  }

  private void awaitReplication() {
    publisher.execute("INSERT INTO public.orders VALUES (100, 0)");
    await(
        "a new order's copy",
        () -> subscriber.queryLong("SELECT count(*) FROM public.orders WHERE id = 100") == 1);
    assertThat(subscriber.queryLong("SELECT max(version) FROM muster.muster_version"))
        .isEqualTo(Migrations.REQUIRED_VERSION);
  }

  private void followTheDoctor(JsonNode finding) {
    for (JsonNode step : finding.get("commands")) {
      String command = step.asText();
      if (command.startsWith("muster ")) {
        CliProcess.run(
                publisher,
                command
                    .substring("muster ".length())
                    .replace("SUBSCRIBER", subscriber.url())
                    .split(" "))
            .exits(0);
      } else {
        subscriber.execute(command.replace("SUBSCRIPTION name", "SUBSCRIPTION copy"));
      }
    }
    awaitCopies();
  }

  private JsonNode finding(String level, int exit) {
    for (JsonNode finding :
        CliProcess.run(publisher, "doctor", "--json").exits(exit).json().get("findings")) {
      if (finding.get("check").asText().equals("publications")
          && finding.get("level").asText().equals(level)) {
        return finding;
      }
    }
    throw new AssertionError("no " + level + " about publications");
  }
}
