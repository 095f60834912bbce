package dev.muster.release;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.Commands;
import dev.muster.fixture.TestDatabase;
import java.io.File;
import java.io.IOException;
import java.lang.module.ModuleFinder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Builds the applications in {@code src/it} against the installed artifact and runs them. {@code
 * .ci/applications} installs it and runs this.
 */
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class ApplicationsCheck {
  private static final String VERSION = System.getProperty("muster.version");
  private static final String JAR = "target/muster-" + VERSION;

  @TempDir Path project;
  private final TestDatabase database = TestDatabase.create();

  @BeforeEach
  void createTables() {
    // A note records the state of the task "write" when it arrives, which shows what was written
    // first.
    database.execute(
        """
        CREATE FUNCTION write_state() RETURNS text LANGUAGE plpgsql
          AS 'BEGIN RETURN (SELECT state FROM muster.muster_tasks WHERE name = ''write''); END';
        CREATE TABLE note (id text PRIMARY KEY, write_state text DEFAULT write_state());
        CREATE TABLE orders (id int PRIMARY KEY, cents int);
        INSERT INTO orders SELECT generate_series(1, 20), 0""");
  }

  @AfterEach
  void dropDatabase() {
    database.close();
  }

  @Test
  void theJarsHoldWhatTheyShould() throws IOException {
    assertThat(ModuleFinder.of(Path.of(JAR + ".jar")).find("dev.muster")).isPresent();
    assertThat(entries(JAR + ".jar"))
        .noneMatch(name -> name.startsWith("db/") || name.equals("simplelogger.properties"));
    assertThat(entries(JAR + "-sources.jar")).contains("dev/muster/job/Job.java");
    assertThat(entries(JAR + "-javadoc.jar"))
        .contains("dev/muster/job/Job.html")
        .noneMatch(name -> name.contains("internal"));
  }

  @Test
  void plainJavaWithNoOptionalDependency() throws IOException {
    build(
        "plain",
        "compile",
        "dependency:build-classpath",
        "-Dmdep.outputFile=" + project.resolve("classpath"));
    String classpath = Files.readString(project.resolve("classpath")).strip();
    assertThat(Stream.of(classpath.split(File.pathSeparator)).map(jar -> new File(jar).getName()))
        .noneMatch(
            jar ->
                jar.matches(
                    "(slf4j-simple|logback|jspecify|micrometer|jmustache|picocli|spring|junit).*"));

    String output =
        java(
            "-cp",
            project.resolve("target/classes") + File.pathSeparator + classpath,
            "example.PlainApplication",
            database.url());

    assertThat(output).contains("hello SUCCEEDED", "backfill SUCCEEDED");
    assertThat(database.queryStrings("SELECT DISTINCT cents FROM orders")).containsExactly("1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"boot3", "boot4"})
  void bootWithoutFlyway(String line) throws IOException {
    build("boot", "package", "-Dboot.version=" + System.getProperty(line + ".version"));

    assertThat(boot()).contains("flyway false");
    assertThat(tables()).containsExactlyInAnyOrder("public.note", "public.orders");

    assertJobsRan(boot("--muster.name=billing", "--muster.threads=1"), false);
    assertThat(tables()).doesNotContain("public.flyway_schema_history");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ' ',
      value = {"boot3 own-flyway", "boot4 own-flyway,boot4-flyway"})
  void bootWithItsOwnFlyway(String line, String profiles) throws IOException {
    build(
        "boot",
        "package",
        "-Dboot.version=" + System.getProperty(line + ".version"),
        "-P" + profiles);
    // The tables were made by hand, so tell Flyway that it knows them, without using a property.
    Flyway.configure().dataSource(database.dataSource()).baselineVersion("0").load().baseline();

    assertJobsRan(boot("--muster.name=billing", "--muster.threads=1"), true);
    assertThat(database.queryStrings("SELECT script FROM flyway_schema_history WHERE type = 'SQL'"))
        .containsExactly("V1__own.sql");
  }

  private void assertJobsRan(String output, boolean flyway) {
    assertThat(output)
        .contains(
            "flyway " + flyway,
            "undone trigger false",
            "write SUCCEEDED",
            "sweep SUCCEEDED",
            "health UP",
            "timed true")
        .containsPattern("doomed .*rollback-only");
    assertThat(database.queryStrings("SELECT id FROM note"))
        .containsExactlyInAnyOrder("jpa", "jdbc", "batch to 10", "batch to 20");
    assertThat(database.queryString("SELECT write_state FROM note WHERE id = 'jpa'"))
        .isEqualTo("running");
  }

  private void build(String application, String... arguments) throws IOException {
    buildIn(project, application, arguments);
  }

  static void buildIn(Path project, String application, String... arguments) throws IOException {
    Path source = Path.of("src/it", application);
    try (Stream<Path> files = Files.walk(source)) {
      for (Path file : files.skip(1).toList()) {
        Files.copy(file, project.resolve(source.relativize(file)));
      }
    }
    List<String> command =
        new ArrayList<>(
            List.of("mvn", "-B", "-q", "-f", project.toString(), "-Dmuster.version=" + VERSION));
    command.addAll(List.of(arguments));
    Commands.run(command);
  }

  private String boot(String... arguments) {
    List<String> all =
        new ArrayList<>(
            List.of(
                "-jar",
                project.resolve("target/app.jar").toString(),
                "--spring.datasource.url=" + database.url()));
    all.addAll(List.of(arguments));
    return java(all.toArray(String[]::new));
  }

  private static String java(String... arguments) {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    List<String> command =
        new ArrayList<>(List.of(java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    command.addAll(List.of(arguments));
    return Commands.run(command);
  }

  private List<String> tables() {
    return database.queryStrings(
        "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname IN ('public', 'muster')");
  }

  private static List<String> entries(String jar) throws IOException {
    try (var zip = new ZipFile(jar)) {
      return zip.stream().map(ZipEntry::getName).toList();
    }
  }
}
