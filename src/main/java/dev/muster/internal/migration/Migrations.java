package dev.muster.internal.migration;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.catalog.Queries;
import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;

/**
 * Brings a schema to the version that this library needs.
 *
 * <p>The table {@code muster_version}, not Flyway's history, says what has been applied, because
 * {@code psql} or another Flyway may have applied it. Flyway is shown only the rest, and runs
 * inside one transaction under an advisory lock: nodes take turns, a failure leaves nothing behind,
 * and no session setting reaches the next client of a pooler.
 */
public final class Migrations {
  /** The number of the last script in {@code db/migration}. */
  public static final int REQUIRED_VERSION = 2;

  private static final int MAX_SCHEMA_BYTES = 63;
  private static final int NETWORK_TIMEOUT_MILLIS = 15 * 60_000;

  /**
   * Timeouts meant for the application's queries would end a migration or the wait for one. The
   * idle timeout frees the lock from a node that freezes while it holds it.
   */
  private static final String SET_TIMEOUTS =
      """
      SET LOCAL statement_timeout = 0;
      SET LOCAL lock_timeout = '10min';
      SET LOCAL idle_in_transaction_session_timeout = '1min'
      """;

  private static final String LOCK =
      "SELECT pg_advisory_xact_lock(hashtextextended('dev.muster migration ' || ?, 0))";

  private static final String FIND_VERSION_TABLE =
      """
      SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE n.nspname = ? AND c.relname = 'muster_version'
      """;

  private final DataSource dataSource;
  private final String schema;

  public Migrations(DataSource dataSource, String schema) {
    this.dataSource = dataSource;
    this.schema = checked(schema);
  }

  /** Every migration as one transaction, for {@code psql}, on a schema that has none of them. */
  public static String script(String schema) {
    var script = new StringBuilder("BEGIN;\n");
    script.append(enter(checked(schema)));
    for (MigrationScript migration : MigrationScript.after(0)) {
      script.append("\n-- ").append(migration.getFilename()).append('\n');
      script.append(migration.sql().strip()).append('\n');
    }
    return script.append("\nCOMMIT;\n").toString();
  }

  /** Applies what is missing. On a schema that is current or newer, it only reads the version. */
  public void migrate() {
    try (Connection connection = Borrowing.briefly(dataSource)) {
      boolean autoCommit = connection.getAutoCommit();
      int networkTimeout = connection.getNetworkTimeout();
      try (Undo unused = () -> restore(connection, autoCommit, networkTimeout)) {
        connection.setAutoCommit(false);
        int installed = installedVersion(connection);
        connection.commit();
        if (installed < REQUIRED_VERSION) {
          connection.setNetworkTimeout(Runnable::run, NETWORK_TIMEOUT_MILLIS);
          upgrade(connection);
          connection.commit();
        }
      }
    } catch (SQLException | FlywayException e) {
      throw failure(e);
    }
  }

