package dev.muster.internal.store.task;

import dev.muster.internal.catalog.Queries;
import dev.muster.internal.sql.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.UUID;
import org.postgresql.PGConnection;

/** Questions about the server and its backends, on Muster's database or a task's. */
public record BackendStore(Sql sql) {
  // A clone or a replica has the same tables and rows, but not the same start time and oid.
  private static final String IDENTITY =
      """
      SELECT extract(epoch FROM pg_postmaster_start_time()) || '/' || oid
      FROM pg_database WHERE datname = current_database()""";

  private static final String MAY_FENCE =
      """
      SELECT count(*) = 2 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE n.nspname = :schema AND c.relname IN ('muster' || '_tasks', 'muster' || '_checkpoints')
        AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
        AND has_table_privilege(c.oid, 'INSERT') AND has_table_privilege(c.oid, 'UPDATE')""";

  private static final String END_PREDECESSORS =
      """
      SELECT pg_terminate_backend(pid) FROM (
        SELECT pid FROM pg_stat_activity
        WHERE CASE WHEN application_name ~ ('^muster ' || :task || ' [0-9]{1,18}$')
                   THEN split_part(application_name, ' ', 3)::bigint < :token END
        OFFSET 0) predecessors""";

  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  /** Whether the connection reaches Muster's own database, with the right to fence in it. */
  public boolean isOwnDatabase(Connection connection) {
    Sql other = sql.on(connection, TIMEOUT);
    String before = identity(sql);
    String theirs = identity(other);
    // Asked twice, so that a restart in between is not taken for another server.
    return (theirs.equals(before) || theirs.equals(identity(sql)))
        && other
            .statement(MAY_FENCE)
            .bind("schema", sql.schema())
            .read(row -> row.getBoolean(1))
            .get(0);
  }

  /** Names a task transaction, so that a successor can find it. It takes no snapshot. */
  public static void label(Connection transaction, UUID task, long token) throws SQLException {
    Queries.execute(transaction, "SET LOCAL application_name = '" + label(task, token) + "'");
  }

  public static String label(UUID task, long token) {
    return "muster " + task + " " + token;
  }

  /**
   * Throws if the transaction has failed, since the driver would take a commit for a rollback and
   * say nothing.
   */
  public static void requireCommittable(Connection transaction) {
    try (Statement statement = transaction.createStatement()) {
      if (transaction.isWrapperFor(PGConnection.class)) {
        statement.execute("SELECT 1");
      }
    } catch (SQLException e) {
      throw Sql.failure(e);
    }
  }

  /** Ends the transactions that earlier owners of the task left open. */
  public void endPredecessors(Connection connection, UUID task, long token) {
    sql.on(connection, TIMEOUT)
        .statement(END_PREDECESSORS)
        .bind("task", task.toString())
        .bind("token", token)
        .read();
  }

  private static String identity(Sql on) {
    return on.statement(IDENTITY).read(row -> row.getString(1)).get(0);
  }
}
