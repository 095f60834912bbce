package dev.muster.internal.sweep.archive;

import dev.muster.internal.store.task.TableRecord;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.walk.BatchSession;
import dev.muster.internal.sweep.walk.OpenBatch;
import dev.muster.internal.sweep.walk.RowMover;
import dev.muster.internal.sweep.walk.SchemaSlip;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.sweep.SweepBatch;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Takes each batch's rows to a destination. */
public record Archiver(Destination destination, boolean copyOnly, boolean children)
    implements RowMover {
  /** The copy counts as soon as this transaction is seen to commit, so that must last. */
  private static final String BEFORE_COMMIT =
      "SELECT CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END; "
          + BatchSession.CHECK_DEFERRED;

  private static final SqlTemplate COUNT =
      SqlTemplate.ofStatements("SELECT count(*) FROM {table} WHERE {range}");

  /** Throws if the sweep's settings would break a promise of the archive's. */
  public Archiver fitting(SweepSettings settings) {
    String problem = "";
    if (copyOnly && (settings.walk().untilDone() || children)) {
      problem =
          "a copy leaves its rows where they are, so it cannot repeat until done, go by position or take children";
    } else if (settings.readOnly() && !(copyOnly && destination.isOutside())) {
      problem = "a read-only sweep can only copy, to another database or to files";
    } else if (!copyOnly && destination.isOutside() && settings.databases().isAtLeastOnce()) {
      problem =
          "moving rows out of a database needs a checkpoint that commits with their delete; use a progress table in place of at-least-once";
    } else if (!settings.columns().equals("*")) {
      problem = "an archive takes whole rows; leave out columns(...)";
    }
    if (!problem.isEmpty()) {
      throw new IllegalArgumentException(problem);
    }
    return this;
  }

  @Override
  public void check(KeyedTable table, Connection connection) throws SQLException {
    List<SourceTable> tables =
        children
            ? new Family(table, connection).tables()
            : List.of(SourceTable.of(table, connection));
    destination.check(tables, connection);
    refuseCascade(table, connection);
    if (!copyOnly) {
      refuseDeleteRules(table, tables, connection);
    }
  }

  @Override
  public void prepare(List<TableRecord> tables) throws SQLException {
    destination.prepare(tables.stream().map(Standing::sourceOf).toList());
  }

  @Override
  public void move(OpenBatch batch, Standing standing, String receipt) throws SQLException {
    move(new Destination.Ticket(batch, Optional.of(standing), receipt));
  }

  @Override
  public void handle(SweepBatch batch) throws SQLException {
    move(new Destination.Ticket((OpenBatch) batch, Optional.empty(), ""));
  }

  @Override
  public void settle(Standing standing) throws SQLException {
    destination.settle(standing);
  }

  private void move(Destination.Ticket ticket) throws SQLException {
    OpenBatch batch = ticket.batch();
    KeyedTable table = batch.keyedTable();
    Connection source = batch.transaction();
    if (batch.settings().inTableSchema()) {
      SchemaSlip.refuse(batch.settings(), table, DELETE, source);
    }
    if (!copyOnly && destination.keepsRows()) {
      OwnReferences.requireNoneToCome(batch);
    }
    try (Destination.Copy copy = destination.open(ticket)) {
      if (children) {
        Family family = new Family(table, source);
        family.gather(batch);
        for (Portion portion : destination.keepsRows() ? family.portions() : List.<Portion>of()) {
          copy.add(portion);
        }
        batch.addChanged(family.delete());
        refuseDeleteRules(table, family.tables(), source);
      } else {
        batch.addChanged(moveAlone(ticket, copy));
      }
      table.checkAfterStatement().add(destination.isOutside() ? BEFORE_COMMIT : "").execute(source);
      copy.commit();
    }
  }

  private long moveAlone(Destination.Ticket ticket, Destination.Copy copy) throws SQLException {
    OpenBatch batch = ticket.batch();
    KeyedTable table = batch.keyedTable();
    Connection source = batch.transaction();
    SourceTable from = SourceTable.of(table, source);
    Portion portion = new Portion(from, (columns, also) -> rows(batch, columns, also));
    if (copyOnly) {
      return copy.add(portion);
    }
    long due =
        Interference.mayKeepRows(from, table.route().throughOid(), source)
            ? batch.target(COUNT).fill(COUNT, Map.of()).one(source, row -> row.getLong(1))
            : 0;
    long moved = copy.add(portion);
    // Under the delete's lock, which holds off a new foreign key or rule.
    refuseCascade(table, source);
    refuseDeleteRules(table, List.of(from), source);
    if (moved < due) {
      String problem =
          "a trigger or a policy of %s let only %s of %s rows be deleted; leave the others out with the filter, or sweep with SQL of your own"
              .formatted(from, moved, due);
      if (ticket.standing().isEmpty()) {
        throw new DoNotRetryException(problem); // a trial would pass over a conflict
      }
      // Another session may have taken a row since the count, so the batch is tried again.
      throw new SQLException(problem, SqlStates.SERIALIZATION_FAILURE);
    }
    return moved;
  }

  /** The swept table is the first. */
  private static void refuseDeleteRules(
      KeyedTable swept, List<SourceTable> tables, Connection connection) throws SQLException {
    Interference.refuseDeleteRule(tables.get(0), swept.route().throughOid(), connection);
    for (SourceTable child : tables.subList(1, tables.size())) {
      Interference.refuseDeleteRule(child, child.oid(), connection);
    }
  }

  private BoundSql rows(OpenBatch batch, String columns, String also) {
    SqlTemplate sql =
        copyOnly
            ? SqlTemplate.ofStatements("SELECT " + columns + " FROM {table} WHERE {range}")
            : DELETE;
    return batch
        .target(sql)
        .fill(sql, Map.of())
        .add(" AND " + also + (copyOnly ? "" : " RETURNING " + columns));
  }

  private void refuseCascade(KeyedTable table, Connection connection) throws SQLException {
    if (copyOnly || children || !destination.keepsRows()) {
      return;
    }
    for (ForeignKey key : ForeignKey.to(table.route().oid(), connection)) {
      if (key.cascades()) {
        throw new DoNotRetryException(
            "deleting from %s also deletes from %s, whose rows would be in no archive; %s"
                .formatted(
                    Texts.oneLine(table.name().quoted()),
                    Texts.quote(key.table()),
                    ErrorCode.CHILDREN_LOST.advise("use withChildren()")));
      }
    }
  }
}