  private void upgrade(Connection connection) throws SQLException {
    // A snapshot from before the lock would miss the work of the node that held it.
    Queries.execute(connection, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
    Queries.execute(connection, SET_TIMEOUTS);
    Queries.texts(connection, LOCK, schema);
    int installed = installedVersion(connection);
    if (installed >= REQUIRED_VERSION) {
      return;
    }
    // Flyway sets both of these for the session.
    String path = Queries.texts(connection, "SHOW search_path").get(0);
    String role = Queries.texts(connection, "SHOW role").get(0);
    Queries.execute(connection, enter(schema));
    // Flyway would retry a refused CREATE TABLE for many seconds before it reported it.
    String probe = Identifiers.quote(schema) + ".muster_probe";
    Queries.execute(connection, "CREATE TABLE " + probe + " (); DROP TABLE " + probe);
    flyway(EnclosedDataSource.within(connection), installed).migrate();
    Queries.texts(connection, "SELECT set_config('search_path', ?, false)", path);
    Queries.texts(connection, "SELECT set_config('role', ?, false)", role);

    if (installedVersion(connection) < REQUIRED_VERSION) {
      throw new MusterException(
          "In schema "
              + Texts.quote(schema)
              + ", muster_history lists migrations that muster_version lacks. If Muster's tables"
              + " were dropped, drop muster_history too, then migrate again.");
    }
  }

  private Flyway flyway(DataSource enclosed, int installed) {
    return Flyway.configure(Migrations.class.getClassLoader())
        .dataSource(enclosed)
        .schemas(schema)
        .createSchemas(false)
        .table("muster_history")
        .baselineOnMigrate(true)
        .baselineVersion(Integer.toString(installed))
        .validateOnMigrate(false)
        .placeholderReplacement(false)
        // Nothing is scanned, so the application's own migrations and callbacks are never found.
        .resourceProvider(MigrationScript.provider(MigrationScript.after(installed)))
        .javaMigrationClassProvider(List::of)
        .skipDefaultCallbacks(true)
        .load();
  }

  private int installedVersion(Connection connection) throws SQLException {
    if (Queries.texts(connection, FIND_VERSION_TABLE, schema).isEmpty()) {
      return 0;
    }
    String sql = "SELECT max(version) FROM " + Identifiers.quote(schema) + ".muster_version";
    return Queries.list(connection, sql, row -> row.getInt(1)).get(0);
  }

  /**
   * Creates the schema and makes it the transaction's search path. {@code IF NOT EXISTS} would
   * demand the right to create schemas even when this one is there.
   */
  private static String enter(String schema) {
    String name = Identifiers.quote(schema);
    String block =
        "BEGIN IF to_regnamespace(%s) IS NULL THEN CREATE SCHEMA %s; END IF; END"
            .formatted(literal(name), name);
    return "DO " + literal(block) + ";\nSET LOCAL search_path = " + name + ";\n";
  }

  private MusterException failure(Exception cause) {
    String state = Errors.sqlState(cause);
    String fix =
        switch (state) {
          case SqlStates.INSUFFICIENT_PRIVILEGE ->
              "Use a role that owns the schema or has CREATE on the database. Or have an"
                  + " administrator apply the migrations, and grant this role USAGE on the schema"
                  + " and its rights on the tables.";
          case SqlStates.READ_ONLY_TRANSACTION ->
              "The server or connection is read-only. Connect to the primary.";
          case SqlStates.DUPLICATE_TABLE, SqlStates.DUPLICATE_FUNCTION ->
              "The schema has an object with one of Muster's names. Drop it or use another schema.";
          case SqlStates.INVALID_AUTHORIZATION, SqlStates.INVALID_PASSWORD ->
              "Check the user name and password.";
          case SqlStates.UNDEFINED_DATABASE ->
              "Create the database, or correct its name in the URL.";
          case SqlStates.RESERVED_NAME -> "Choose another schema name.";
          case SqlStates.LOCK_NOT_AVAILABLE ->
              "Another transaction holds a lock. End it, then migrate again.";
          default ->
              state.startsWith(SqlStates.CONNECTION_CLASS)
                  ? "Check the URL and that the server is up, then migrate again."
                  : "A migration applies whole or not at all, so it is safe to try again.";
        };
    return new MusterException(
        "Cannot migrate schema %s. %s (%s)"
            .formatted(Texts.quote(schema), fix, Errors.summary(cause)),
        cause);
  }

  private static String checked(String schema) {
    Checks.exactName("schema", schema, MAX_SCHEMA_BYTES);
    if (schema.getBytes(UTF_8).length > MAX_SCHEMA_BYTES) {
      throw new IllegalArgumentException(
          "The schema name %s is over PostgreSQL's limit of %d bytes. Choose a shorter one."
              .formatted(Texts.quote(schema), MAX_SCHEMA_BYTES));
    }
    return schema;
  }

  private static String literal(String text) {
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'";
  }

  private static void restore(Connection connection, boolean autoCommit, int networkTimeout)
      throws SQLException {
    if (!connection.getAutoCommit()) {
      connection.rollback();
    }
    connection.setNetworkTimeout(Runnable::run, networkTimeout);
    connection.setAutoCommit(autoCommit);
  }

  /** Clean-up whose own failure does not hide the one that made it necessary. */
  private interface Undo extends AutoCloseable {
    @Override
    void close() throws SQLException;
  }
}
