package dev.muster.internal.store;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.text.Errors;
import dev.muster.job.MusterException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.postgresql.PGConnection;

/** Reads what the server and its catalog say about Muster's health. It needs no grant. */
public final class DoctorView {
  private static final String SERVER =
      """
      SELECT current_setting('server_version_num')::integer / 10000 AS major, current_database() AS database,
             current_user AS role, pg_is_in_recovery() AS standby, now() AS now,
             current_setting('transaction_read_only')::boolean AS read_only,
             current_setting('autovacuum')::boolean AS autovacuum""";

  // Flyway's history is left out: only a migration touches it.
  private static final String MISSING_GRANTS =
      """
      WITH home AS (SELECT oid, nspname FROM pg_namespace WHERE nspname = :schema),
      own AS (SELECT c.oid, c.relname, c.relkind FROM pg_class c JOIN home ON home.oid = c.relnamespace
              WHERE c.relname LIKE 'muster\\_%' AND c.relname NOT LIKE '%\\_history')
      SELECT 'USAGE on schema ' || nspname FROM home WHERE NOT has_schema_privilege(oid, 'USAGE')
      UNION ALL
      SELECT string_agg(p, ', ') || ' on ' || relname
      FROM own, unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) p
      WHERE relkind = 'r' AND (p = 'SELECT' OR relname NOT LIKE '%\\_version') AND NOT has_table_privilege(oid, p)
      GROUP BY relname
      UNION ALL
      SELECT 'USAGE on ' || relname FROM own
      WHERE CASE WHEN relkind = 'S' THEN NOT has_sequence_privilege(oid, 'USAGE, UPDATE') END
        AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = own.oid AND deptype = 'i')""";

  // The query's text is left out, as it may hold the application's data.
  private static final String LONG_TRANSACTIONS =
      """
      SELECT pid, usename::text AS role, state, extract(epoch FROM now() - xact_start)::bigint AS seconds
      FROM pg_stat_activity
      WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
        AND xact_start < now() - :age::interval
      ORDER BY xact_start LIMIT 10""";

  private static final String SEES_ALL = "SELECT pg_has_role('pg_read_all_stats', 'USAGE')";

  private static final String SYSTEM_IDENTIFIER =
      "SELECT system_identifier::text FROM pg_control_system()";

  private final Sql sql;

  /** The server, as this connection finds it. */
  public record Server(
      int major,
      String database,
      String role,
      Instant now,
      boolean standby,
      boolean readOnly,
      boolean autovacuum) {}

  /** A transaction that has been open for long. */
  public record LongTransaction(int pid, String role, String state, Duration age) {}

  public DoctorView(Sql sql) {
    this.sql = sql;
  }

  public Server server() {
    return sql.statement(SERVER)
        .read(
            row ->
                new Server(
                    row.getInt("major"),
                    row.getString("database"),
                    row.getString("role"),
                    Columns.instant(row, "now"),
                    row.getBoolean("standby"),
                    row.getBoolean("read_only"),
                    row.getBoolean("autovacuum")))
        .get(0);
  }

  /** The schema's version: 0 without Muster's tables, and empty if this role may not read it. */
  public Optional<Integer> schemaVersion() {
    try {
      return Optional.of(
          sql.statement("SELECT max(version) FROM muster_version")
              .read(row -> row.getInt(1))
              .get(0));
    } catch (MusterException e) {
      return switch (Errors.sqlState(e)) {
        case "42P01", "3F000" -> Optional.of(0);
        case "42501" -> Optional.empty();
        default -> throw e;
      };
    }
  }

  /** What a node needs and this role lacks, each as "DELETE on muster_tasks". */
  public List<String> missingGrants() {
    return sql.statement(MISSING_GRANTS).bind("schema", sql.schema()).read(row -> row.getString(1));
  }

  /** Whether a pooler answers in the server's place. One makes up the pid that it tells clients. */
  public boolean isBehindPooler() {
    return sql.withConnection(
        connection -> {
          int actual =
              sql.within(connection)
                  .statement("SELECT pg_backend_pid()")
                  .read(row -> row.getInt(1))
                  .get(0);
          return connection.unwrap(PGConnection.class).getBackendPID() != actual;
        });
  }

  /** This database's ten oldest transactions among those older than the age. */
  public List<LongTransaction> longTransactions(Duration age) {
    return sql.statement(LONG_TRANSACTIONS)
        .bind("age", age)
        .read(
            row ->
                new LongTransaction(
                    row.getInt("pid"),
                    String.valueOf(row.getString("role")),
                    String.valueOf(row.getString("state")),
                    Duration.ofSeconds(row.getLong("seconds"))));
  }

  /** Whether {@link #longTransactions} includes those of other roles. */
  public boolean seesAllTransactions() {
    return sql.statement(SEES_ALL).read(row -> row.getBoolean(1)).get(0);
  }

  /** What tells this server and its standbys from all others; empty where that is kept secret. */
  public Optional<String> systemIdentifier() {
    try {
      return Optional.of(sql.statement(SYSTEM_IDENTIFIER).read(row -> row.getString(1)).get(0));
    } catch (MusterException e) {
      if (Set.of("42501", "42883", "0A000").contains(Errors.sqlState(e))) {
        return Optional.empty();
      }
      throw e;
    }
  }
}
