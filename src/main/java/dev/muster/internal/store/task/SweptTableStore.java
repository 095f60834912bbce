package dev.muster.internal.store.task;

import dev.muster.internal.catalog.Place;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.job.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** The record of which tables a sweep's run walks. A task's writes prove its claim. */
public record SweptTableStore(Sql sql) {
  private static final String CLAIMED =
      """
      SELECT muster_lost() WHERE NOT EXISTS (
        SELECT FROM muster_tasks WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL FOR SHARE)""";

  private static final String FORGET =
      "DELETE FROM muster_swept_tables WHERE run_id = :run AND (:database = '' OR database_name = :database)";

  private static final String RECORD =
      """
      INSERT INTO muster_swept_tables
        (run_id, database_name, quoted_name, place, table_oid, parent_name, parent_oid, key_columns, key_order, anchor)
      SELECT :run, :database, t.*, CASE WHEN :anchored THEN t.oid::oid END
      FROM unnest(:tables, :places, :oids, :parents, :parentOids, :keyColumns, :keyOrders) t (name, place, oid)
      ON CONFLICT (run_id, database_name, quoted_name) DO UPDATE
      SET place = excluded.place, table_oid = excluded.table_oid, parent_name = excluded.parent_name,
          parent_oid = excluded.parent_oid, key_columns = excluded.key_columns, key_order = excluded.key_order,
          anchor = excluded.anchor, accepted = false""";

  private static final String FIND =
      """
      SELECT *, anchor::oid::bigint AS anchor_oid FROM muster_swept_tables
      WHERE run_id = :run AND database_name = :database AND quoted_name = :table""";

  private static final String LEAVE =
      """
      INSERT INTO muster_swept_tables (run_id, database_name, quoted_name, unfinished) VALUES (:run, :database, :table, :why)
      ON CONFLICT (run_id, database_name, quoted_name) DO UPDATE SET unfinished = excluded.unfinished""";

  private static final String NAMESAKES =
      """
      SELECT DISTINCT other.database_name
      FROM muster_swept_tables mine JOIN muster_swept_tables other USING (run_id, table_oid)
      WHERE run_id = :run AND mine.database_name = :database AND other.database_name <> :database AND table_oid <> 0
        AND (mine.place LIKE '%' || other.place OR other.place LIKE '%' || mine.place)""";

  private static final String ACCEPT =
      """
      WITH run AS (SELECT FROM muster_runs WHERE scheduler = :scheduler AND id = :run AND NOT pruning),
      accepted AS (
        INSERT INTO muster_swept_tables (run_id, database_name, quoted_name, accepted)
        SELECT DISTINCT :run, database_name, quoted_name, true FROM muster_tasks
        WHERE run_id = :run AND quoted_name IS NOT NULL AND state <> 'succeeded' AND EXISTS (SELECT FROM run)
        ON CONFLICT (run_id, database_name, quoted_name) DO UPDATE SET accepted = true)
      SELECT 1 FROM run""";

  // A restore makes the tables first and then their rows; a successor is made after the plan.
  private static final String PREDATES_PLAN =
      """
      SELECT age(y.xmin) >= (SELECT age(xmin) FROM muster_tasks WHERE run_id = :run ORDER BY id LIMIT 1)
      FROM pg_class c JOIN pg_type y ON y.oid = c.reltype WHERE c.oid = :oid::bigint::oid""";

  /**
   * What is known of a table.
   *
   * @param record empty if 0.1.0 planned it
   * @param anchor its oid now, if it was in Muster's database
   * @param accepted whether an operator vouches for whichever table has its name
   */
  public record Entry(Optional<TableRecord> record, Optional<Long> anchor, boolean accepted) {}

  /** Removes what an earlier attempt at a plan recorded, for a database or with "" for all. */
  public boolean forget(ClaimKey plan, String database) {
    return claimed(plan, database, FORGET).writeIfOwner();
  }

  /** False if the claim is lost. The tables get anchors if they are in this database. */
  public boolean record(ClaimKey key, String database, List<TableRecord> tables) {
    Place here = place();
    return claimed(key, database, RECORD)
        .bind("anchored", tables.stream().allMatch(table -> table.place().matches(here)))
        .bind("tables", Columns.strings(tables, TableRecord::table))
        .bind("places", Columns.strings(tables, TableRecord::place))
        .bind("oids", Columns.longs(tables, TableRecord::oid))
        .bind("parents", Columns.strings(tables, TableRecord::parent))
        .bind("parentOids", Columns.longs(tables, TableRecord::parentOid))
        .bind("keyColumns", Columns.strings(tables, TableRecord::keyColumns))
        .bind("keyOrders", Columns.strings(tables, TableRecord::keyOrder))
        .writeIfOwner();
  }

  /** Notes why a task leaves its table unfinished. False if the claim is lost. */
  public boolean leave(ClaimKey key, TableName table, String why) {
    return claimed(key, table.database(), LEAVE)
        .bind("table", table.quoted())
        .bind("why", why)
        .writeIfOwner();
  }

  public Entry find(long run, TableName table) {
    return sql.statement(FIND)
        .bind("run", run)
        .bind("database", table.database())
        .bind("table", table.quoted())
        .readFirst(SweptTableStore::entry)
        .orElse(new Entry(Optional.empty(), Optional.empty(), false));
  }

  /** The other names under which the run may have recorded tables of that database. */
  public List<String> namesakes(long run, String database) {
    return sql.statement(NAMESAKES)
        .bind("run", run)
        .bind("database", database)
        .read(row -> row.getString(1));
  }

  /** Muster's own database. */
  public Place place() {
    return sql.withConnection(Place::of);
  }

  /** Whether a table of this database has had its name since before the run was planned. */
  public boolean predatesPlan(long run, long oid) {
    return sql.statement(PREDATES_PLAN)
        .bind("run", run)
        .bind("oid", oid)
        .read(row -> row.getBoolean(1))
        .contains(true);
  }

  /**
   * Takes an operator's word for each table that the run has yet to finish. False if there is no
   * such run.
   */
  public boolean accept(long run) {
    return sql.statement(ACCEPT).bind("run", run).write();
  }

  private SqlCall claimed(ClaimKey key, String database, String statement) {
    return key.bindTo(sql.statement(CLAIMED, statement)).bind("database", database);
  }

  private static Entry entry(ResultSet row) throws SQLException {
    String place = row.getString("place");
    return new Entry(
        place.isEmpty()
            ? Optional.empty()
            : Optional.of(
                new TableRecord(
                    row.getString("quoted_name"),
                    Place.parse(place),
                    row.getLong("table_oid"),
                    row.getString("parent_name"),
                    row.getLong("parent_oid"),
                    row.getString("key_columns"),
                    row.getString("key_order"))),
        Optional.ofNullable(row.getObject("anchor_oid", Long.class)),
        row.getBoolean("accepted"));
  }
}
