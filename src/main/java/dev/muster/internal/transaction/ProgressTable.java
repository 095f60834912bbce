package dev.muster.internal.transaction;

import dev.muster.internal.migration.Publications;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.store.task.BackendStore;
import dev.muster.internal.store.task.Commit;
import dev.muster.internal.store.task.CommitStore;
import dev.muster.internal.store.task.NewTask;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The progress table, which fences task transactions in a database other than Muster's own. Beside
 * a row for each task, a run has one that shows the table to be the same that it began with, and an
 * anchor for each table that it sweeps.
 */
public record ProgressTable(Sql sql) {
  private static final Logger LOG = LoggerFactory.getLogger(ProgressTable.class);

  private static final String CREATE =
      """
      CREATE TABLE IF NOT EXISTS muster_progress (
        task       uuid PRIMARY KEY,
        scheduler  uuid NOT NULL,
        run        uuid NOT NULL,
        token      bigint NOT NULL,
        checkpoint text,
        done       boolean NOT NULL DEFAULT false,
        outbox     text[],
        anchor     regclass
      ) WITH (fillfactor = 70)""";

  /** If a write stops half-way to the server, the task's next owner finds and ends it by this. */
  private static final String LABEL = "SELECT set_config('application_name', :label, true)";

  private static final String MARK =
      """
      INSERT INTO muster_progress (task, scheduler, run, token) VALUES (:mark, :owner, :run, 0)
      ON CONFLICT DO NOTHING""";

  // Without the task's row or the run's mark, the table cannot say what earlier owners did.
  private static final String TAKE_OVER =
      """
      INSERT INTO muster_progress AS p (task, scheduler, run, token) SELECT :task, :owner, :run, :token
      WHERE :token = 1 OR EXISTS (SELECT FROM muster_progress WHERE task IN (:task, :mark))
      ON CONFLICT (task) DO UPDATE SET token = excluded.token WHERE p.token <= excluded.token""";

  private static final String TABLES =
      """
      SELECT n.nspname, EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'anchor') AS anchors
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relname = 'muster' || '_progress' AND c.relkind = 'r'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')""";

  private static final String SET_ANCHORS =
      """
      INSERT INTO muster_progress (task, scheduler, run, token, anchor)
      SELECT a.task, :owner, :run, 0, a.oid::oid FROM unnest(:anchors::uuid[], :oids::bigint[]) a (task, oid)
      ON CONFLICT (task) DO UPDATE SET anchor = excluded.anchor""";

  private static final String ANCHOR =
      "SELECT anchor::oid::bigint FROM muster_progress WHERE task = :anchor";

  private static final String DROP_ANCHORS =
      "DELETE FROM muster_progress WHERE scheduler = :owner AND run = ANY (:runs::uuid[]) AND anchor IS NOT NULL";

  private static final String READ =
      "SELECT token, checkpoint, done, outbox FROM muster_progress WHERE task = :task";

  private static final String ADVANCE =
      """
      UPDATE muster_progress
      SET checkpoint = coalesce(:checkpoint, checkpoint), done = :done, outbox = :outbox::text[]
      WHERE task = :task AND token = :token AND NOT done AND checkpoint IS NOT DISTINCT FROM :previous
      RETURNING token""";

  private static final String RUNS =
      "SELECT DISTINCT run FROM muster_progress WHERE scheduler = :owner";

  private static final String FORGET =
      """
      DELETE FROM muster_progress WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM muster_progress WHERE scheduler = :owner AND run = ANY (:runs::uuid[])
        LIMIT 5000 FOR UPDATE SKIP LOCKED))
      RETURNING 1""";

  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  /** What earlier owners committed, with the tasks that the last of them added. */
  public record Committed(@Nullable String checkpoint, boolean done, List<NewTask> outbox) {}

  /** A claim, as the progress table of the database of that name knows it. */
  public record Owner(UUID scheduler, UUID run, String database, UUID task, long token) {
    private UUID row(String purpose) {
      return UUID.nameUUIDFromBytes(
          (run + database + '\0' + purpose).getBytes(StandardCharsets.UTF_8));
    }
  }

  /**
   * Raises the row's token, after which no earlier owner can commit, and then reads it. Empty if a
   * later owner has been here. The read follows the commit, so that no lock waits on a large reply.
   */
  public Optional<Committed> takeOver(Connection connection, Owner owner) {
    write(connection, owner, TAKE_OVER);
    return call(connection, owner, READ)
        .readFirst(
            row ->
                row.getLong("token") == owner.token()
                    ? Optional.of(
                        new Committed(
                            row.getString("checkpoint"),
                            row.getBoolean("done"),
                            NewTask.fromOutbox(Columns.texts(row, "outbox"))))
                    : Optional.<Committed>empty())
        .orElseThrow(
            () ->
                new MusterException(
                    "the progress table in schema %s of database %s has lost this run's rows, or that name now reaches another database, so what the task has already done is unknown; restore them, then retry the run"
                        .formatted(Texts.quote(sql.schema()), Texts.quote(owner.database()))));
  }

