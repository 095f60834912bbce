package dev.muster.internal.migration;

import static dev.muster.internal.migration.Migrations.REQUIRED_VERSION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.Commands;
import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.job.MusterException;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MigrationsTest {
  private static TestDatabase database;

  private final String schema = database.schemaName();

  @BeforeAll
  static void createDatabase() {
    database = TestDatabase.create();
  }

  @AfterAll
  static void dropDatabase() {
    database.close();
  }

  @Test
  void everyScriptIsKnownAndNoneIsWhereTheHostsFlywayLooks() {
    assertThat(new File("db/migration").list((directory, name) -> name.endsWith(".sql")))
        .containsExactlyInAnyOrderElementsOf(
            MigrationScript.after(0).stream().map(MigrationScript::getFilename).toList());
    assertThat(getClass().getResource("/db/migration/V1__muster.sql")).isNull();
  }

  @Test
  void tenNodesAtOnceApplyEachScriptOnce() throws Exception {
    String serializable = "-c default_transaction_isolation=serializable";
    Migrations migrations = with("options", serializable);
    ExecutorService threads = Executors.newFixedThreadPool(10);
    try (Connection blocker = database.dataSource().getConnection()) {
      blocker.setAutoCommit(false);
      // Holds up the first node until all ten have seen that there is work to do.
      blocker.createStatement().execute("CREATE SCHEMA " + schema);
      List<Future<?>> nodes = new ArrayList<>();
      for (int i = 0; i < 10; i++) {
        nodes.add(threads.submit(migrations::migrate));
      }
      String waiting =
          "SELECT count(*) FROM pg_stat_activity WHERE datname = ? AND wait_event_type = 'Lock'";
      await()
          .untilAsserted(
              () -> {
                assertThat(nodes).noneMatch(Future::isDone);
                assertThat(database.queryLong(waiting, database.name())).isEqualTo(10);
              });
      blocker.rollback();
      for (Future<?> node : nodes) {
        node.get();
      }
    } finally {
      threads.shutdownNow();
    }
    assertCurrent(schema);
    assertThat(database.queryLong("SELECT count(*) FROM " + schema + ".muster_history"))
        .isEqualTo(REQUIRED_VERSION);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void leavesAPoolsOnlyConnectionAsItWas(boolean autoCommit) throws SQLException {
    DataSource pool =
        database.pool(
            1,
            config -> {
              config.setAutoCommit(autoCommit);
              config.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
              config.addDataSourceProperty(
                  "options", "-c search_path=app,public -c statement_timeout=7s");
            });
    String before = session(pool);

    new Migrations(pool, schema).migrate();

    assertCurrent(schema);
    assertThat(session(pool)).isEqualTo(before).contains("app,public");
  }

  @Test
  void sharesASchemaWithTheApplicationsTablesAndHistory() {
    database.execute("CREATE TABLE orders AS SELECT 1; CREATE TABLE flyway_schema_history ()");

    new Migrations(database.dataSource(), "public").migrate();

    assertCurrent("public");
    assertThat(database.queryLong("SELECT count(*) FROM orders")).isOne();
    assertThat(database.rows("SELECT * FROM flyway_schema_history")).isEmpty();
  }

  @Test
  void roleThatOwnsOnlyTheSchemaIsEnough() {
    String role = database.createRole();
    var migrations = new Migrations(TestDatabase.dataSource(database.urlAs(role)), schema);
    assertFails(migrations, "role that owns the schema");
    database.execute("CREATE SCHEMA " + schema);
    assertFails(migrations, "role that owns the schema");
    database.execute("GRANT USAGE ON SCHEMA " + schema + " TO " + role);
    assertFails(migrations, "role that owns the schema");
    // Straight from the server, not after Flyway's slow retries.
    assertThatThrownBy(migrations::migrate).hasCauseInstanceOf(SQLException.class);

    database.execute("ALTER SCHEMA " + schema + " OWNER TO " + role);
    migrations.migrate();

    assertCurrent(schema);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void currentOrNewerSchemaNeedsOnlyToBeRead(boolean newer) {
    String role = database.createRole();
    database.execute(Migrations.script(schema));
    if (newer) {
      database.execute(
          "INSERT INTO " + schema + ".muster_version VALUES (?)", REQUIRED_VERSION + 1);
    }
    database.execute(
        "GRANT USAGE ON SCHEMA %1$s TO %2$s; GRANT SELECT ON %1$s.muster_version TO %2$s"
            .formatted(schema, role));
    List<String> before = tables(schema);

    new Migrations(TestDatabase.dataSource(database.urlAs(role)), schema).migrate();

    assertThat(tables(schema)).isEqualTo(before).contains("muster_tasks");
  }

  @ParameterizedTest
  @ValueSource(strings = {"flyway_schema_history", "muster_history"})
  void followsFlywaysOwnTools(String history) {
    flyway(history).migrate();
    new Migrations(database.dataSource(), schema).migrate();
    assertCurrent(schema);
  }

  @Test
  void flywaysOwnToolsAcceptItsHistory() {
    new Migrations(database.dataSource(), schema).migrate();
    flyway("muster_history").validate();
    assertThat(flyway("muster_history").migrate().migrationsExecuted).isZero();
  }

  @Tag("ci")
  @Test
  void followsPsqlRunByTheSchemasOwner(@TempDir Path directory) throws IOException {
    String role = ownerOfSchema();
    Path script = Files.writeString(directory.resolve("muster.sql"), Migrations.script(schema));
    String psql = TestPostgres.binaries().resolve("psql").toString();
    String uri = JdbcUrls.forLibpq(database.urlAs(role));

    String output =
        Commands.run(
            List.of(psql, "-XqAt", "-vON_ERROR_STOP=1", "-f" + script, "-cSHOW search_path", uri));

    assertThat(output.strip()).isEqualTo("\"$user\", public");
    assertCurrent(schema);
    new Migrations(TestDatabase.dataSource(database.urlAs(role)), schema).migrate();
  }

  @ParameterizedTest
  @ValueSource(strings = {"My Schema.v2", "o'\"; -- \\ $$ ? ${x} %s,", "схема-表"})
  void anySchemaNameWorks(String name) {
    new Migrations(database.dataSource(), name).migrate();
    database.execute(Migrations.script(name + "2"));

    assertCurrent(name);
    assertThat(tables(name)).containsAll(tables(name + "2")).contains("muster_history");
    assertCurrent(name + "2");
  }

  @Test
  void refusesANameThatPostgresWouldCutShort() {
    assertThatThrownBy(() -> Migrations.script("я".repeat(32)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("63 bytes");
  }

  @Test
  void failureLeavesNothingBehind() throws SQLException {
    database.execute("CREATE SCHEMA %1$s; CREATE TABLE %1$s.muster_locks ()".formatted(schema));
    DataSource pool = database.pool(1);
    String before = session(pool);

    assertFails(new Migrations(pool, schema), "muster_locks", "Drop it or use another schema");

    assertThat(tables(schema)).containsExactly("muster_locks");
    assertThat(session(pool)).isEqualTo(before);
  }

  @Test
  void lostConnectionLeavesNothingBehind() {
    try (var proxy = FaultProxy.to(database.url())) {
      var migrations = new Migrations(TestDatabase.dataSource(proxy.url()), schema);
      proxy.loseReplyTo("SELECT set_config('role'");
      assertFails(migrations, "server is up");
      assertThat(tables(schema)).isEmpty();

      migrations.migrate();
      assertCurrent(schema);
    }
  }

  @Test
  void historyWithoutTablesIsReported() {
    var migrations = new Migrations(database.dataSource(), schema);
    migrations.migrate();
    database.execute("DROP TABLE " + schema + ".muster_version");
    assertFails(migrations, "drop muster_history too");
  }

  @Test
  void unusableConnectionNamesTheFix() {
    assertFails(with("options", "-c default_transaction_read_only=on"), "Connect to the primary");
    assertFails(with("user", "no_such_role"), "user name and password");
    String elsewhere = JdbcUrls.withDatabase(database.url(), "no_such_database");
    assertFails(new Migrations(TestDatabase.dataSource(elsewhere), schema), "Create the database");
  }

  /** Migrates twice, with a line between. */
  static final class Twice {
    public static void main(String[] arguments) {
      var migrations = new Migrations(TestDatabase.dataSource(arguments[0]), arguments[1]);
      migrations.migrate();
      System.out.println("again");
      migrations.migrate();
    }
  }

  @Tag("ci")
  @Test
  void logsLittleThenNothingAndNoSecret() {
    String url = JdbcUrls.withParameter(database.urlAs(ownerOfSchema()), "sslpassword", "secret");
    try (var child =
        ChildJvm.builder(Twice.class)
            .jvmArguments("-Dorg.slf4j.simpleLogger.defaultLogLevel=info")
            .arguments(url, schema)
            .start()) {
      assertThat(child.awaitExit()).isZero();
      assertThat(child.lines())
          .hasSizeLessThan(10)
          .endsWith("again")
          .noneMatch(line -> line.contains("secret") || line.contains("ERROR"));
    }
  }

  private String ownerOfSchema() {
    String role = database.createRole();
    database.execute("CREATE SCHEMA " + schema + " AUTHORIZATION " + role);
    return role;
  }

  private Migrations with(String parameter, String value) {
    String url = JdbcUrls.withParameter(database.url(), parameter, value);
    return new Migrations(TestDatabase.dataSource(url), schema);
  }

  private Flyway flyway(String history) {
    return Flyway.configure()
        .dataSource(database.dataSource())
        .locations("filesystem:db/migration")
        .schemas(schema)
        .table(history)
        .load();
  }

  private void assertFails(Migrations migrations, String... words) {
    assertThatThrownBy(migrations::migrate)
        .isInstanceOf(MusterException.class)
        .hasMessageContaining(schema)
        .hasMessageContainingAll(words);
  }

  private static void assertCurrent(String name) {
    String table = '"' + name.replace("\"", "\"\"") + "\".muster_version";
    assertThat(database.queryLong("SELECT max(version) FROM " + table)).isEqualTo(REQUIRED_VERSION);
  }

  private static List<String> tables(String name) {
    return database.queryStrings(
        "SELECT tablename FROM pg_tables WHERE schemaname = ? ORDER BY 1", name);
  }

  /** The backend, its role, its settings and its advisory locks. */
  private static String session(DataSource pool) throws SQLException {
    String sql =
        """
        SELECT concat_ws(' ', pg_backend_pid(), current_setting('role'),
          (SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings),
          (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()))
        """;
    try (Connection connection = pool.getConnection();
        Statement statement = connection.createStatement()) {
      // PL/pgSQL lists its settings only once it is loaded, which a migration does.
      statement.execute("DO 'BEGIN END'");
      ResultSet result = statement.executeQuery(sql);
      result.next();
      return result.getString(1);
    }
  }
}
