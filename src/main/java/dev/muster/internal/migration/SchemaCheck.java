package dev.muster.internal.migration;

import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.time.Instant;
import java.util.Optional;

/** Refuses, at once and with the fix, a database that a node could not work on. */
public final class SchemaCheck {
  private static final int OLDEST_SERVER = 13;

  private static final String SERVER =
      """
      SELECT current_setting('server_version_num')::integer / 10000 AS major, current_database() AS database,
             current_user AS role, pg_is_in_recovery() AS standby, now() AS now,
             current_setting('transaction_read_only')::boolean AS read_only,
             current_setting('autovacuum')::boolean AS autovacuum""";

  /** The server, as this connection finds it. */
  public record Server(
      int major,
      String database,
      String role,
      Instant now,
      boolean standby,
      boolean readOnly,
      boolean autovacuum) {}

  private SchemaCheck() {}

  /** Checks the server, then the schema's version. A newer schema is fine. */
  public static void verify(Sql sql) {
    Server server = server(sql);
    if (server.major() < OLDEST_SERVER) {
      throw new MusterException(
          "the server is PostgreSQL %s; Muster needs %s or later"
              .formatted(server.major(), OLDEST_SERVER));
    }
    String where =
        "schema %s of database %s"
            .formatted(Texts.quote(sql.schema()), Texts.quote(server.database()));
    if (server.standby() || server.readOnly()) {
      throw new MusterException(
          where
              + " is read-only (a standby, or default_transaction_read_only); connect to the primary, with targetServerType=primary if the URL has several hosts");
    }
    int version;
    try {
      version = version(sql);
    } catch (MusterException e) {
      throw isDenied(e)
          ? new MusterException(
              "this role may not use "
                  + where
                  + "; grant it USAGE on the schema and its sequences, and SELECT, INSERT, UPDATE and DELETE on its tables",
              e)
          : e;
    }
    if (version < Migrations.REQUIRED_VERSION) {
      throw new MusterException(
          ("%s %s; "
                  + ErrorCode.NOT_MIGRATED.advise(
                      "call migrate(), or apply the files in db/migration to that schema"))
              .formatted(
                  where,
                  version == 0
                      ? "has no Muster tables"
                      : "is at version %s and this release needs %s"
                          .formatted(version, Migrations.REQUIRED_VERSION)));
    }
  }

  public static Server server(Sql sql) {
    return sql.statement(SERVER).read(Rows.of(Server.class)).get(0);
  }

  /** The schema's version: 0 without Muster's tables, and empty if this role may not read it. */
  public static Optional<Integer> readableVersion(Sql sql) {
    try {
      return Optional.of(version(sql));
    } catch (MusterException e) {
      if (isDenied(e)) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private static int version(Sql sql) {
    try {
      return sql.statement("SELECT max(version) FROM muster_version")
          .read(row -> row.getInt(1))
          .get(0);
    } catch (MusterException e) {
      if (Errors.hasState(e, SqlStates.UNDEFINED_TABLE, SqlStates.UNDEFINED_SCHEMA)) {
        return 0;
      }
      throw e;
    }
  }

  private static boolean isDenied(MusterException e) {
    return Errors.hasState(e, SqlStates.INSUFFICIENT_PRIVILEGE);
  }
}
