package dev.muster.release;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * What scripts, settings and alerts rely on. Both releases are put to the same use, and the new one
 * must show all that the old one does. {@code .ci/compatibility} runs this.
 */
class SurfaceCheck {
  private static final String SWEEP = "sweep -t orders --threads 1 --attempts 1 --sql ";

  /** In order, on a cluster that starts with no run. A tilde is a space within an argument. */
  private static final List<String> COMMANDS =
      List.of(
          "trigger bad --wait",
          "trigger good --wait --param day=1 --key first",
          "retry 1 --wait",
          "status 1",
          "tasks 1",
          "tasks 1 2",
          "pause good",
          "trigger good --timeout 100ms",
          "status",
          "jobs",
          "runs",
          "cancel 3",
          "resume good",
          "pause --run 2",
          "trigger missing",
          "runs --no-such-flag",
          SWEEP + "UPDATE~{table}~SET~n~=~1~WHERE~{range} --dry-run",
          SWEEP + "UPDATE~{table}~SET~n~=~1/(id-5)~WHERE~{range} --skip-bad-rows 1",
          SWEEP + "UPDATE~{table}~SET~n~=~1/(id-5)~WHERE~{range}",
          SWEEP + "UPDATE~{table}~SET~n~=~2~WHERE~{range}",
          SWEEP + "UPDATE~{table}~SET~n~=~1/(id-5)~WHERE~{range} --name failing",
          "remove failing",
          "doctor",
          "doctor --schema missing",
          "migrate",
          "migrate --print",
          "cron 0~3~*~*~*",
          "drain node");

  /** Fields whose values are words that scripts compare. */
  private static final Set<String> WORDS = Set.of("outcome", "action", "standing", "cause", "kind");

  private static final Map<Release, Sample> SAMPLES = new EnumMap<>(Release.class);

  private static PostgresServer server;

  private record Sample(TestDatabase database, ChildJvm node, List<Release.Reply> replies) {
    List<String> printed(String prefix) {
      return node.lines().stream().filter(line -> line.startsWith(prefix)).toList();
    }
  }

  @BeforeAll
  @Timeout(value = 10, unit = TimeUnit.MINUTES)
  static void useBothReleases() throws IOException {
    server = TestPostgres.startPrivate();
    for (Release release : Release.values()) {
      TestDatabase database = server.createDatabase();
      database.execute(
          "CREATE TABLE orders (id int PRIMARY KEY, n int); INSERT INTO orders SELECT generate_series(1, 10); ANALYZE orders");
      ChildJvm node = release.program("SurfaceNode", database.url());
      SAMPLES.put(release, new Sample(database, node, new ArrayList<>()));
      node.awaitLine("ready");
    }
    SAMPLES.entrySet().parallelStream().forEach(each -> command(each.getKey(), each.getValue()));
  }

  @AfterAll
  static void stopNodes() {
    for (Sample sample : SAMPLES.values()) {
      sample.node().close();
      sample.database().close();
    }
    server.close();
  }

  @Test
  void flags() {
    List<String> old = SAMPLES.get(Release.OLD).printed("flag ");

    assertThat(old).contains("flag muster sweep --tables takes 1");
    assertThat(SAMPLES.get(Release.NEW).printed("flag ")).containsAll(old);
  }

  @Test
  void exitCodes() {
    assertThat(SAMPLES.get(Release.OLD).replies())
        .extracting(Release.Reply::exit)
        .contains(0, 1, 2, 3, 4, 5);
    for (int i = 0; i < SAMPLES.get(Release.OLD).replies().size(); i++) {
      assertThat(reply(Release.NEW, i).exit())
          .as("%s, which was %s", reply(Release.NEW, i), reply(Release.OLD, i))
          .isEqualTo(reply(Release.OLD, i).exit());
    }
  }

  @Test
  void jsonFields() throws IOException {
    Set<String> all = new TreeSet<>();
    for (int i = 0; i < COMMANDS.size(); i++) {
      Set<String> old = fields(reply(Release.OLD, i));
      assertThat(fields(reply(Release.NEW, i))).as(COMMANDS.get(i)).containsAll(old);
      all.addAll(old);
    }
    // The commands must fill the lists, or their elements would go unchecked.
    assertThat(all)
        .contains(
            "[].members[].name",
            "[].openRuns[].id",
            "[].lastRun.id",
            ".attempts[].node",
            ".failures[].error",
            ".run.badRows[].key",
            ".run.tables[].name",
            ".batch.plan",
            ".findings[].fix");
  }

