package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.job.RunState;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Collectors;

/** Which progress table holds a run's checkpoints in each database. A record never changes. */
public record FenceStore(Sql sql) {
  private static final String READ =
      "SELECT progress_schema FROM muster_fences WHERE run_id = :run AND database_name = :database";

  private static final String RECORD =
      "INSERT INTO muster_fences VALUES (:run, :database, :schema) ON CONFLICT DO NOTHING";

  public Optional<String> progressSchema(long run, String database) {
    return sql.statement(READ)
        .bind("run", run)
        .bind("database", database)
        .readFirst(row -> row.getString(1));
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

  record Found(UUID uuid, RunState state) {}

  /** The states of those of the runs that have not been pruned. */
  public Map<UUID, RunState> states(List<UUID> runs) {
    return sql
        .statement(
            "SELECT uuid, state FROM muster_runs WHERE scheduler = :scheduler AND uuid = ANY (:uuids::uuid[])")
        .bind("uuids", Columns.strings(runs, run -> run))
        .read(Rows.of(Found.class))
        .stream()
        .collect(Collectors.toMap(Found::uuid, Found::state));
  }

  /** The scheduler's random id, which marks its rows in other databases' progress tables. */
  public UUID scheduler() {
    return sql.statement("SELECT uuid FROM muster_schedulers WHERE name = :scheduler")
        .read(row -> row.getObject(1, UUID.class))
        .get(0);
  }
}
