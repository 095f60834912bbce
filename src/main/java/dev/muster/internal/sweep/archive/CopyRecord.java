package dev.muster.internal.sweep.archive;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.internal.sweep.walk.RowMover;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The table {@code muster_archived} in another database, with a row for each task. It commits with
 * each copy, and says how to find that copy again: its rows all have one writer's transaction id.
 */
record CopyRecord(String schema) {
  private static final String CREATE =
      """
      SELECT pg_advisory_xact_lock(hashtext('muster_archived'));
      CREATE TABLE IF NOT EXISTS %s (
        task text PRIMARY KEY, token bigint NOT NULL, run bigint NOT NULL, source text NOT NULL,
        receipt text, writer xid, tables text[], counts bigint[], near text[], at timestamptz NOT NULL DEFAULT now())""";

  // A settled row stays for a while, to shut out an earlier owner that was only frozen.
  private static final String OPEN =
      """
      DELETE FROM %1$s WHERE receipt IS NULL AND at < now() - interval '30 days';
      SELECT run FROM %1$s WHERE receipt IS NOT NULL AND source = ANY (CAST(? AS text[])) LIMIT 1""";

  private static final String END_PREDECESSORS =
      """
      SELECT pg_terminate_backend(pid) FROM (
        SELECT pid FROM pg_stat_activity
        WHERE usename = session_user AND CASE WHEN application_name ~ ('^muster copy ' || ? || ' [0-9]{1,18}$')
                                              THEN split_part(application_name, ' ', 4)::bigint < ? END
        OFFSET 0) predecessors""";

  private static final String TAKE =
      """
      SELECT set_config('application_name', ?, true);
      INSERT INTO %s AS r (task, token, run, source) VALUES (?, ?, ?, ?)
      ON CONFLICT (task) DO UPDATE SET token = excluded.token, at = now() WHERE r.token <= excluded.token
      RETURNING receipt, writer::text, tables, counts, near""";

  private static final String NOTE =
      """
      UPDATE %s SET receipt = ?, writer = pg_current_xact_id()::xid,
        tables = CAST(? AS text[]), counts = CAST(? AS int8[]), near = CAST(? AS text[]) WHERE task = ?""";

  /**
   * A copy as it was noted. {@code near} is a column of the first table and two values, or empty.
   */
  private record Last(
      String receipt, String writer, List<String> tables, List<Long> counts, List<String> near) {}

  String table() {
    return Identifiers.quote(schema) + ".muster_archived";
  }

  /** Creates the table if need be, and returns a run that has left a copy of those sources open. */
  Optional<String> prepare(List<String> sources, Connection target) throws SQLException {
    if (new BoundSql("SELECT to_regclass(?) IS NULL", text(table()))
        .one(target, row -> row.getBoolean(1))) {
      try {
        new BoundSql(CREATE.formatted(table())).execute(target);
      } catch (SQLException e) {
        if (Errors.hasState(e, SqlStates.INSUFFICIENT_PRIVILEGE, SqlStates.UNDEFINED_SCHEMA)) {
          throw new DoNotRetryException(
              "cannot create %s at the destination; grant CREATE on that schema, or give the record another: %s"
                  .formatted(Texts.oneLine(table()), Errors.summary(e)),
              e);
        }
        throw e;
      }
    }
    return new BoundSql(OPEN.formatted(table()), sources)
        .query(target, row -> row.getString(1)).stream().findFirst();
  }

  void endPredecessors(RowMover.Standing who, Connection target) throws SQLException {
    new BoundSql(END_PREDECESSORS, text(who.task()), who.token()).execute(target);
  }

  /**
   * Locks the task's row after those statements, and removes its copy unless that was committed.
   */
  void take(BoundSql opening, RowMover.Standing who, Connection target) throws SQLException {
    Object label = text("muster copy " + who.task() + " " + who.token());
    BoundSql sql =
        new BoundSql(
            TAKE.formatted(table()),
            label,
            text(who.task()),
            who.token(),
            who.run(),
            text(who.source()));
    List<Optional<Last>> found = opening.add(sql).query(target, CopyRecord::last);
    if (found.isEmpty()) {
      throw new MusterException("a later owner of this task has written to the destination");
    }
    Optional<Last> stray = found.get(0).filter(last -> !last.receipt().equals(who.committed()));
    if (stray.isPresent()) {
      remove(stray.get(), who, target);
    }
  }

  void note(
      String task, String receipt, Map<String, Long> counts, List<String> near, Connection target)
      throws SQLException {
    new BoundSql(
            NOTE.formatted(table()),
            text(receipt),
            array("text", counts.keySet()),
            array("int8", counts.values()),
            array("text", near),
            text(task))
        .execute(target);
  }

  void clear(String task, Connection target) throws SQLException {
    new BoundSql(
            "UPDATE " + table() + " SET receipt = NULL, near = NULL WHERE task = ?", text(task))
        .execute(target);
  }

  /** Children first. The keys only let an index spare the rest of the table. */
  private void remove(Last copy, RowMover.Standing who, Connection target) throws SQLException {
    new BoundSql("SET LOCAL statement_timeout = 0").execute(target);
    for (int i = copy.tables().size() - 1; i >= 0; i--) {
      String sql = "DELETE FROM " + copy.tables().get(i) + " WHERE xmin = CAST(? AS xid)";
      long copied = copy.counts().get(i);
      long removed = 0;
      if (i == 0 && !copy.near().isEmpty()) {
        String near =
            " AND " + Identifiers.quote(copy.near().get(0)) + " BETWEEN SYMMETRIC ? AND ?";
        removed =
            new BoundSql(sql + near, copy.writer(), copy.near().get(1), copy.near().get(2))
                .execute(target);
      }
      removed += removed < copied ? new BoundSql(sql, copy.writer()).execute(target) : 0;
      if (removed != copied) {
        throw new DoNotRetryException(
            "a batch was cut off after it had copied %s to %s, where %s can be told to be that copy. Delete there the rows that are also in the source, set receipt to NULL in %s for task %s, and retry the run"
                .formatted(
                    Wording.count(copied, "row"),
                    Texts.oneLine(copy.tables().get(i)),
                    removed,
                    Texts.oneLine(table()),
                    who.task()));
      }
    }
  }

  private static Optional<Last> last(ResultSet row) throws SQLException {
    return row.getString(1) == null
        ? Optional.empty()
        : Optional.of(
            new Last(
                row.getString(1),
                row.getString(2),
                List.of((String[]) row.getArray(3).getArray()),
                List.of((Long[]) row.getArray(4).getArray()),
                List.of((String[]) row.getArray(5).getArray())));
  }

  private static Object text(String value) {
    return SqlValues.typed("text", value);
  }

  private static Object array(String type, Collection<?> values) {
    return SqlValues.typed("_" + type, SqlValues.text(values));
  }
}
