package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.cli.connect.DatabaseUrl;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CliJarIT {
  @Test
  void theJarHoldsNoFramework() throws IOException {
    try (JarFile jar = new JarFile(CliProcess.JAR.toFile())) {
      assertThat(jar.stream().map(JarEntry::getName))
          .contains("picocli/CommandLine.class")
          .noneMatch(
              name ->
                  name.matches(
                      "(org/springframework|org/junit|io/micrometer|dev/muster/(spring|testing|metrics))/.+"));
    }
  }

  @Test
  void cronNeedsNoDatabase() {
    JsonNode cron =
        CliProcess.run(
                Map.of(),
                "cron",
                "30 2 * * *",
                "--zone",
                "europe/berlin",
                "--after",
                "2030-03-30 12:00",
                "-n",
                "2",
                "--json")
            .exits(0)
            .json();

    assertThat(cron.get("next"))
        .extracting(JsonNode::asText)
        .containsExactly("2030-03-31T01:00:00Z", "2030-04-01T00:30:00Z");
  }

  @Test
  void aRefusedLoginIsOneLineWithoutThePassword() {
    try (TestDatabase database = TestDatabase.create()) {
      InetSocketAddress server = JdbcUrls.address(database.url());
      String url =
          "postgres://nobody:hunter%402@"
              + server.getHostString()
              + ":"
              + server.getPort()
              + "/"
              + database.name();

      assertThat(CliProcess.run(Map.of(), "status", "--url", url).exits(4).err())
          .hasLineCount(1)
          .contains("'nobody'", database.name())
          .doesNotContain("hunter");
      assertThat(CliProcess.run(Map.of(), "status", "--url", url, "-v").exits(4).err())
          .contains("PSQLException")
          .doesNotContain("hunter");
    }
  }

  @ParameterizedTest
  @Tag("ci")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      purge -t orders                                       | --where true
      archive -t orders --where true                        | --to-dir
      archive -t orders --where true --to-table t --gzip    | go with --to-dir
      each -t orders --sql VACUUM                           | {table}
      status postgres://me:hunter2@db.invalid/shop          | put --url before it
      status --url postgres://me:hun/ter2@db.invalid/shop   | percent-encode
      status --urll=postgres://me:hunter2@db.invalid/shop   | did you mean --url?
      runs --limit=postgres://me:hunter2@db.invalid/shop    | not a whole number
      doctor --password hunter2                             | PGPASSWORD
      doctor -Phunter2                                      | left over
      stauts                                                | did you mean status?
      runs --state done                                     | succeeded, failed
      trigger report --timeout 30                           | 30s
      sweep -h db.invalid -t orders --sql DELETE            | takes no host
      sweep -hdb.invalid                                    | takes no host
      jobs -h db.invalid                                    | takes no host
      -h db.invalid status                                  | takes no host
      cancel                                                | RUN
      cron 61                                               | 61
      sweep --tables orders                                 | --sql
      sweep --tables orders --sql-file missing.sql          | no such file
      """)
  void aMistakeGetsItsFixAndNoStackTrace(String command, String fix) {
    CliProcess.Ended ended = CliProcess.run(Map.of(), command.split(" ")).exits(2);

    assertThat(ended.out()).isEmpty();
    assertThat(ended.err())
        .startsWith("muster: ")
        .contains(fix)
        .doesNotContain("ter2", "Exception");
  }

  @ParameterizedTest
  @Tag("ci")
  @CsvSource({"-h", "sweep -h", "-h sweep", "sweep -t orders --help"})
  void helpWithoutAHostIsHelp(String command) {
    assertThat(CliProcess.run(Map.of(), command.split(" ")).exits(0).out()).startsWith("Usage: ");
  }

  @Test
  @Tag("ci")
  void thePrintedSqlMakesTheSchemaThatThePgVariablesThenReach() {
    try (TestDatabase database = TestDatabase.create()) {
      DatabaseUrl url = DatabaseUrl.of("test", database.url(), Map.of());
      InetSocketAddress server = JdbcUrls.address(database.url());
      Map<String, String> variables =
          Map.of(
              "PGHOST",
              server.getHostString(),
              "PGPORT",
              "" + server.getPort(),
              "PGDATABASE",
              database.name(),
              "PGUSER",
              url.properties().get("user"),
              "PGPASSWORD",
              url.properties().getOrDefault("password", ""),
              "MUSTER_SCHEMA",
              "Ops");
      assertThat(CliProcess.run(variables, "status").exits(3).err()).contains("muster migrate");

      database.execute(
          CliProcess.run(Map.of(), "migrate", "--print", "--schema", "Ops").exits(0).out());

      assertThat(CliProcess.run(variables, "migrate").exits(0).out())
          .startsWith("Schema Ops is up to date");
    }
  }
}
