package dev.muster.internal.migration;

import dev.muster.internal.sql.Sql;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;

/** Refuses, at once and with the fix, a database that a node could not work on. */
public final class SchemaCheck {
  private static final int OLDEST_SERVER = 13;

  private static final String SERVER =
      """
      SELECT current_setting('server_version_num')::integer / 10000 AS major, current_database() AS database,
             pg_is_in_recovery() OR current_setting('transaction_read_only')::boolean AS read_only""";

  private record Server(int major, String database, boolean readOnly) {}

  private SchemaCheck() {}

  /** Checks the server, then the schema's version. A newer schema is fine. */
  public static void verify(Sql sql) {
    Server server =
        sql.statement(SERVER)
            .read(
                row ->
                    new Server(
                        row.getInt("major"),
                        row.getString("database"),
                        row.getBoolean("read_only")))
            .get(0);
    if (server.major() < OLDEST_SERVER) {
      throw new MusterException(
          "the server is PostgreSQL %s; Muster needs %s or later"
              .formatted(server.major(), OLDEST_SERVER));
    }
    String where =
        "schema %s of database %s"
            .formatted(Texts.quote(sql.schema()), Texts.quote(server.database()));
    if (server.readOnly()) {
      throw new MusterException(
          where
              + " is read-only (a standby, or default_transaction_read_only); connect to the primary, with targetServerType=primary if the URL has several hosts");
    }
    int version = version(sql, where);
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

  private static int version(Sql sql, String where) {
    try {
      return sql.statement("SELECT max(version) FROM muster_version")
          .read(row -> row.getInt(1))
          .get(0);
    } catch (MusterException e) {
      return switch (Errors.sqlState(e)) {
        case "42P01", "3F000" -> 0;
        case "42501" ->
            throw new MusterException(
                "this role may not use "
                    + where
                    + "; grant it USAGE on the schema and its sequences, and SELECT, INSERT, UPDATE and DELETE on its tables",
                e);
        default -> throw e;
      };
    }
  }
}