  @Test
  void meters() {
    SAMPLES.get(Release.OLD).node().awaitLine("meter muster.job.since.success");
    List<String> old = SAMPLES.get(Release.OLD).printed("meter ");

    assertThat(old).anyMatch(line -> line.startsWith("meter muster.run.duration"));
    TestCluster.await(
        "the meters " + old, () -> SAMPLES.get(Release.NEW).printed("meter ").containsAll(old));
  }

  @Test
  void springProperties() throws IOException {
    assertThat(properties(Release.NEW)).containsAll(properties(Release.OLD));
  }

  /** Links hold ids, so the new dashboard is given a migrated copy of the old one's database. */
  @Test
  void dashboardRoutes() throws Exception {
    String url = SAMPLES.get(Release.OLD).database().url();
    String newUrl = server.createDatabase().url();
    String dump = server.dataDirectory().resolve("old.dump").toString();
    server.run("pg_dump", "-Fc", "--no-acl", "-f", dump, JdbcUrls.forLibpq(url));
    server.run("pg_restore", "--no-owner", "-d", JdbcUrls.forLibpq(newUrl), dump);
    assertThat(Release.NEW.run(List.of("migrate", "--url", newUrl)).exit()).isZero();
    try (var old = new DashboardVisitor(Release.OLD, url);
        var current = new DashboardVisitor(Release.NEW, newUrl)) {
      Map<String, String> answers = old.crawl();

      assertThat(answers.keySet())
          .anyMatch(link -> link.startsWith("task?"))
          .anyMatch(link -> link.startsWith("action?"));
      for (var answer : answers.entrySet()) {
        assertThat(current.visit(answer.getKey())).as(answer.getKey()).isEqualTo(answer.getValue());
      }
    }
  }

  private static void command(Release release, Sample sample) {
    for (String command : COMMANDS) {
      List<String> arguments = new ArrayList<>();
      for (String word : command.split(" ")) {
        arguments.add(word.replace('~', ' '));
      }
      arguments.add("--json");
      if (!command.startsWith("cron")) {
        arguments.addAll(List.of("--url", sample.database().url()));
      }
      sample.replies().add(release.run(arguments));
    }
    String refused = JdbcUrls.withUser(sample.database().url(), "no_such_role", "none");
    sample.replies().add(release.run(List.of("status", "--url", refused)));
  }

  private static Release.Reply reply(Release release, int index) {
    return SAMPLES.get(release).replies().get(index);
  }

  private static Set<String> fields(Release.Reply reply) throws IOException {
    Set<String> found = new TreeSet<>();
    collect("", new ObjectMapper().readTree(reply.out()), found);
    return found;
  }

  private static void collect(String path, JsonNode node, Set<String> found) {
    found.add(path);
    String name = path.substring(path.lastIndexOf('.') + 1);
    // Whether an estimate is known yet depends on timing.
    if (!node.isNull() && !Set.of("timeLeftMillis", "perSecond").contains(name)) {
      found.add(path + " is " + (WORDS.contains(name) ? node : node.getNodeType()));
    }
    if (node.isArray()) {
      node.forEach(element -> collect(path + "[]", element, found));
    }
    node.properties()
        .forEach(field -> collect(path + "." + field.getKey(), field.getValue(), found));
  }

  /** {@code MusterAutoConfigurationTest} holds this file to the properties that are bound. */
  private static List<String> properties(Release release) throws IOException {
    try (var jar = new ZipFile(release.library().toFile())) {
      var metadata =
          jar.getInputStream(jar.getEntry("META-INF/spring-configuration-metadata.json"));
      List<String> found = new ArrayList<>();
      for (JsonNode property : new ObjectMapper().readTree(metadata).required("properties")) {
        found.add(
            property.get("name") + " " + property.get("type") + " " + property.get("defaultValue"));
      }
      return found;
    }
  }
}