  /** The task transaction's last write. False if a later owner has taken over. */
  public boolean advance(
      Connection transaction, Owner owner, Commit commit, @Nullable String previous) {
    return sql.within(transaction)
        .statement(CommitStore.BEFORE_FENCE, ADVANCE)
        .bind("task", owner.task())
        .bind("token", owner.token())
        .bind("checkpoint", commit instanceof Commit.Checkpoint next ? next.value() : null)
        .bind("previous", previous)
        .bind("done", commit instanceof Commit.Completion)
        .bind("outbox", NewTask.toOutbox(commit.added()))
        .read();
  }

  /** Shows that the run uses this table, which is created if it is missing. */
  public void mark(Connection connection, Owner owner) {
    write(connection, owner, MARK);
  }

  /** The database's other schemas that have a progress table. */
  public List<String> otherSchemas(Connection connection) {
    return tables(connection).keySet().stream()
        .filter(schema -> !schema.equals(sql.schema()))
        .toList();
  }

  /** Notes the run's tables, by quoted name, in a form that moves with them. */
  public void setAnchors(Connection connection, Owner owner, Map<String, Long> oids) {
    if (hasAnchors(connection)) {
      call(connection, owner, SET_ANCHORS)
          .bind("anchors", Columns.strings(oids.keySet(), owner::row))
          .bind("oids", Columns.longs(oids.values(), oid -> oid))
          .write();
    }
  }

  /** The oid that the run's table has now. */
  public Optional<Long> anchor(Connection connection, Owner owner, String table) {
    return hasAnchors(connection)
        ? call(connection, owner, ANCHOR)
            .bind("anchor", owner.row(table))
            .readFirst(row -> row.getLong(1))
        : Optional.empty();
  }

  /** An anchor can be restored only together with its table, so none is kept longer than needed. */
  public void dropAnchors(Connection connection, UUID scheduler, Collection<UUID> runs) {
    if (!runs.isEmpty() && hasAnchors(connection)) {
      sql.on(connection, TIMEOUT)
          .statement(DROP_ANCHORS)
          .bind("owner", scheduler)
          .bind("runs", Columns.strings(runs, run -> run))
          .write();
    }
  }

  /** The runs that the scheduler has rows for. */
  public List<UUID> runs(Connection connection, UUID scheduler) {
    try {
      return sql.on(connection, TIMEOUT)
          .statement(RUNS)
          .bind("owner", scheduler)
          .read(row -> row.getObject(1, UUID.class));
    } catch (MusterException e) {
      if (Errors.hasState(e, SqlStates.UNDEFINED_TABLE)) {
        return List.of();
      }
      throw e;
    }
  }

  /** Deletes the rows of pruned runs. */
  public void forget(Connection connection, UUID scheduler, Collection<UUID> runs) {
    SqlCall batch =
        sql.on(connection, TIMEOUT)
            .statement(FORGET)
            .bind("owner", scheduler)
            .bind("runs", Columns.strings(runs, run -> run));
    boolean more = !runs.isEmpty();
    while (more) {
      more = batch.write();
    }
  }

  /** A table that 0.1.0 made has no such column. */
  private boolean hasAnchors(Connection connection) {
    return tables(connection).getOrDefault(sql.schema(), false);
  }

  private Map<String, Boolean> tables(Connection connection) {
    return sql
        .on(connection, TIMEOUT)
        .statement(TABLES)
        .read(row -> Map.entry(row.getString(1), row.getBoolean(2)))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  private SqlCall call(Connection connection, Owner owner, String... statements) {
    return sql.on(connection, TIMEOUT)
        .statement(statements)
        .bind("label", BackendStore.label(owner.task(), owner.token()))
        .bind("task", owner.task())
        .bind("mark", owner.row(""))
        .bind("owner", owner.scheduler())
        .bind("run", owner.run())
        .bind("token", owner.token());
  }

  private void write(Connection connection, Owner owner, String statement) {
    try {
      call(connection, owner, LABEL, statement).write();
    } catch (MusterException e) {
      if (!Errors.hasState(e, SqlStates.UNDEFINED_TABLE)) {
        throw e;
      }
      create(connection, owner);
      call(connection, owner, LABEL, statement).write();
    }
  }

  private void create(Connection connection, Owner owner) {
    List<String> publications = new Publications(sql.on(connection, TIMEOUT)).ofNewTables();
    if (!publications.isEmpty()) {
      LOG.warn(
          "Creating the progress table in database {} adds it to the publication {}, whose subscribers stop until they have that table too",
          Texts.quote(owner.database()),
          Texts.quote(String.join(", ", publications)));
    }
    try {
      call(connection, owner, LABEL, CREATE).write();
    } catch (MusterException e) {
      String state = Errors.sqlState(e);
      if (state.equals(SqlStates.INSUFFICIENT_PRIVILEGE)
          || state.equals(SqlStates.UNDEFINED_SCHEMA)
          || state.equals(SqlStates.READ_ONLY_TRANSACTION)) {
        throw new DoNotRetryException(
            "the progress table is missing and Muster may not create it (%s); have its owner run this, and grant SELECT, INSERT, UPDATE and DELETE on it: %s"
                .formatted(
                    Errors.summary(e.getCause() == null ? e : e.getCause()),
                    sql.text(List.of(CREATE)).replaceAll("\\s+", " ")));
      }
      if (!Set.of(SqlStates.UNIQUE_VIOLATION, SqlStates.DUPLICATE_TABLE, SqlStates.DUPLICATE_OBJECT)
          .contains(state)) { // another node was creating it too
        throw e;
      }
    }
  }
}
