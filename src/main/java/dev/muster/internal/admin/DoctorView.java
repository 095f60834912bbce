package dev.muster.internal.admin;

import dev.muster.internal.catalog.Place;
import dev.muster.internal.catalog.Queries;
import dev.muster.internal.migration.SchemaCheck;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.postgresql.PGConnection;

/** Reads what the server says about Muster's health. Only the schedules need a grant. */
public record DoctorView(Sql sql) {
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
      SELECT pid, coalesce(usename::text, 'null') AS role, coalesce(state, 'null') AS state,
             extract(epoch FROM now() - xact_start)::bigint AS age
      FROM pg_stat_activity
      WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
        AND xact_start < now() - :age::interval
      ORDER BY xact_start LIMIT 10""";

  private static final String SEES_ALL = "SELECT pg_has_role('pg_read_all_stats', 'USAGE')";

  // None of these times is ever written ahead of the clock, whereas a next firing always is.
  private static final String SCHEDULES_AHEAD =
      """
      SELECT j.scheduler, j.name AS job, seen.at, extract(epoch FROM seen.at - now()) AS lead
      FROM muster_jobs j, LATERAL (
        SELECT greatest(j.scheduled_at, j.last_finish_at, j.pruned_through, (
          SELECT max(firing) FROM muster_runs
          WHERE scheduler = j.scheduler AND job = j.name AND firing > now() AND cause IN ('schedule', 'catch_up'))) AS at) seen
      WHERE j.schedule IS NOT NULL AND seen.at > now() + interval '1 minute' AND isfinite(seen.at)
      ORDER BY seen.at DESC, j.scheduler, j.name LIMIT 20""";

  /** A job that was last acted on at a time that is still {@code lead} away. */
  public record Ahead(String scheduler, String job, Instant at, Duration lead) {}

  /** A transaction that has been open for long. */
  public record LongTransaction(int pid, String role, String state, Duration age) {}

  public SchemaCheck.Server server() {
    return SchemaCheck.server(sql);
  }

  public Optional<Integer> schemaVersion() {
    return SchemaCheck.readableVersion(sql);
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
              Queries.list(connection, "SELECT pg_backend_pid()", row -> row.getInt(1)).get(0);
          return connection.unwrap(PGConnection.class).getBackendPID() != actual;
        });
  }

  /** This database's ten oldest transactions among those older than the age. */
  public List<LongTransaction> longTransactions(Duration age) {
    return sql.statement(LONG_TRANSACTIONS).bind("age", age).read(Rows.of(LongTransaction.class));
  }

  /** Whether {@link #longTransactions} includes those of other roles. */
  public boolean seesAllTransactions() {
    return sql.statement(SEES_ALL).read(row -> row.getBoolean(1)).get(0);
  }

  /** What tells this server and its standbys from all others; empty where that is kept secret. */
  public Optional<String> systemIdentifier() {
    return Optional.of(sql.withConnection(Place::of).server()).filter(id -> !id.isEmpty());
  }

  /** In all schedulers, the twenty jobs that rest on the times furthest ahead of the clock. */
  public List<Ahead> schedulesAhead() {
    return sql.statement(SCHEDULES_AHEAD).read(Rows.of(Ahead.class));
  }
}
