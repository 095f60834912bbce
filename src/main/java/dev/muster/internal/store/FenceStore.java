package dev.muster.internal.store;

import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** Which progress table holds a run's checkpoints in each database. A record never changes. */
public final class FenceStore {
  private static final String READ =
      "SELECT progress_schema FROM muster_fences WHERE run_id = :run AND database_name = :database";

  private static final String RECORD =
      "INSERT INTO muster_fences VALUES (:run, :database, :schema) ON CONFLICT DO NOTHING";

  private static final String SUCCEEDED =
      "SELECT uuid FROM muster_runs WHERE scheduler = :scheduler AND uuid = ANY (:uuids::uuid[]) AND state = 'succeeded'";

  private final Sql sql;

  public FenceStore(Sql sql) {
    this.sql = sql;
  }

  public Optional<String> progressSchema(long run, String database) {
    return sql
        .statement(READ)
        .bind("run", run)
        .bind("database", database)
        .read(row -> row.getString(1))
        .stream()
        .findFirst();
  }

  /** Returns the schema that is recorded, which is another if a node was there first. */
  public String record(long run, String database, String schema) {
    return sql.statement(RECORD, READ)
        .bind("run", run)
        .bind("database", database)
        .bind("schema", schema)
        .write(row -> row.getString(1))
        .get(0);
  }

  /** Those of the runs that will never need their fences again. */
  public List<UUID> succeeded(List<UUID> runs) {
    return runs.isEmpty()
        ? runs
        : sql.statement(SUCCEEDED)
            .bind("uuids", Columns.strings(runs, run -> run))
            .read(row -> row.getObject(1, UUID.class));
  }
}
