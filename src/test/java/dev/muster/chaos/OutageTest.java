package dev.muster.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.PostgresDistributeFeature;
import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Isolated;

/** PostgreSQL crashes under three busy nodes and stays away for a minute. */
@Tag("ci")
@Isolated
class OutageTest {
  private static final String MEMBERS =
      "SELECT id || ' ' || name FROM muster.muster_members ORDER BY id";
  private static final String NODES_AT_WORK =
      "SELECT count(DISTINCT node) FROM done WHERE at > pg_postmaster_start_time()";

  @Test
  @Timeout(value = 5, unit = TimeUnit.MINUTES)
  void workResumesWithNoOneDeclaredDeadAndLittleLogged() throws InterruptedException {
    try (PostgresServer server = TestPostgres.startPrivate()) {
      TestDatabase database = server.createDatabase();
      database.execute(
          "CREATE TABLE done (run bigint, task text, node text, at timestamptz DEFAULT clock_timestamp())");
      try (var distribute = PostgresDistributeFeature.connect(database.url())) {
        distribute.migrate();
      }
      try (ChildJvm a = node("a", database);
          ChildJvm b = node("b", database);
          ChildJvm c = node("c", database)) {
        TestCluster.await("work on every node", () -> database.queryLong(NODES_AT_WORK) == 3);
        List<String> members = database.queryStrings(MEMBERS);

        server.stop();
        Thread.sleep(Duration.ofMinutes(1).toMillis());
        server.start();
        TestCluster.await("work on every node again", () -> database.queryLong(NODES_AT_WORK) == 3);

        // Only after a lease of renewed contact could anyone be judged.
        TestCluster.await(
            "a lease of contact",
            () ->
                database.queryBoolean(
                    "SELECT bool_and(heartbeat_at > pg_postmaster_start_time() + lease + 5 * heartbeat) FROM muster.muster_members"));
        assertThat(database.queryStrings(MEMBERS)).isEqualTo(members);

        long resumedMillis =
            database.queryLong(
                """
            SELECT 1000 * extract(epoch FROM max(first) - pg_postmaster_start_time())
            FROM (SELECT min(at) AS first FROM done WHERE at > pg_postmaster_start_time() GROUP BY node) nodes""");
        List<Long> messages = Stream.of(a, b, c).map(OutageTest::messages).toList();
        System.out.printf(
            "Every node was working %s ms after the server started, having logged %s messages in %s lines%n",
            resumedMillis, messages, Stream.of(a, b, c).map(node -> node.lines().size()).toList());

        assertThat(List.of(a, b, c))
            .allSatisfy(node -> assertThat(node.lines()).hasSizeLessThan(40));
        assertThat(
                database.rows("SELECT run, task FROM done GROUP BY run, task HAVING count(*) > 1"))
            .isEmpty();
        assertThat(
                database.queryLong(
                    "SELECT count(*) FROM muster.muster_attempts WHERE outcome = 'failed'"))
            .isZero();
      }
    }
  }

  private static long messages(ChildJvm node) {
    return node.lines().stream().filter(line -> line.matches(".*\\] (INFO|WARN|ERROR) .*")).count();
  }

  private static ChildJvm node(String name, TestDatabase database) {
    return ChildJvm.builder(OutageNode.class)
        .arguments(name, database.url())
        .jvmArguments("-Dorg.slf4j.simpleLogger.log.dev.muster=info")
        .start();
  }
}
